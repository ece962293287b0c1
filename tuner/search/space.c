#include "tuner/search/space.h"

#include <stdlib.h>

Space *space_new(SpaceConstraint *constraint, void *data)
{
    Space *space = g_new0(Space, 1);
    space->constraint = constraint;
    space->data = data;
    return space;
}

void space_free(Space *space)
{
    for (int i = 0; space && i < space->count; i++) {
        g_free(space->parameters[i].name);
        g_free(space->parameters[i].values);
    }
    g_free(space);
}

static int nearest_index(const Parameter *parameter, gint64 value)
{
    int nearest = 0;
    for (int i = 1; i < parameter->count; i++)
        if (llabs(parameter->values[i] - value) < llabs(parameter->values[nearest] - value))
            nearest = i;
    return nearest;
}

Parameter *space_add(Space *space, const char *name, const int *values, int count, int start)
{
    g_assert(space->count < SPACE_MAX_PARAMETERS && count > 0);
    Parameter *parameter = &space->parameters[space->count];
    *parameter = (Parameter){.name = g_strdup(name), .values = g_memdup2(values, count * sizeof(int)), .count = count};
    space->start.at[space->count++] = nearest_index(parameter, start);
    return parameter;
}

void space_config(const Space *space, const Point *point, int *config)
{
    for (int i = 0; i < space->count; i++)
        config[i] = space->parameters[i].values[point->at[i]];
}

bool space_locate(const Space *space, const int *config, Point *point)
{
    *point = (Point){0};
    for (int i = 0; i < space->count; i++) {
        point->at[i] = nearest_index(&space->parameters[i], config[i]);
        if (space->parameters[i].values[point->at[i]] != config[i])
            return false;
    }
    return true;
}

bool space_allows(const Space *space, const Point *point)
{
    for (int i = 0; i < space->count; i++)
        if (point->at[i] < 0 || point->at[i] >= space->parameters[i].count)
            return false;
    int config[SPACE_MAX_PARAMETERS];
    space_config(space, point, config);
    return !space->constraint || space->constraint(config, space->data);
}

bool space_advance(const Space *space, const int *axes, int axis_count, Point *point)
{
    for (int i = axis_count - 1; i >= 0; i--) {
        if (++point->at[axes[i]] < space->parameters[axes[i]].count)
            return true;
        point->at[axes[i]] = 0;
    }
    return false;
}

char *space_describe(const Space *space, const int *config)
{
    GString *text = g_string_new(NULL);
    for (int i = 0; i < space->count; i++)
        g_string_append_printf(text, "%s%s=%d", i ? " " : "", space->parameters[i].name, config[i]);
    return g_string_free(text, false);
}

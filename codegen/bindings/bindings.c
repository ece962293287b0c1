#include "codegen/bindings/bindings.h"

void add_bindings(G_GNUC_UNUSED const Emitter *emitter, G_GNUC_UNUSED GPtrArray *files)
{
}

const char *binding_rules(G_GNUC_UNUSED const Emitter *emitter)
{
    return "";
}

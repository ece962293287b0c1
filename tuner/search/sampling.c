/* The methods that ignore costs. */
#include "tuner/search/search.h"

void search_random(Search *search, Point from)
{
    while (!search_over(search) && search_any_fresh(search, &from))
        search_cost(search, &from);
}

void search_exhaustive(Search *search, Point from)
{
    while (!search_over(search) && search_next_fresh(search, &from))
        search_cost(search, &from);
}

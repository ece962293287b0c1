/* The methods that ignore costs. */
#include "tuner/search/search.h"

void search_random(Search *search, Point from)
{
    while (!search_over(search) && search_any_fresh(search, &from))
        search_queue(search, &from);
    search_flush(search);
}

void search_exhaustive(Search *search, Point from)
{
    while (!search_over(search) && search_next_fresh(search, &from))
        search_queue(search, &from);
    search_flush(search);
}

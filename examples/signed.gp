# A map of a signed field whose `stats` were just taken: blue below zero, and red above.
peak = STATS_max > -STATS_min ? STATS_max : -STATS_min
set cbrange [-peak:peak]
set palette defined (-1 "#08306b", -0.3 "#6baed6", 0 "white", 0.3 "#fb6a4a", 1 "#67000d") maxcolors 63
set format cb "%.2g"
set size ratio -1

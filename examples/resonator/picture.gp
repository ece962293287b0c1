set multiplot layout 1, 2
set title "Ez in the rod: the box rings"
set xlabel "step"
set format y "%.1g"
plot data index 0 smooth csplines lc "#1f4e79"
set title "Ez in the middle plane, at the end"
set xlabel "x"
set ylabel "y"
set format y "%g"
stats data index 1 matrix nooutput
load "signed.gp"
set object circle at 5 * (STATS_size_x - 1) / 8, (STATS_size_y - 1) / 2 size (STATS_size_y - 1) / 5 front fc "black"
plot data index 1 matrix with image

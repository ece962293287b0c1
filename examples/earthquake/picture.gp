set multiplot layout 1, 2
set title "Seismograms, from the epicentre across the basin"
set xlabel "step"
set ylabel "station"
stats data index 0 using 3 nooutput name "TRACE"
plot [] [0:8] for [i = 1:7] data index 0 using 1:(i + column(i + 1) / (TRACE_max - TRACE_min)) smooth csplines lc "#1f4e79"
set title "Ground velocity along y, at the end"
set xlabel "x"
set ylabel "y"
stats data index 1 matrix nooutput
load "signed.gp"
plot data index 1 matrix with image

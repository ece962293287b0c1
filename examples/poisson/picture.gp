set multiplot layout 1, 2
set title "The largest residual"
set xlabel "step"
set logscale y
set format y "%.0e"
plot data index 0 with linespoints pt 7 ps 0.5 lc "#1f4e79"
unset logscale
set title "The potential in the middle plane"
set xlabel "x"
set ylabel "y"
set format y "%g"
set xtics 50
stats data index 1 matrix nooutput
load "signed.gp"
plot data index 1 matrix with image

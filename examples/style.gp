# What the pictures share. `data` and `picture` are the names of the two files.
set terminal png size 900, 360 font "sans, 10"
set output picture
set key off
set autoscale fix
set samples 600

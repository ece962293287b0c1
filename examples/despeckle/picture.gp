# A corner of both images, at about a pixel for a pixel. A PGM file ends with its pixels.
pixels(name) = sprintf("< tail -c %d %s", nx * ny, name)
set multiplot layout 1, 2
set palette grey maxcolors 16
set cbrange [0:255]
set size ratio -1
unset colorbox
unset tics
set xrange [0:399]
set yrange [0:319]
set title "A corner of the image"
plot pixels(noisy) binary array=(nx, ny) format="%uchar" with image
set title "After SRAD"
plot pixels(data) binary array=(nx, ny) format="%uchar" with image

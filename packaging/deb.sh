#!/bin/sh
# deb.sh FOLDER VERSION MAINTAINER OUTPUT: packs what is installed under FOLDER/root as a package in the folder OUTPUT.
set -eu
umask 022
root=$1/root
install -D -m 644 LICENSE "$root/usr/share/doc/patus/copyright"
strip "$root/usr/bin/patus"
gzip -9n "$root/usr/share/man/man1/patus.1"

# dpkg-shlibdeps only works beside a debian/control.
install -D /dev/null "$1/debian/control"
mkdir "$root/DEBIAN"
libraries=$(cd "$1" && dpkg-shlibdeps -O root/usr/bin/patus)
cat > "$root/DEBIAN/control" <<END
Package: patus
Version: $2
Architecture: $(dpkg --print-architecture)
Maintainer: $3
Installed-Size: $(du -sk "$root/usr" | cut -f 1)
Depends: ${libraries#*=}, gcc, libc6-dev, make
Recommends: gnuplot-nox | gnuplot
Suggests: gfortran, cmake, python3-numpy
Section: science
Priority: optional
Description: stencil compiler and autotuner
 patus turns a stencil of a few lines into vectorised, threaded, time-tiled C
 or CUDA, validates it, and tunes it on the machine where it will run.
END
dpkg-deb --root-owner-group --build "$root" "$4"

#!/bin/sh
# Prints assembly that holds a shared object and the libraries that it needs, but for glibc's own. Each comes after its
# size, and after the libraries that it needs itself: those have fewer dependencies than it has.
set -eu
needed=$(ldd "$1")
case $needed in *'not found'*) echo "$needed" >&2 && exit 1 ;; esac

echo '.section .note.GNU-stack, "", %progbits'
echo '.section .rodata'
echo '.globl packed_libraries'
echo 'packed_libraries:'
{
    echo "$needed" | grep -Ev '^\s*(ld-|lib(c|m|mvec|dl|rt|pthread|resolv|util)\.so)' | sed -n 's/.* => \(.*\) (0x.*/\1/p' |
        while read -r library; do echo "$(ldd "$library" | wc -l) $library"; done | sort -n | cut -d ' ' -f 2-
    echo "$1"
} | sed 's/.*/.quad 2f - 1f\n1: .incbin "&"\n2:/'
echo '.quad 0'

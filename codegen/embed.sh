#!/bin/sh
# Prints C that holds the named files, for codegen/embedded.h.
echo '#include "codegen/embedded.h"'
n=0
for file in "$@"; do
    echo "static const unsigned char file$((n += 1))[] = {"
    od -An -v -tu1 "$file" | sed 's/[0-9][0-9]*/&,/g'
    echo '0};'
done
echo 'const EmbeddedFile embedded_files[] = {'
n=0
for file in "$@"; do
    echo "{\"$file\", (const char *)file$((n += 1))},"
done
echo '{0, 0}};'

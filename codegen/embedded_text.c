#include "codegen/embedded.h"

#include <string.h>

const char *embedded_text(const char *path)
{
    const EmbeddedFile *file = embedded_files;
    while (file->path && strcmp(file->path, path) != 0)
        file++;
    return file->text;
}

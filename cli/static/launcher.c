/* The program that `make STATIC=1` builds. It loads the libraries that are packed into it, from memory, and calls
 * `main` in the last one. The dynamic linker knows a loaded library by its soname, so it looks for none of them on
 * disk. */
#include <dlfcn.h>
#include <errno.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* From pack.sh: a 64-bit size and that many bytes, for each library; then a size of zero. */
extern const char packed_libraries[];

static _Noreturn void fail(const char *reason)
{
    fprintf(stderr, "patus: error: cannot load the libraries that are packed into this program: %s\n", reason);
    exit(EXIT_FAILURE);
}

/* The file stays open, or the next library would get its name and be taken for it. */
static void *load(const char *bytes, uint64_t size)
{
    int file = memfd_create("patus", MFD_CLOEXEC);
    if (file < 0)
        fail(strerror(errno));
    for (ssize_t written; size; bytes += written, size -= written)
        if ((written = write(file, bytes, size)) < 0)
            fail(strerror(errno));
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    void *library = dlopen(path, RTLD_NOW);
    if (!library)
        fail(dlerror());
    return library;
}

int main(int argc, char **argv)
{
    void *last = NULL;
    uint64_t size;
    for (const char *next = packed_libraries; memcpy(&size, next, sizeof size), size; next += sizeof size + size)
        last = load(next + sizeof size, size);
    int (*patus)(int, char **) = (int (*)(int, char **))dlsym(last, "main");
    if (!patus)
        fail(dlerror());
    return patus(argc, argv);
}

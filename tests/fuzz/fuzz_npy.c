/* A .npy file. If its header is accepted, all the elements that it promises must be there. */
#include "runtime/harness/npy.h"
#include "tests/fuzz/fuzz.h"

void fuzz(const char *bytes, size_t size)
{
    FILE *file = fmemopen((void *)bytes, size, "rb");
    npy_header header;
    if (!npy_read_header(file, &header)) {
        double count = 1;
        for (int i = 0; i < header.rank; i++)
            count *= (double)header.shape[i];
        const long start = ftell(file);
        g_assert_cmpfloat(start + count * header.bytes, <=, size);
        for (long i = 0; i < (long)count; i++)
            npy_decode(&header, (const unsigned char *)bytes + start + i * header.bytes);
    }
    fclose(file);
}

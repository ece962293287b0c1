#include "npy.h"

#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define MAGIC "\x93NUMPY"
#define NATIVE (__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? '<' : '>')

enum { LONGEST_HEADER = 1 << 14 };

/* The value of a key in the header, which is a Python dictionary; "" if it has none. */
static const char *value_of(const char *text, const char *key)
{
    const char *found = strstr(text, key);
    return found ? found + strlen(key) + strspn(found + strlen(key), "'\": ") : "";
}

static const char *parse_type(const char *type, npy_header *header)
{
    if (!*type || !strchr("<>|=", *type) || !type[1] || !strchr("fiub", type[1]))
        return "its elements are not real numbers or integers";
    header->swapped = (*type == '<' || *type == '>') && *type != NATIVE;
    header->kind = type[1];
    long bytes = strtol(type + 2, NULL, 10);
    bool known =
        bytes == 2 || bytes == 4 || bytes == 8 || bytes == (header->kind == 'f' ? (long)sizeof(long double) : 1);
    header->bytes = known ? (int)bytes : 1;
    return known ? NULL : "its elements have an unknown size";
}

static const char *parse_shape(const char *shape, npy_header *header)
{
    if (*shape++ != '(')
        return "its header has no shape";
    for (header->rank = 0; *(shape += strspn(shape, ", L")) != ')'; header->rank++) {
        char *end;
        long length = strtol(shape, &end, 10);
        if (end == shape || length < 0 || header->rank == NPY_MAX_RANK)
            return "its shape is damaged or has too many axes";
        header->shape[header->rank] = length;
        shape = end;
    }
    return NULL;
}

static const char *check_length(FILE *file, const npy_header *header)
{
    double bytes = header->bytes;
    for (int i = 0; i < header->rank; i++)
        bytes *= (double)header->shape[i];
    long start = ftell(file);
    if (start < 0 || fseek(file, 0, SEEK_END) != 0)
        return "it is not a regular file";
    bool whole = (double)(ftell(file) - start) >= bytes;
    return fseek(file, start, SEEK_SET) == 0 && whole ? NULL : "it is truncated: it has fewer elements than its shape";
}

const char *npy_read_header(FILE *file, npy_header *header)
{
    unsigned char start[12] = {0};
    char text[LONGEST_HEADER + 1] = "";
    if (fread(start, 1, 10, file) != 10 || memcmp(start, MAGIC, 6) != 0 ||
        (start[6] > 1 && fread(start + 10, 1, 2, file) != 2))
        return "it is not a .npy file";
    size_t length = start[8] | (size_t)start[9] << 8 | (size_t)start[10] << 16 | (size_t)start[11] << 24;
    if (length > LONGEST_HEADER || fread(text, 1, length, file) != length)
        return "its header is damaged";
    header->fortran_order = *value_of(text, "fortran_order") == 'T';
    const char *problem = parse_type(value_of(text, "descr"), header);
    problem = problem ? problem : parse_shape(value_of(text, "shape"), header);
    return problem ? problem : check_length(file, header);
}

bool npy_write_header(FILE *file, const npy_header *header)
{
    char text[512];
    int length = sprintf(text, "{'descr': '%cf%d', 'fortran_order': False, 'shape': (", NATIVE, header->bytes);
    for (int i = 0; i < header->rank; i++)
        length += sprintf(text + length, "%ld, ", header->shape[i]);
    length += sprintf(text + length, "), }");
    int padded = (10 + length + 1 + 63) / 64 * 64 - 10;
    return fprintf(file, "%s%c%c%c%c%-*s\n", MAGIC, 1, 0, padded & 255, padded >> 8, padded - 1, text) > 0;
}

static double decode_half(unsigned bits)
{
    unsigned exponent = bits >> 10 & 31, fraction = bits & 1023;
    double value = exponent == 31 ? (fraction ? NAN : INFINITY)
                                  : ldexp(exponent ? fraction + 1024 : 2 * fraction, (int)exponent - 25);
    return bits >> 15 ? -value : value;
}

double npy_decode(const npy_header *header, const unsigned char *bytes)
{
    union {
        unsigned char bytes[sizeof(long double)];
        int8_t i1;
        int16_t i2;
        int32_t i4;
        int64_t i8;
        uint16_t u2;
        uint32_t u4;
        uint64_t u8;
        float f4;
        double f8;
        long double widest;
    } as = {{0}};
    const int size = header->bytes;
    for (int i = 0; i < size; i++)
        as.bytes[i] = bytes[header->swapped ? size - 1 - i : i];
    if (header->kind == 'f')
        return size == 4 ? as.f4 : size == 8 ? as.f8 : size == 2 ? decode_half(as.u2) : (double)as.widest;
    if (header->kind == 'i')
        return size == 8 ? (double)as.i8 : size == 4 ? as.i4 : size == 2 ? as.i2 : as.i1;
    return size == 8 ? (double)as.u8 : size == 4 ? as.u4 : size == 2 ? as.u2 : as.bytes[0];
}

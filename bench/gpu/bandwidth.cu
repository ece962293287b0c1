/* Prints the device's name and its copy bandwidth, which counts the bytes read and the bytes written. */
#include <algorithm>
#include <cuda_runtime.h>
#include <stdio.h>
#include <stdlib.h>

enum { COPIES = 21, THREADS = 256 };
static const size_t MOST_BYTES = (size_t)1 << 30; /* far more than any cache */

static void check(cudaError_t error, const char *call)
{
    if (error == cudaSuccess)
        return;
    fprintf(stderr, "bandwidth: %s: %s\n", call, cudaGetErrorString(error));
    exit(EXIT_FAILURE);
}

#define TRY(call, ...) check(call(__VA_ARGS__), #call)

static __device__ size_t own_index()
{
    return (size_t)blockIdx.x * THREADS + threadIdx.x;
}

/* A device may move uniform data faster than real data. */
static __global__ void fill(uint4 *to)
{
    const unsigned noise = (unsigned)own_index() * 2654435761U;
    to[own_index()] = make_uint4(noise, noise * 40503, noise * 69069, noise * 1664525);
}

static __global__ void copy(uint4 *__restrict__ to, const uint4 *__restrict__ from)
{
    to[own_index()] = from[own_index()];
}

static void copy_by_kernel(uint4 *to, const uint4 *from, unsigned blocks)
{
    copy<<<blocks, THREADS>>>(to, from);
    TRY(cudaGetLastError);
}

static void copy_by_runtime(uint4 *to, const uint4 *from, unsigned blocks)
{
    TRY(cudaMemcpyAsync, to, from, sizeof *to * THREADS * blocks, cudaMemcpyDeviceToDevice);
}

/* The copies are queued back to back, so that no launch is timed. */
static double gb_per_s(void (*method)(uint4 *, const uint4 *, unsigned), uint4 *to, const uint4 *from, unsigned blocks)
{
    cudaEvent_t marks[COPIES + 1];
    for (cudaEvent_t &mark : marks)
        TRY(cudaEventCreate, &mark);
    for (cudaEvent_t mark : marks) {
        method(to, from, blocks);
        TRY(cudaEventRecord, mark);
    }
    TRY(cudaDeviceSynchronize);
    float milliseconds[COPIES];
    for (int i = 0; i < COPIES; i++)
        TRY(cudaEventElapsedTime, &milliseconds[i], marks[i], marks[i + 1]);
    for (cudaEvent_t mark : marks)
        TRY(cudaEventDestroy, mark);
    std::sort(milliseconds, milliseconds + COPIES);
    return 2e-6 * sizeof *to * THREADS * blocks / milliseconds[COPIES / 2];
}

int main()
{
    cudaDeviceProp device;
    size_t available, all;
    int version;
    TRY(cudaGetDeviceProperties, &device, 0);
    TRY(cudaDriverGetVersion, &version);
    TRY(cudaMemGetInfo, &available, &all);

    uint4 *from, *to;
    const unsigned blocks = (unsigned)(std::min(MOST_BYTES, available / 4) / (sizeof *to * THREADS));
    TRY(cudaMalloc, &from, sizeof *from * THREADS * blocks);
    TRY(cudaMalloc, &to, sizeof *to * THREADS * blocks);
    fill<<<blocks, THREADS>>>(from);
    TRY(cudaGetLastError);
    gb_per_s(copy_by_kernel, to, from, blocks); /* wakes the clocks */
    const double best =
        std::max(gb_per_s(copy_by_kernel, to, from, blocks), gb_per_s(copy_by_runtime, to, from, blocks));
    TRY(cudaFree, from);
    TRY(cudaFree, to);
    printf("device=%s\ncuda=%d.%d\ngb_per_s=%.1f\n", device.name, version / 1000, version % 1000 / 10, best);
    return EXIT_SUCCESS;
}

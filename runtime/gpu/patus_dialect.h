/* Part of the patus runtime: the words in which CUDA and OpenCL kernels differ.
 *
 * No function of the device returns a struct, because Oclgrind cannot run what clang makes of that. */
#ifndef PATUS_DIALECT_H
#define PATUS_DIALECT_H

#ifdef __OPENCL_VERSION__
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#pragma OPENCL FP_CONTRACT OFF
#define PATUS_KERNEL(most_threads) __kernel void
#define PATUS_DEVICE static inline __attribute__((always_inline))
#define PATUS_ARGUMENTS const
#define PATUS_GLOBAL __global
#define PATUS_SHARED __local
#define PATUS_SHARED_PARAMETER , __local double *patus_shared
#define PATUS_DECLARE_SHARED (void)0
#define PATUS_THREAD(axis, name) ((unsigned)get_local_id(axis))
#define PATUS_THREADS_ALONG(axis, name) ((unsigned)get_local_size(axis))
#define PATUS_BLOCK ((unsigned)get_group_id(0))
#define PATUS_BLOCKS ((unsigned)get_num_groups(0))
#define PATUS_BARRIER barrier(CLK_LOCAL_MEM_FENCE)
#define PATUS_MEMBER_OFFSET(elements) (elements) /* a handle cannot point into its buffer */
#define patus_times(a, b) ((a) * (b))
#define patus_timesf patus_times
#define nearbyint rint

#else
#ifdef __CUDACC_RTC__
#define PATUS_KERNEL(most_threads) extern "C" __global__ void __launch_bounds__(most_threads, 1)
#define INFINITY __int_as_float(0x7F800000)
#define NAN __int_as_float(0x7FC00000)
#else
#define PATUS_KERNEL(most_threads) static __global__ void __launch_bounds__(most_threads, 1)
#endif
#define PATUS_DEVICE static __device__ __forceinline__
#define PATUS_ARGUMENTS const __grid_constant__
#define PATUS_GLOBAL
#define PATUS_SHARED
#define PATUS_SHARED_PARAMETER
#define PATUS_DECLARE_SHARED extern __shared__ double patus_shared[]
#define PATUS_THREAD(axis, name) threadIdx.name
#define PATUS_THREADS_ALONG(axis, name) blockDim.name
#define PATUS_BLOCK blockIdx.x
#define PATUS_BLOCKS gridDim.x
#define PATUS_BARRIER __syncthreads()
#define PATUS_MEMBER_OFFSET(elements) 0
/* patus has placed every FMA. Whatever its flags, nvcc fuses no more out of these products. */
#define patus_times __dmul_rn
#define patus_timesf __fmul_rn
#endif

/* Arrays stay in registers only if every loop over them is unrolled. A processor that stands in for a GPU has nothing
 * to gain from that, and takes long to compile it. */
#define PATUS_DEVICE_PRAGMA(words) _Pragma(#words)
#ifdef PATUS_KEEP_LOOPS
#define PATUS_UNROLLED
#define PATUS_UNROLLED_BY(count)
#else
#define PATUS_UNROLLED PATUS_DEVICE_PRAGMA(unroll)
#define PATUS_UNROLLED_BY(count) PATUS_DEVICE_PRAGMA(unroll count)
#endif
#define PATUS_EACH(index, count) PATUS_UNROLLED for (int index = 0; index < (count); index++) // NOLINT(*-parentheses)

#endif

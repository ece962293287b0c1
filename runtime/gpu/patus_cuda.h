/* Part of the patus runtime: the device layer (patus_device.h) on CUDA's runtime. With -DPATUS_NVRTC, and -lnvrtc to
 * link, it can compile time tiles of any shape; otherwise there is the one that nvcc compiled. */
#include <cuda_runtime.h>

/* The kernel's tables are written as in C, and a kernel need not use all of the runtime. */
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"
#pragma nv_diag_suppress declared_but_not_referenced, set_but_not_used, loop_not_reachable

#if defined PATUS_NVRTC && CUDART_VERSION < 12080
#undef PATUS_NVRTC /* an older runtime cannot load what NVRTC gives */
#endif
#ifdef PATUS_NVRTC
#include <nvrtc.h>
#endif

static inline bool patus_cuda_succeeded(patus_queue *queue, cudaError_t error, const char *call)
{
    if (error == cudaSuccess)
        return true;
    (void)cudaGetLastError(); /* or the caller's next check would find it */
    return patus_refuse(queue, error == cudaErrorMemoryAllocation ? PATUS_NO_MEMORY : PATUS_DEVICE_FAILED, "%s: %s",
                        call, cudaGetErrorString(error));
}

#define PATUS_ALWAYS(call, ...) patus_cuda_succeeded(queue, call(__VA_ARGS__), #call)
#define PATUS_TRY(call, ...) (void)(queue->status == PATUS_OK && PATUS_ALWAYS(call, __VA_ARGS__))
#define PATUS_STREAM ((cudaStream_t)queue->stream)

static inline int patus_attribute(patus_queue *queue, cudaDeviceAttr attribute)
{
    int device = 0, value = 0;
    PATUS_TRY(cudaGetDevice, &device);
    PATUS_TRY(cudaDeviceGetAttribute, &value, attribute, device);
    return value;
}

static inline int patus_count_devices(patus_queue *queue)
{
    int count = 0;
    const cudaError_t error = cudaGetDeviceCount(&count);
    if (error != cudaSuccess || count == 0)
        patus_refuse(queue, PATUS_NO_DEVICE, "there is no usable CUDA device (%s)",
                     cudaGetErrorString(error == cudaSuccess ? cudaErrorNoDevice : error));
    return count;
}

static inline void patus_take_device(patus_queue *queue, int turn)
{
    const int count = patus_count_devices(queue);
    PATUS_TRY(cudaSetDevice, turn % count);
}

static inline void patus_open_device(patus_queue *queue, patus_device *device)
{
    patus_count_devices(queue);
    device->shared_bytes = patus_attribute(queue, cudaDevAttrMaxSharedMemoryPerBlockOptin);
    device->threads = patus_attribute(queue, cudaDevAttrMaxThreadsPerBlock);
    device->multiprocessors = patus_attribute(queue, cudaDevAttrMultiProcessorCount);
}

static inline void patus_close_device(patus_device *)
{
}

static inline void patus_name_device(patus_queue *queue, char *name, size_t bytes)
{
    int device = 0;
    cudaDeviceProp properties = {};
    PATUS_TRY(cudaGetDevice, &device);
    PATUS_TRY(cudaGetDeviceProperties, &properties, device);
    snprintf(name, bytes, "%s", properties.name);
}

static inline double patus_free_bytes(patus_queue *queue)
{
    size_t available = 0, all = 0;
    PATUS_TRY(cudaMemGetInfo, &available, &all);
    return (double)available;
}

static inline void *patus_new_buffer(patus_queue *queue, size_t bytes, size_t lead)
{
    void *memory = NULL;
    PATUS_TRY(cudaMalloc, &memory, lead + bytes);
    PATUS_TRY(cudaMemsetAsync, memory, 0, lead + bytes, PATUS_STREAM);
    return memory ? (char *)memory + lead : NULL;
}

static inline void patus_free_buffer(patus_queue *queue, void *buffer)
{
    PATUS_ALWAYS(cudaFree, (char *)buffer - (uintptr_t)buffer % PATUS_DEVICE_LINE);
}

static inline bool patus_is_buffer(patus_queue *queue, const void *buffer, size_t)
{
    cudaPointerAttributes attributes = {};
    PATUS_TRY(cudaPointerGetAttributes, &attributes, buffer);
    return attributes.type == cudaMemoryTypeDevice || attributes.type == cudaMemoryTypeManaged;
}

static inline void patus_finish(patus_queue *queue)
{
    PATUS_TRY(cudaStreamSynchronize, PATUS_STREAM);
}

/* A 2D copy has a limit on its pitch, which a single row may be over. */
static inline void patus_move_rows(patus_queue *queue, const patus_rows_to_move *rows, bool to_device)
{
    char *device = (char *)rows->buffer + rows->offset;
    char *to = to_device ? device : rows->host, *from = to_device ? rows->host : device;
    const cudaMemcpyKind kind = to_device ? cudaMemcpyHostToDevice : cudaMemcpyDeviceToHost;
    if (rows->rows == 1)
        PATUS_TRY(cudaMemcpyAsync, to, from, rows->bytes, kind, PATUS_STREAM);
    else
        PATUS_TRY(cudaMemcpy2DAsync, to, to_device ? rows->buffer_pitch : rows->host_pitch, from,
                  to_device ? rows->host_pitch : rows->buffer_pitch, rows->bytes, rows->rows, kind, PATUS_STREAM);
    patus_finish(queue);
}

#ifdef PATUS_NVRTC
static inline bool patus_nvrtc_succeeded(patus_queue *queue, nvrtcResult result)
{
    return result == NVRTC_SUCCESS ||
           patus_refuse(queue, PATUS_DEVICE_FAILED, "NVRTC: %s", nvrtcGetErrorString(result));
}

/* Returns the machine code for a device of this compute capability, for the caller to free. */
static inline char *patus_assemble(patus_queue *queue, const char *text, int capability)
{
    char architecture[32], *output = NULL;
    snprintf(architecture, sizeof architecture, "-arch=sm_%d", capability);
    const char *const options[] = {architecture, "-ftz=true", "-default-device"};
    nvrtcProgram program = NULL;
    if (queue->status != PATUS_OK ||
        !patus_nvrtc_succeeded(queue, nvrtcCreateProgram(&program, text, "tiles.cu", 0, NULL, NULL)))
        return NULL;
    const bool compiled = nvrtcCompileProgram(program, 3, options) == NVRTC_SUCCESS;
    size_t bytes = 0;
    if (patus_nvrtc_succeeded(queue, (compiled ? nvrtcGetCUBINSize : nvrtcGetProgramLogSize)(program, &bytes)) &&
        ((output = (char *)malloc(bytes)) || patus_refuse(queue, PATUS_NO_MEMORY, "out of memory")) &&
        patus_nvrtc_succeeded(queue, (compiled ? nvrtcGetCUBIN : nvrtcGetProgramLog)(program, output)) && !compiled)
        patus_refuse(queue, PATUS_DEVICE_FAILED, "NVRTC: %s", output);
    patus_nvrtc_succeeded(queue, nvrtcDestroyProgram(&program));
    return output;
}
#endif

static inline void *patus_compile(patus_queue *queue, const char *text)
{
#ifdef PATUS_NVRTC
    cudaLibrary_t library = NULL;
    char *code = patus_assemble(queue, text,
                                10 * patus_attribute(queue, cudaDevAttrComputeCapabilityMajor) +
                                    patus_attribute(queue, cudaDevAttrComputeCapabilityMinor));
    PATUS_TRY(cudaLibraryLoadData, &library, code, NULL, NULL, 0, NULL, NULL, 0);
    free(code);
    return library;
#else
    (void)text;
    patus_refuse(queue, PATUS_BAD_CONFIG,
                 "a time tile of another shape than in tuned_params.h needs -DPATUS_NVRTC and CUDA 12.8");
    return NULL;
#endif
}

static inline void *patus_find_entry(patus_queue *queue, void *module, const char *name)
{
    cudaKernel_t kernel = NULL;
#ifdef PATUS_NVRTC
    PATUS_TRY(cudaLibraryGetKernel, &kernel, (cudaLibrary_t)module, name);
#endif
    (void)queue, (void)module, (void)name;
    return kernel;
}

static inline void patus_free_module(patus_queue *queue, void *module, void *const *, int)
{
#ifdef PATUS_NVRTC
    PATUS_ALWAYS(cudaLibraryUnload, (cudaLibrary_t)module);
#endif
    (void)queue, (void)module;
}

static inline void patus_start(patus_queue *queue, void *entry, const patus_launch *launch)
{
    enum { SHARED_BYTES_WITHOUT_ASKING = 48 << 10 };
    void *arguments[2 + 2 * PATUS_BUFFERS] = {(void *)launch->arguments};
    for (int i = 0; i < launch->buffer_count; i++)
        arguments[1 + i] = (void *)&launch->buffers[i];
    if (launch->shared_bytes > SHARED_BYTES_WITHOUT_ASKING)
        PATUS_TRY(cudaFuncSetAttribute, (const void *)entry, cudaFuncAttributeMaxDynamicSharedMemorySize,
                  (int)launch->shared_bytes);
    PATUS_TRY(cudaLaunchKernel, (const void *)entry, dim3(launch->blocks),
              dim3(launch->threads[0], launch->threads[1], launch->threads[2]), arguments, launch->shared_bytes,
              PATUS_STREAM);
}

static inline void *patus_mark(patus_queue *queue)
{
    cudaEvent_t event = NULL;
    PATUS_TRY(cudaEventCreate, &event);
    PATUS_TRY(cudaEventRecord, event, PATUS_STREAM);
    return event;
}

static inline double patus_seconds_between(patus_queue *queue, void *first, void *second)
{
    float milliseconds = 0;
    PATUS_TRY(cudaEventSynchronize, (cudaEvent_t)second);
    PATUS_TRY(cudaEventElapsedTime, &milliseconds, (cudaEvent_t)first, (cudaEvent_t)second);
    PATUS_TRY(cudaEventDestroy, (cudaEvent_t)first);
    PATUS_TRY(cudaEventDestroy, (cudaEvent_t)second);
    return 1e-3 * milliseconds;
}

/* Part of the patus runtime: the device layer (patus_device.h) on OpenCL 1.2. A buffer is a cl_mem, and a stream is a
 * command queue that runs in order. */
#ifndef CL_TARGET_OPENCL_VERSION
#define CL_TARGET_OPENCL_VERSION 120
#endif
#include <CL/cl.h>

/* Guards the default queue, and the arguments of a kernel from when they are set until it has started. */
static pthread_mutex_t patus_opencl_lock = PTHREAD_MUTEX_INITIALIZER;

static inline bool patus_opencl_succeeded(patus_queue *queue, cl_int error, const char *call)
{
    bool no_memory = error == CL_MEM_OBJECT_ALLOCATION_FAILURE || error == CL_INVALID_BUFFER_SIZE;
    return error == CL_SUCCESS ||
           patus_refuse(queue, no_memory ? PATUS_NO_MEMORY : PATUS_DEVICE_FAILED, "%s: %sOpenCL error %d", call,
                        no_memory ? "out of device memory; " : "", error);
}

#define PATUS_ALWAYS(call, ...) patus_opencl_succeeded(queue, call(__VA_ARGS__), #call)
#define PATUS_TRY(call, ...) (void)(queue->status == PATUS_OK && PATUS_ALWAYS(call, __VA_ARGS__))
#define PATUS_MAKE(object, call, ...)                 \
    do {                                              \
        cl_int error_ = CL_SUCCESS;                   \
        if (queue->status == PATUS_OK)                \
            (object) = call(__VA_ARGS__, &error_);    \
        patus_opencl_succeeded(queue, error_, #call); \
    } while (0)
#define PATUS_ASK(what, value) PATUS_TRY(clGetDeviceInfo, queue->device->id, what, sizeof(value), &(value), NULL)
#define PATUS_STREAM ((cl_command_queue)(queue->stream ? queue->stream : queue->device->stream))

/* A GPU of the first platform that has any, or else a device of any kind. */
static inline cl_device_id patus_device_in_turn(int turn)
{
    enum { MOST = 16 };
    cl_platform_id platforms[MOST];
    cl_uint count = 0, found = 0;
    cl_device_id devices[MOST];
    if (clGetPlatformIDs(MOST, platforms, &count) != CL_SUCCESS)
        return NULL;
    for (int any = 0; any < 2; any++)
        for (cl_uint i = 0; i < count && i < MOST; i++)
            if (clGetDeviceIDs(platforms[i], any ? CL_DEVICE_TYPE_ALL : CL_DEVICE_TYPE_GPU, MOST, devices, &found) ==
                    CL_SUCCESS &&
                found)
                return devices[turn % patus_lesser(found, MOST)];
    return NULL;
}

/* It lasts as long as the process, so that a kernel's plans can share their buffers. So only the first
 * `turn` counts. */
static inline cl_command_queue patus_default_queue(patus_queue *queue, int turn)
{
    static cl_command_queue made;
    cl_context context = NULL;
    pthread_mutex_lock(&patus_opencl_lock);
    cl_device_id device = made ? NULL : patus_device_in_turn(turn);
    if (device) {
        PATUS_MAKE(context, clCreateContext, NULL, 1, &device, NULL, NULL);
        PATUS_MAKE(made, clCreateCommandQueue, context, device, CL_QUEUE_PROFILING_ENABLE);
    }
    cl_command_queue found = made;
    pthread_mutex_unlock(&patus_opencl_lock);
    if (!found)
        patus_refuse(queue, PATUS_NO_DEVICE, "there is no OpenCL device");
    return found;
}

static inline void patus_take_device(patus_queue *queue, int turn)
{
    patus_default_queue(queue, turn);
}

static inline void patus_open_device(patus_queue *queue, patus_device *device)
{
    cl_command_queue stream = queue->stream ? queue->stream : patus_default_queue(queue, 0);
    cl_command_queue_properties properties = 0;
    PATUS_TRY(clGetCommandQueueInfo, stream, CL_QUEUE_CONTEXT, sizeof(void *), &device->context, NULL);
    PATUS_TRY(clGetCommandQueueInfo, stream, CL_QUEUE_DEVICE, sizeof(void *), &device->id, NULL);
    PATUS_TRY(clGetCommandQueueInfo, stream, CL_QUEUE_PROPERTIES, sizeof properties, &properties, NULL);
    if (properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE)
        patus_refuse(queue, PATUS_BAD_CONFIG, "the command queue must run in order");
    PATUS_TRY(clRetainCommandQueue, stream);
    device->stream = queue->status == PATUS_OK ? stream : NULL;
    cl_ulong shared_bytes = 0;
    size_t threads = 0;
    cl_uint units = 0;
    PATUS_ASK(CL_DEVICE_LOCAL_MEM_SIZE, shared_bytes);
    PATUS_ASK(CL_DEVICE_MAX_WORK_GROUP_SIZE, threads);
    PATUS_ASK(CL_DEVICE_MAX_COMPUTE_UNITS, units);
    device->shared_bytes = (long)shared_bytes;
    device->threads = (long)threads;
    device->multiprocessors = units;
}

static inline void patus_close_device(patus_device *device)
{
    patus_queue closing = {device, NULL, PATUS_OK}, *queue = &closing;
    if (device->stream)
        PATUS_ALWAYS(clReleaseCommandQueue, device->stream);
}

static inline void patus_name_device(patus_queue *queue, char *name, size_t bytes)
{
    char whole[1024] = "";
    PATUS_ASK(CL_DEVICE_NAME, whole);
    snprintf(name, bytes, "%.*s", (int)bytes - 1, whole);
}

/* OpenCL does not tell how much is in use. */
static inline double patus_free_bytes(patus_queue *queue)
{
    cl_ulong bytes = 0;
    PATUS_ASK(CL_DEVICE_GLOBAL_MEM_SIZE, bytes);
    return (double)bytes;
}

static inline void *patus_new_buffer(patus_queue *queue, size_t bytes, size_t lead)
{
    const cl_int zero = 0;
    cl_mem buffer = NULL;
    (void)lead;
    PATUS_MAKE(buffer, clCreateBuffer, queue->device->context, CL_MEM_READ_WRITE, bytes, NULL);
    PATUS_TRY(clEnqueueFillBuffer, PATUS_STREAM, buffer, &zero, sizeof zero, 0, bytes, 0, NULL, NULL);
    return buffer;
}

static inline void patus_free_buffer(patus_queue *queue, void *buffer)
{
    PATUS_ALWAYS(clReleaseMemObject, buffer);
}

static inline bool patus_is_buffer(patus_queue *queue, const void *buffer, size_t bytes)
{
    size_t size = 0;
    PATUS_TRY(clGetMemObjectInfo, (cl_mem)buffer, CL_MEM_SIZE, sizeof size, &size, NULL);
    return size >= bytes;
}

static inline void patus_finish(patus_queue *queue)
{
    PATUS_TRY(clFinish, PATUS_STREAM);
}

static inline void patus_move_rows(patus_queue *queue, const patus_rows_to_move *rows, bool to_device)
{
    const size_t origin[] = {rows->offset, 0, 0}, start[] = {0, 0, 0}, region[] = {rows->bytes, rows->rows, 1};
#define PATUS_ROW PATUS_STREAM, rows->buffer, CL_TRUE, rows->offset, rows->bytes, rows->host, 0, NULL, NULL
#define PATUS_RECTANGLE                                                                                     \
    PATUS_STREAM, rows->buffer, CL_TRUE, origin, start, region, rows->buffer_pitch, 0, rows->host_pitch, 0, \
        rows->host, 0, NULL, NULL
    if (rows->rows == 1 && to_device)
        PATUS_TRY(clEnqueueWriteBuffer, PATUS_ROW);
    else if (rows->rows == 1)
        PATUS_TRY(clEnqueueReadBuffer, PATUS_ROW);
    else if (to_device)
        PATUS_TRY(clEnqueueWriteBufferRect, PATUS_RECTANGLE);
    else
        PATUS_TRY(clEnqueueReadBufferRect, PATUS_RECTANGLE);
}

static inline void patus_quote_build_log(patus_queue *queue, cl_program program)
{
    size_t bytes = 0;
    PATUS_TRY(clGetProgramBuildInfo, program, queue->device->id, CL_PROGRAM_BUILD_LOG, 0, NULL, &bytes);
    char *log = calloc(bytes + 1, 1);
    if (log)
        PATUS_TRY(clGetProgramBuildInfo, program, queue->device->id, CL_PROGRAM_BUILD_LOG, bytes, log, NULL);
    patus_refuse(queue, PATUS_DEVICE_FAILED, "the OpenCL compiler failed: %s", log ? log : "");
    free(log);
}

static inline void *patus_compile(patus_queue *queue, const char *text)
{
    cl_device_type type = 0;
    cl_device_fp_config rounding = 0;
    cl_device_id device = queue->device->id;
    cl_program program = NULL;
    char options[128];
    PATUS_ASK(CL_DEVICE_TYPE, type);
    PATUS_ASK(CL_DEVICE_SINGLE_FP_CONFIG, rounding);
    snprintf(options, sizeof options, "-cl-std=CL1.2 -w -cl-denorms-are-zero%s%s",
             rounding & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT ? " -cl-fp32-correctly-rounded-divide-sqrt" : "",
             type & CL_DEVICE_TYPE_CPU ? " -DPATUS_KEEP_LOOPS" : "");
    PATUS_MAKE(program, clCreateProgramWithSource, queue->device->context, 1, &text, NULL);
    if (program && clBuildProgram(program, 1, &device, options, NULL, NULL) != CL_SUCCESS)
        patus_quote_build_log(queue, program);
    return program;
}

static inline void *patus_find_entry(patus_queue *queue, void *module, const char *name)
{
    cl_kernel kernel = NULL;
    PATUS_MAKE(kernel, clCreateKernel, module, name);
    return kernel;
}

static inline void patus_free_module(patus_queue *queue, void *module, void *const *entries, int count)
{
    for (int i = 0; i < count && entries[i]; i++)
        PATUS_ALWAYS(clReleaseKernel, entries[i]);
    PATUS_ALWAYS(clReleaseProgram, module);
}

static inline void patus_start(patus_queue *queue, void *entry, const patus_launch *launch)
{
    const size_t local[] = {launch->threads[0], launch->threads[1], launch->threads[2]};
    const size_t global[] = {local[0] * launch->blocks, local[1], local[2]};
    const cl_uint count = (cl_uint)launch->buffer_count;
    pthread_mutex_lock(&patus_opencl_lock);
    PATUS_TRY(clSetKernelArg, entry, 0, launch->argument_bytes, launch->arguments);
    for (cl_uint i = 0; i < count; i++)
        PATUS_TRY(clSetKernelArg, entry, 1 + i, sizeof(void *), &launch->buffers[i]);
    PATUS_TRY(clSetKernelArg, entry, 1 + count, launch->shared_bytes ? launch->shared_bytes : sizeof(double), NULL);
    PATUS_TRY(clEnqueueNDRangeKernel, PATUS_STREAM, entry, 3, NULL, global, local, 0, NULL, NULL);
    pthread_mutex_unlock(&patus_opencl_lock);
}

static inline void *patus_mark(patus_queue *queue)
{
    cl_event event = NULL;
    PATUS_TRY(clEnqueueMarkerWithWaitList, PATUS_STREAM, 0, NULL, &event);
    return event;
}

static inline double patus_seconds_between(patus_queue *queue, void *first, void *second)
{
    const cl_event events[] = {first, second};
    cl_ulong times[] = {0, 0};
    PATUS_TRY(clWaitForEvents, 2, events);
    for (int i = 0; i < 2; i++) {
        PATUS_TRY(clGetEventProfilingInfo, events[i], CL_PROFILING_COMMAND_END, sizeof *times, &times[i], NULL);
        PATUS_TRY(clReleaseEvent, events[i]);
    }
    return 1e-9 * (double)(times[1] - times[0]);
}

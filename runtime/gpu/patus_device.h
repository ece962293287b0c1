/* Part of the patus runtime: the device layer, which patus_cuda.h and patus_opencl.h each fill in.
 *
 * Work goes into a queue. The first call that fails sets the queue's status, and later ones then do nothing. */
#ifndef PATUS_DEVICE_H
#define PATUS_DEVICE_H

#include "patus_job.h"

#include <pthread.h>
#include <stdarg.h>

typedef struct {
    void *context, *id, *stream; /* as far as the layer needs them; `stream` stands in for NULL */
    long shared_bytes, threads;  /* the most that a block can have */
    long multiprocessors;
} patus_device;

typedef struct {
    const patus_device *device;
    void *stream;
    patus_status status;
} patus_queue;

/* `rows` rows of `bytes` bytes. Offsets and pitches are in bytes too. */
typedef struct {
    void *buffer;
    char *host;
    size_t offset, bytes, rows, buffer_pitch, host_pitch;
} patus_rows_to_move;

typedef struct {
    unsigned blocks, threads[3];
    size_t shared_bytes;
    const void *arguments;
    size_t argument_bytes;
    void *const *buffers;
    int buffer_count;
} patus_launch;

#define PATUS_PASS_ON(launch, given, list, count)                                                       \
    ((launch).arguments = &(given), (launch).argument_bytes = sizeof(given), (launch).buffers = (list), \
     (launch).buffer_count = (count))

/* What the calling thread's last failure was, in the driver's words. */
static __thread char patus_device_problem[2048];

__attribute__((format(printf, 3, 4))) static inline bool patus_refuse(patus_queue *queue, patus_status status,
                                                                      const char *format, ...)
{
    va_list words;
    va_start(words, format);
    if (queue->status == PATUS_OK) {
        queue->status = status;
        vsnprintf(patus_device_problem, sizeof patus_device_problem, format, words);
    }
    va_end(words);
    return false;
}

/* Makes the default device the one whose turn this is, counting round all that there are. */
static inline void patus_take_device(patus_queue *queue, int turn);
/* Finds the device of the queue's stream, or the default one. */
static inline void patus_open_device(patus_queue *queue, patus_device *device);
static inline void patus_close_device(patus_device *device);
static inline void patus_name_device(patus_queue *queue, char *name, size_t bytes);
/* The bytes that can still be allocated. */
static inline double patus_free_bytes(patus_queue *queue);
/* Zeroed memory. Where buffers have addresses, it starts `lead` bytes after a multiple of PATUS_DEVICE_LINE. */
static inline void *patus_new_buffer(patus_queue *queue, size_t bytes, size_t lead);
static inline void patus_free_buffer(patus_queue *queue, void *buffer);
/* Whether this is a buffer of the device that is at least so long, as far as the driver tells. */
static inline bool patus_is_buffer(patus_queue *queue, const void *buffer, size_t bytes);
/* Returns once the host's memory may be used again. */
static inline void patus_move_rows(patus_queue *queue, const patus_rows_to_move *rows, bool to_device);
/* Returns a module with the kernels of this text. */
static inline void *patus_compile(patus_queue *queue, const char *text);
static inline void *patus_find_entry(patus_queue *queue, void *module, const char *name);
static inline void patus_free_module(patus_queue *queue, void *module, void *const *entries, int count);
static inline void patus_start(patus_queue *queue, void *entry, const patus_launch *launch);
static inline void patus_finish(patus_queue *queue);
/* A device timer: patus_seconds_between waits for two marks, and frees them. */
static inline void *patus_mark(patus_queue *queue);
static inline double patus_seconds_between(patus_queue *queue, void *first, void *second);

enum { PATUS_DEVICE_LINE = 128 };

#ifdef PATUS_OPENCL
#include "patus_opencl.h"
#else
#include "patus_cuda.h"
#endif

static inline void patus_move_bytes(patus_queue *queue, void *buffer, size_t offset, void *host, size_t bytes,
                                    bool to_device)
{
    const patus_rows_to_move rows = {buffer, (char *)host, offset, bytes, 1, bytes, bytes};
    if (bytes)
        patus_move_rows(queue, &rows, to_device);
}

#endif

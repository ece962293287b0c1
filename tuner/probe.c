#include "tuner/probe.h"

#include "tuner/clock.h"

#include <math.h>
#include <string.h>
#include <sys/mman.h>

enum { ROUNDS = 3, HUGE_PAGE = 2 << 20 };

typedef long Words __attribute__((vector_size(64)));

typedef struct {
    Words *words;
    size_t count;
} Share;

static void *update(void *data)
{
    const Share share = *(const Share *)data;
    for (size_t i = 0; i < share.count / 4; i++)
        for (size_t stream = 0; stream < 4; stream++)
            share.words[stream * (share.count / 4) + i] += 1;
    return NULL;
}

double probe_bandwidth(const Machine *machine, int threads)
{
    size_t cached = machine->l2.bytes + machine->l3.bytes / machine->l3.cores;
    size_t each = MIN(6 * cached, (size_t)machine->memory_bytes / 8 / threads) / HUGE_PAGE * HUGE_PAGE + HUGE_PAGE;
    char *memory = mmap(NULL, each * threads, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        return NAN;
    madvise(memory, each * threads, MADV_HUGEPAGE);
    g_autofree Share *shares = g_new(Share, threads);
    g_autofree GThread **team = g_new(GThread *, threads);
    double best = INFINITY;
    for (int round = 0; round <= ROUNDS; round++) { /* the first only touches the pages */
        double start = clock_now();
        for (int i = 0; i < threads; i++) {
            shares[i] = (Share){(Words *)(memory + each * i), each / sizeof(Words) - 4 * 21};
            team[i] = g_thread_new("probe", update, &shares[i]);
        }
        for (int i = 0; i < threads; i++)
            g_thread_join(team[i]);
        best = MIN(best, clock_now() - start);
    }
    munmap(memory, each * threads);
    return 2.0 * (double)each * threads / best;
}

/* A chain of dependent multiplications, which take three cycles each on the processors of the last fifteen years. */
double probe_clock(void)
{
    enum { CHAIN = 4000000 };
    double best = INFINITY;
    for (int round = 0; round < ROUNDS; round++) {
        double start = clock_now();
        unsigned long value = 3;
        for (int i = 0; i < CHAIN; i++) {
            value *= value;
            __asm__ volatile("" : "+r"(value));
        }
        best = MIN(best, clock_now() - start);
    }
    return 3.0 * CHAIN / best;
}

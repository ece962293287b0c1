/* relay MICROSECONDS DEVICE NAMESPACE NAMESPACE: passes packets between the TUN devices of that name in two network
 * namespaces, each after a delay. It prints a line once it has both. */
#include <fcntl.h>
#include <linux/if.h>
#include <linux/if_tun.h>
#include <poll.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

enum { QUEUED = 1024, PACKET_BYTES = 1 << 16 };
static const long SECOND = 1000000000;

typedef struct {
    long due, length;
    int to;
    char bytes[PACKET_BYTES];
} Packet;

static long now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * SECOND + time.tv_nsec;
}

static int open_device(const char *name, const char *namespace)
{
    struct ifreq request = {.ifr_flags = IFF_TUN | IFF_NO_PI};
    snprintf(request.ifr_name, sizeof request.ifr_name, "%s", name);
    const int space = open(namespace, O_RDONLY);
    const int device = space < 0 || setns(space, CLONE_NEWNET) != 0 ? -1 : open("/dev/net/tun", O_RDWR);
    if (device < 0 || ioctl(device, TUNSETIFF, &request) != 0) {
        perror(namespace);
        exit(EXIT_FAILURE);
    }
    return device;
}

int main(int argc, char **argv)
{
    static Packet queue[QUEUED];
    if (argc != 5)
        return fputs("usage: relay MICROSECONDS DEVICE NAMESPACE NAMESPACE\n", stderr), 2;
    const long delay = strtol(argv[1], NULL, 10) * 1000;
    struct pollfd ends[] = {{open_device(argv[2], argv[3]), POLLIN}, {open_device(argv[2], argv[4]), POLLIN}};
    /* Ranks spin while they wait, so the relay would otherwise queue for a core. */
    if (sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){1}) != 0)
        perror("real-time priority");
    puts("ready");
    fflush(stdout);
    for (long first = 0, end = 0;;) {
        for (; first < end && queue[first % QUEUED].due <= now(); first++)
            if (write(queue[first % QUEUED].to, queue[first % QUEUED].bytes, (size_t)queue[first % QUEUED].length) < 0)
                perror("a packet was lost");
        if (first == end)
            first = end = 0; /* so that few packets' worth of the queue pass through the caches */
        const long left = first < end ? queue[first % QUEUED].due - now() : SECOND;
        const struct timespec wait = {left > 0 ? left / SECOND : 0, left > 0 ? left % SECOND : 0};
        const int watched = end - first + 2 <= QUEUED ? 2 : 0, ready = ppoll(ends, (nfds_t)watched, &wait, NULL);
        for (int side = 0; side < watched && ready > 0; side++) {
            Packet *packet = &queue[end % QUEUED];
            if (!ends[side].revents)
                continue;
            if ((packet->length = read(ends[side].fd, packet->bytes, PACKET_BYTES)) < 0)
                return perror("read"), EXIT_FAILURE;
            packet->due = now() + delay;
            packet->to = ends[!side].fd;
            end++;
        }
    }
}

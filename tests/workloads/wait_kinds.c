// Waits in the way that its first argument names.
//
//   reasons   100 ms in each of wait_on_pipe, wait_on_socket (TCP), wait_on_poll, wait_on_flock and
//             wait_on_child. The first four are ended by a child process, in give_answer or by its exit.
//   short     sleeps 50 us at a time in short_naps, with work in between. It prints the nanoseconds in there.
//   pool      32 threads wait for work that seldom comes, while 4 others contend for a mutex in take_turn.
//   relay     a producer works for 400 us on each of 2,000 items, and its consumer for 100 us.
//   phases    300 ms in alone, and then 300 ms in together on each of two threads.
//   sleepers  as many threads as its second argument sleep until its input ends.
//   deep      as many sleep, while the first works for 300 ms beneath 200 calls.
//   switches  two threads pass a byte to and fro as often as its second argument. It prints the time.
#include "burn.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <string.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t queue_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t has_work = PTHREAD_COND_INITIALIZER;
static int forth[2], back[2];
static long count;

static pthread_t start_thread_at(void* (*function)(void*)) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 1 << 17);
    pthread_t thread;
    if (pthread_create(&thread, &attributes, function, NULL) != 0) {
        exit(1);
    }
    return thread;
}

static inline __attribute__((always_inline)) void take_byte(int fd) {
    char byte;
    if (read(fd, &byte, 1) != 1) {
        exit(1);
    }
}

static inline __attribute__((always_inline)) void give_byte(int fd) {
    if (write(fd, "x", 1) != 1) {
        exit(1);
    }
}

static inline __attribute__((always_inline)) void work_for(long ns) {
    for (const long end = wall_ns() + ns; wall_ns() < end;) {
    }
}

KEEP void give_answer(int fd) {
    usleep(100000);
    give_byte(fd);
}

KEEP void wait_on_pipe(int fd) {
    take_byte(fd);
}

KEEP void wait_on_socket(int fd) {
    take_byte(fd);
}

KEEP void wait_on_poll(int fd) {
    poll(&(struct pollfd){fd, POLLIN}, 1, -1);
    NO_TAIL_CALL();
}

KEEP void wait_on_flock(const char* path) {
    flock(open(path, O_RDONLY), LOCK_EX);
    NO_TAIL_CALL();
}

KEEP void wait_on_child(void) {
    wait(NULL);
    NO_TAIL_CALL();
}

static void reasons(const char* file) {
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    const int listener = socket(AF_INET, SOCK_STREAM, 0), client = socket(AF_INET, SOCK_STREAM, 0);
    if (bind(listener, (void*)&address, sizeof address) || listen(listener, 1) ||
        getsockname(listener, (void*)&address, &(socklen_t){sizeof address}) ||
        connect(client, (void*)&address, sizeof address)) {
        exit(1);
    }
    if (fork() == 0) {
        prctl(PR_SET_NAME, "answerer");
        const int locked = open(file, O_RDONLY);
        flock(locked, LOCK_EX);
        give_answer(forth[1]);
        give_answer(client);
        give_answer(forth[1]);
        usleep(100000);
        flock(locked, LOCK_UN);
        usleep(100000);
        exit(0);
    }
    wait_on_pipe(forth[0]);
    wait_on_socket(accept(listener, NULL, NULL));
    wait_on_poll(forth[0]);
    wait_on_flock(file);
    wait_on_child();
}

KEEP long short_naps(void) {
    const long start = wall_ns();
    nanosleep(&(struct timespec){0, 50000}, NULL);
    return wall_ns() - start;
}

static void short_waits(void) {
    prctl(PR_SET_TIMERSLACK, 1);
    long total = 0;
    for (int i = 0; i < 6000; i++) {
        total += short_naps();
        work_for(100000);
    }
    printf("%ld\n", total);
}

KEEP void* await_work(void* unused) {
    prctl(PR_SET_NAME, "pool");
    pthread_mutex_lock(&queue_lock);
    while (pthread_cond_wait(&has_work, &queue_lock) == 0) {
    }
    return unused;
}

KEEP void take_turn(void) {
    pthread_mutex_lock(&lock);
    NO_TAIL_CALL();
}

static void* contend(void* unused) {
    prctl(PR_SET_NAME, "contender");
    for (int i = 0; i < 20; i++) {
        take_turn();
        usleep(10000);
        pthread_cond_signal(&has_work);
        pthread_mutex_unlock(&lock);
        usleep(1000);
    }
    return unused;
}

static void pool(void) {
    pthread_t contenders[4];
    for (int i = 0; i < 32; i++) {
        start_thread_at(await_work);
    }
    for (int i = 0; i < 4; i++) {
        contenders[i] = start_thread_at(contend);
    }
    for (int i = 0; i < 4; i++) {
        pthread_join(contenders[i], NULL);
    }
}

static void* produce(void* unused) {
    prctl(PR_SET_NAME, "producer");
    for (int i = 0; i < 2000; i++) {
        work_for(400000);
        give_byte(forth[1]);
        take_byte(back[0]);
    }
    return unused;
}

static void relay(void) {
    start_thread_at(produce);
    prctl(PR_SET_NAME, "consumer");
    for (int i = 0; i < 2000; i++) {
        take_byte(forth[0]);
        work_for(100000);
        give_byte(back[1]);
    }
}

KEEP void alone(void) {
    BURN(300);
}

KEEP void* together(void* unused) {
    BURN(300);
    return unused;
}

// Prints the nanoseconds that the first phase really took.
static void phases(void) {
    const long start = wall_ns();
    alone();
    printf("%ld\n", wall_ns() - start);
    const pthread_t other = start_thread_at(together);
    together(NULL);
    pthread_join(other, NULL);
}

KEEP void* sleep_for_ever(void* unused) {
    pause();
    return unused;
}

static void sleepers(void) {
    for (long i = 0; i < count; i++) {
        start_thread_at(sleep_for_ever);
    }
    wait_if_asked();
}

KEEP void descend(int depth) {
    if (depth == 0) {
        alone();
    } else {
        descend(depth - 1);
    }
    NO_TAIL_CALL();
}

static void deep(void) {
    sleepers();
    descend(200);
}

static void* echo(void* unused) {
    for (long i = 0; i < count; i++) {
        take_byte(forth[0]);
        give_byte(back[1]);
    }
    return unused;
}

static void switches(void) {
    wait_if_asked();
    start_thread_at(echo);
    const long start = wall_ns();
    for (long i = 0; i < count; i++) {
        give_byte(forth[1]);
        take_byte(back[0]);
    }
    printf("%ld\n", wall_ns() - start);
}

int main(int argc, char** argv) {
    if (argc < 2 || pipe(forth) != 0 || pipe(back) != 0) {
        return 1;
    }
    count = argc > 2 ? atol(argv[2]) : 0;
    if (strcmp(argv[1], "reasons") == 0) {
        reasons(argv[2]);
        return 0;
    }
    const struct {
        const char* name;
        void (*run)(void);
    } kinds[] = {{"short", short_waits}, {"pool", pool},         {"relay", relay}, {"phases", phases},
                 {"sleepers", sleepers}, {"switches", switches}, {"deep", deep}};
    for (unsigned i = 0; i < sizeof kinds / sizeof *kinds; i++) {
        if (strcmp(argv[1], kinds[i].name) == 0) {
            kinds[i].run();
            return 0;
        }
    }
    return 1;
}

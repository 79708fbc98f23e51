// The program that `./bootstrap demo` profiles.
//
// Right answer: two threads count primes for 500 ms each (50%), a forked child follows Collatz sequences
// for 600 ms (30%), and the main thread estimates pi for 400 ms (20%).
#include <pthread.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))

static NOINLINE long count_primes(long limit) {
    long primes = 0;
    for (long number = 2; number < limit; number++) {
        long divisor = 2;
        while (divisor * divisor <= number && number % divisor != 0) {
            divisor++;
        }
        primes += divisor * divisor > number;
    }
    return primes;
}

static NOINLINE long count_collatz_steps(long limit) {
    long steps = 0;
    for (long start = 1; start < limit; start++) {
        for (long value = start; value != 1; steps++) {
            value = value % 2 == 0 ? value / 2 : 3 * value + 1;
        }
    }
    return steps;
}

static NOINLINE long estimate_pi_millionths(long terms) {
    double sum = 0;
    for (long term = 0; term < terms; term++) {
        sum += (term % 2 == 0 ? 4.0 : -4.0) / (2 * term + 1);
    }
    return sum * 1e6;
}

// Names the calling thread, and repeats a job until that thread has used `ms` of CPU time.
static void work(const char* name, long (*job)(long), long size, long ms) {
    prctl(PR_SET_NAME, name);
    long result = 0;
    for (struct timespec used = {0}; used.tv_sec * 1000 + used.tv_nsec / 1000000 < ms;) {
        result = job(size);
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    }
    printf("%s: %ld\n", name, result);
}

static void* prime_thread(void* name) {
    work(name, count_primes, 20000, 500);
    return NULL;
}

int main(void) {
    if (fork() == 0) {
        work("collatz", count_collatz_steps, 10000, 600);
        return 0;
    }
    pthread_t first, second;
    pthread_create(&first, NULL, prime_thread, "primes-1");
    pthread_create(&second, NULL, prime_thread, "primes-2");
    work("pi", estimate_pi_millionths, 1000000, 400);

    pthread_join(first, NULL);
    pthread_join(second, NULL);
    wait(NULL);
    return 0;
}

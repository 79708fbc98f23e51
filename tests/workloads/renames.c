// Right answer: one thread takes 1 unit in as_egg under the name "egg", which it gave itself, and then 3 in
// as_hen under the name "hen", which another thread gave it.
#define _GNU_SOURCE
#include "burn.h"

#include <pthread.h>
#include <sys/prctl.h>

static KEEP void as_egg(double ms) {
    BURN(ms);
}

static KEEP void as_hen(double ms) {
    BURN(ms);
}

static void* rename_to_hen(void* thread) {
    pthread_setname_np(*(pthread_t*)thread, "hen");
    return NULL;
}

int main(int argc, char** argv) {
    prctl(PR_SET_NAME, "egg");
    as_egg(unit_ms(argc, argv));

    pthread_t self = pthread_self();
    pthread_t renamer;
    pthread_create(&renamer, NULL, rename_to_hen, &self);
    pthread_join(renamer, NULL);
    as_hen(3 * unit_ms(argc, argv));
    return 0;
}

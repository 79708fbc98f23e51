// Part of libraries.c. Built with -nostartfiles, so that not even a constructor runs in it.

int never_called(void) {
    return 0;
}

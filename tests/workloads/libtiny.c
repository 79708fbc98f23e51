// The library of plt.c. Its functions are so short that their stubs cost as much as they do.

int cold_before(void) {
    return 1;
}

int tiny(int value) {
    return value + 1;
}

int cold_after(void) {
    return 2;
}

"""Prints a C program whose functions call each other at random, so that nearly every frame is new.

It is run as `wide SECONDS DEPTH`."""

COUNT = 4000

print("""#include <stdlib.h>
#include <time.h>
typedef void Function(int depth);
extern Function* table[];
volatile long sink;
unsigned long draw = 1;""")
for number in range(COUNT):
    print(f"""void function_{number}(int depth) {{
    for (int i = 0; i < 60; i++) sink += i;
    draw = draw * 6364136223846793005UL + 1;
    if (depth > 0) table[(draw >> 33) % {COUNT}](depth - 1);
    sink++;
}}""")
print(f"Function* table[] = {{{', '.join(f'function_{number}' for number in range(COUNT))}}};")
print("""int main(int argc, char** argv) {
    while (clock() < atof(argv[1]) * CLOCKS_PER_SEC)
        for (int i = 0; i < 20; i++) table[0](atoi(argv[2]));
}""")

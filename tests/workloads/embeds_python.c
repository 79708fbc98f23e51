// A program with CPython in a shared library. Right answer: main>run_script, and then the script's functions.
int Py_BytesMain(int count, char** arguments);

__attribute__((noinline)) int run_script(int count, char** arguments) {
    return Py_BytesMain(count, arguments) != 0;
}

int main(int argc, char** argv) {
    return run_script(argc, argv) ? 2 : 0;
}

#include "pp/cli/commands.h"

int main(int argc, char** argv) {
    return op::run_tool("ophelp", argc, argv, op::run_ophelp);
}

#include "pp/cli/commands.h"

int main(int argc, char** argv) {
    return op::run_tool("opreport", argc, argv, op::run_opreport);
}

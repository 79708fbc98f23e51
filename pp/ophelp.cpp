#include "pp/cli/help_command.h"

int main(int argc, char** argv) {
    return op::run_tool("ophelp", argc, argv, op::run_ophelp);
}

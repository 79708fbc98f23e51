#include "pp/cli/report_command.h"

int main(int argc, char** argv) {
    return op::run_tool("opreport", argc, argv, op::run_opreport);
}

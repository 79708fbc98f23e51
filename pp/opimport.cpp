#include "pp/import/import_command.h"

int main(int argc, char** argv) {
    return op::run_tool("opimport", argc, argv, op::run_opimport);
}

#include "pp/archive/archive_command.h"

int main(int argc, char** argv) {
    return op::run_tool("oparchive", argc, argv, op::run_oparchive);
}

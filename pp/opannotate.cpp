#include "pp/annotate/annotate_command.h"

int main(int argc, char** argv) {
    return op::run_tool("opannotate", argc, argv, op::run_opannotate);
}

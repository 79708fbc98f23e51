#include "pp/view/view_commands.h"

int main(int argc, char** argv) {
    return argc > 0 && std::string_view(argv[0]) == "opreport"
               ? op::run_tool("opreport", argc, argv, op::run_stored_view)
               : op::run_tool("optop", argc, argv, op::run_optop);
}

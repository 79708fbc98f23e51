#include "pp/push/push_command.h"

int main(int argc, char** argv) {
    return op::run_tool("oppush", argc, argv, op::run_oppush);
}

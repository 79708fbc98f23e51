#include "daemon/control/opcontrol_actions.h"
#include "daemon/process/child_process.h"

int main(int argc, char** argv) {
    return op::run_tool("opcontrol", argc, argv, [](const op::Arguments& arguments) {
        op::reserve_standard_fds();
        const auto request = op::parse_opcontrol_request(arguments);
        return request ? op::run_opcontrol(*request) : 0;
    });
}

#include "libop/stream/perf_handover.h"

#include "libop/cli/command_line.h"

namespace op {

Arguments PerfImportRequest::to_arguments() const {
    Arguments arguments{"--session-dir", session_dir, "--name", session, "--input-name", input_name};
    if (!magic.empty()) {
        arguments.push_back("--magic=" + magic);
    }
    for (const std::string& root : search.roots) {
        arguments.push_back("--root=" + root);
    }
    for (const std::string& folder : search.folders) {
        arguments.push_back("--folder=" + folder);
    }
    if (search.trust_binaries) {
        arguments.emplace_back("--trust-binaries");
    }
    if (by_cpu) {
        arguments.emplace_back("--separate-cpu");
    }
    return arguments;
}

PerfImportRequest PerfImportRequest::from_arguments(const Arguments& arguments) {
    PerfImportRequest request;
    const auto add_to = [](std::vector<std::string>& list) {
        return [&list](const std::string& value) { list.push_back(value); };
    };
    const Command command{.options = {{"session-dir", 0, "DIR", "", set_text(request.session_dir)},
                                      {"name", 0, "NAME", "", set_text(request.session)},
                                      {"input-name", 0, "NAME", "", set_text(request.input_name)},
                                      {"magic", 0, "BYTES", "", set_text(request.magic)},
                                      {"root", 0, "DIR", "", add_to(request.search.roots)},
                                      {"folder", 0, "DIR", "", add_to(request.search.folders)},
                                      {"trust-binaries", 0, "", "", set_flag(request.search.trust_binaries)},
                                      {"separate-cpu", 0, "", "", set_flag(request.by_cpu)}},
                          .takes_operands = false};
    if (!parse_command_line(command, arguments) || request.session_dir.empty() || request.session.empty()) {
        throw Error("this part of opimport cannot be run by itself", "Run 'opimport perf.data'.");
    }
    return request;
}

}  // namespace op

#include "pp/import/import_options.h"

#include "libop/base/text.h"
#include "pp/command/session_search.h"

#include <fmt/format.h>

#include <algorithm>

namespace op {

std::string ImportOptions::session_name(const std::string& fallback) const {
    std::string chosen = name.empty() ? fallback : name;
    if (chosen != base_name(chosen) || chosen.starts_with('.')) {
        throw Error(fmt::format("'{}' cannot be a session's name", chosen),
                    "Give --name one without a slash or a leading dot.");
    }
    return chosen;
}

Command describe_import(ImportOptions& options) {
    Command command{
        .synopsis =
            "[OPTION...] STREAM\n       opimport [OPTION...] PERF-DATA\n       opimport [OPTION...] [FOLDER] "
            "[session:NAME] [archive:DIR]\n       "
            "opimport [--abi=FILE] --output=FILE SAMPLE-FILE",
        .summary =
            "Makes a session of a stream, a recording of perf's, or a session of OProfile's. STREAM is\n"
            "what operf --stream wrote, and PERF-DATA what perf record did: a file, a pipe, or - for\n"
            "standard input. OProfile's session is read from FOLDER, and written with copies of its\n"
            "binaries to --output; each of those defaults to --session-dir.\n"
            "One SAMPLE-FILE of OProfile's is only converted to the layout of x86-64.",
        .examples = {"opimport perf.data", "opimport --session-dir=new old/oprofile_data",
                     "operf --stream=- ./program | opimport --session-dir=DIR -",
                     "opimport --root=sysroot session:previous",
                     "opimport -a board/abi -o converted SAMPLE-FILE"}};
    command.options = {
        {"session-dir", 0, "DIR", "default: ./oprofile_data", set_text(options.query.session_dir)},
        {"output", 'o', "PATH", "the session directory, or the sample file, to write",
         set_text(options.output)},
        {"name", 0, "NAME", "of the new session; default: the old one's, or current", set_text(options.name)},
        {"separate-cpu", 0, "", "keep the CPU of each of perf's samples", set_flag(options.by_cpu)},
        {"abi", 'a', "FILE", "the recording machine's abi file, if it is not with the session",
         set_text(options.abi_file)},
        {"force", 'f', "", "not needed: files are converted even if their layout is this machine's",
         set_flag(options.force)},
        {"verbose", 'V', "", "say what each file holds", set_flag(options.verbose)},
    };
    add_image_search_options(command.options, options.query.image_search);
    std::ranges::find(command.options, "trust-binaries", &Option::name)->help =
        "use a binary that is not shown to be the one that ran";
    return command;
}

}  // namespace op

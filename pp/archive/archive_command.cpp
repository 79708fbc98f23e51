#include "pp/archive/archive_command.h"

#include "pp/archive/archiver.h"
#include "pp/command/query_options.h"
#include "pp/command/session_search.h"

#include <set>

namespace op {
namespace {

Command describe(ArchiveOptions& options) {
    Command command{.synopsis = "--output-directory=DIR [OPTION...] [PROFILE SPECIFICATION]",
                    .summary =
                        "Copies a session with its binaries and debug data, to be read on another machine.\n"
                        "The specification is opreport's. Reports read the copy with archive:DIR.",
                    .examples = {"oparchive -o monday", "oparchive --sources -o for-support ./server",
                                 "oparchive --list-files session:previous", "opreport -l archive:monday"}};
    command.options = {
        {"output-directory", 'o', "DIR", "write the archive there", set_text(options.output)},
        {"list-files", 'l', "", "only list the files that would be copied", set_flag(options.list_only)},
        {"sources", 's', "", "also the source files of the sampled functions", set_flag(options.sources)},
        {"cmdline", 0, "", "keep command lines, which can hold secrets", set_flag(options.command_lines)},
        {"search-dirs", 'd', "LIST", "where else to look for source files",
         add_items(options.source_search.folders)},
        {"base-dirs", 'b', "LIST", "prefixes to strip from recorded paths first",
         add_items(options.source_search.bases)},
        trust_sources_option(options.query.image_search),
    };
    add_query_options(command.options, options.query);
    const std::set<std::string> for_reports{"include-symbols", "exclude-symbols", "separate", "merge",
                                            "demangle"};
    std::erase_if(command.options, [&](const Option& option) { return for_reports.contains(option.name); });
    return command;
}

void check(const ArchiveOptions& options) {
    if (options.output.empty() && !options.list_only) {
        throw Error("there is nowhere to write the archive", "Give --output-directory=DIR, or --list-files.");
    }
    if (!options.output.empty() && options.list_only) {
        notice("--list-files writes nothing to " + options.output);
    }
    const SourceSearch& search = options.source_search;
    if ((!search.folders.empty() && !options.sources) || (!search.bases.empty() && search.folders.empty())) {
        throw Error("--base-dirs needs --search-dirs, and that needs --sources",
                    "Add the one that is missing.");
    }
}

}  // namespace

int run_oparchive(const Arguments& arguments) {
    ArchiveOptions options;
    const std::optional<Arguments> words = parse_command_line(describe(options), arguments);
    if (!words) {
        return 0;
    }
    check(options);
    options.query.specification = parse_specification(*words);
    write_archive(options);
    return 0;
}

}  // namespace op

#include "pp/archive/archive_command.h"

#include "libop/base/progress.h"
#include "libop/base/shell_word.h"
#include "pp/archive/archiver.h"
#include "pp/command/query_options.h"
#include "pp/command/session_search.h"
#include "pp/profile/family.h"
#include "pp/select/time_selection.h"

#include <fmt/format.h>

#include <algorithm>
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
    QueryOptions& query = options.query;
    query.specification = parse_specification(*words);
    const auto [dirs, warnings] = find_sessions(query.session_dir, query.specification);
    for (const Warning& warning : warnings) {
        print_archive_warning(warning.message);
    }
    const Progress archiving("archiving");
    const ReadOptions read_options{.image_search = image_search_of(query),
                                   .choose_spans = span_chooser_of(query.specification)};
    SessionReader reader(SessionSnapshot(dirs), read_options);
    const Session& session = reader.session();
    RowChooser chooser(query, session);
    std::ranges::for_each(chooser.selection().notices(), notice);
    Archiver archiver(options);
    for (std::size_t i = 0; i < dirs.size(); ++i) {
        if (reader.has_part_in(i)) {
            archiver.add_session(reader, i, dirs[i], chooser);
        }
    }
    reader.check_span_is_used();
    announce_span(session);
    for (const Warning& warning : session.warnings) {
        print_archive_warning(warning.message);
    }
    if (chooser.kept() == 0 && chooser.left_out() != 0) {
        throw Error(fmt::format("none of the session's {} samples was chosen", chooser.left_out()),
                    "'opreport -f' lists the images that were sampled.");
    }
    for (const std::string& name : chooser.selection().unmatched_names()) {
        print_archive_warning(fmt::format("no image in the session matches '{}'", name));
    }
    for (const std::string& item : chooser.selection().unmatched_items()) {
        print_archive_warning(fmt::format("nothing in the session matches '{}'", item));
    }
    if (chooser.lacks_callers()) {
        print_archive_warning(
            "with --exclude-dependent, the archive has no names for callers in libraries or the kernel");
    }
    Progress progress("copying images", chooser.images().size());
    for (const auto& [id, sampled] : chooser.images()) {
        archiver.add_image(session.images[id], sampled);
        progress.advance();
    }
    archiver.finish();
    if (!options.list_only) {
        if (!options.command_lines && has_command_lines(session)) {
            notice("command lines can hold secrets, and were left out; --cmdline keeps them");
        }
        notice(fmt::format("wrote {} samples; read them with: opreport archive:{}", chooser.kept(),
                           shell_word(options.output)));
    }
    return 0;
}

}  // namespace op

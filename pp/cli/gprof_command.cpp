#include "libop/base/progress.h"
#include "libop/base/shell_word.h"
#include "libop/base/text.h"
#include "pp/cli/commands.h"
#include "pp/command/query_options.h"
#include "pp/command/run_query.h"
#include "pp/export/gmon_file.h"
#include "pp/output/output.h"
#include "pp/query/image_names.h"
#include "pp/rows/function_tree.h"
#include "pp/select/path_pattern.h"
#include "pp/select/time_selection.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace op {
namespace {

struct GprofOptions {
    QueryOptions query{{.one_event = true,
                        .depth = Depth::addresses,
                        .demangling = Demangle::none,
                        .stacks = StackQuery{},
                        .merge{.processes = true, .threads = true, .cpus = true}}};
    std::string output_file = "gmon.out";
    double threshold = 0;
};

Command describe(GprofOptions& options) {
    Command command{
        .synopsis = "[OPTION...] [PROFILE SPECIFICATION]",
        .summary =
            "Writes the samples of one program or library as a file for gprof. The specification is\n"
            "opreport's. If stacks were recorded, gprof shows each arc's samples as its calls.",
        .examples = {"opgprof ./server && gprof -p ./server", "opgprof -o work.gmon lib-image:libwork.so"}};
    command.options = {
        {"output-filename", 'o', "FILE", "default: gmon.out", set_text(options.output_file)},
        {"threshold", 't', "PERCENT", "leave out the samples of functions with less of the image's",
         [&options](const std::string& text) { options.threshold = parse_threshold(text); }},
    };
    add_query_options(command.options, options.query);
    const std::set<std::string> for_rows{"include-symbols", "exclude-symbols", "exclude-dependent",
                                         "separate",        "merge",           "demangle"};
    std::erase_if(command.options, [&](const Option& option) { return for_rows.contains(option.name); });
    return command;
}

/// A program's name also selects its libraries, but here it means the program. Without a name, prefer
/// programs.
std::set<ImageId> candidate_images(const Profile& profile, const Specification& specification) {
    std::set<ImageId> all;
    std::set<ImageId> programs;
    for (const Entry& entry : profile.entries) {
        const ImageId image = profile.places[entry.place].image;
        all.insert(image);
        if (profile.image_paths[image] == profile.owners[entry.owner].application) {
            programs.insert(image);
        }
    }
    if (!specification.images.empty()) {
        return all;
    }
    if (specification.names.empty()) {
        return programs.empty() && specification.applications.empty() ? all : programs;
    }
    const std::vector<PathPattern> patterns = path_patterns(specification.names, profile.session);
    std::erase_if(all, [&](ImageId image) {
        const std::string& path = profile.session.images[image].path;
        return std::ranges::none_of(patterns, [&](const PathPattern& pattern) {
            return pattern.matches(path) || pattern.matches_base_name(path);
        });
    });
    return all;
}

ImageId choose_image(const Profile& profile, const Specification& specification) {
    const std::set<ImageId> candidates = candidate_images(profile, specification);
    if (candidates.size() == 1) {
        return *candidates.begin();
    }
    if (candidates.empty()) {
        throw Error(fmt::format("no sample fell in the own code of '{}'", specification.text),
                    "'opreport -f' lists its libraries. Choose one with lib-image:PATH.");
    }
    std::set<std::string> paths;
    for (const ImageId image : candidates) {
        paths.insert(profile.session.images[image].path);
    }
    if (paths.size() == 1) {
        throw Error(fmt::format("several builds of {} were sampled, and gprof reads one", *paths.begin()),
                    "Choose the runs of one with session:NAME or tgid:PID.");
    }
    throw Error(fmt::format("gprof reads one image, and the profile has {}, such as {}", paths.size(),
                            *paths.begin()),
                "Name one: opgprof PATH. 'opreport -f' lists them.");
}

/// gprof charges code that it has no symbol for to the previous function. It also skips the pieces and clones
/// that compilers name with a dot.
bool gprof_knows(const Function& function) {
    return !function.name.empty() && !function.is_mark && function.name.find('.') == std::string::npos &&
           !function.name.ends_with("@plt") && function.name != fmt::format("sub_{:x}", function.address);
}

/// A bin that two functions share goes to the second, so the first one's last byte is counted a bin earlier.
ElfAddress within_own_bin(ElfAddress address, ImageSymbols& symbols) {
    const Symbol* function = symbols.function_at(address);
    const bool shares_bin = function != nullptr && address.value % gmon_bin_size == 0 &&
                            address != function->start && symbols.function_at(address + 1) != function;
    return shares_bin ? ElfAddress{address.value - 1} : address;
}

void add_samples(GmonProfile& gmon, const Profile& profile, ImageId image, ImageSymbols& symbols,
                 double threshold) {
    std::map<FunctionId, Count> functions;
    Count total;
    for (const Entry& entry : profile.entries) {
        if (const Place& place = profile.places[entry.place]; place.image == image) {
            functions[place.function] += entry.count;
            total += entry.count;
        }
    }
    std::erase_if(functions,
                  [&](const auto& function) { return percent(function.second, total) < threshold; });
    if (functions.empty()) {
        throw Error(fmt::format("no function has {:g}% of the samples", threshold), "Lower --threshold.");
    }
    for (const Entry& entry : profile.entries) {
        if (const Place& place = profile.places[entry.place]; functions.contains(place.function)) {
            gmon.samples[within_own_bin(ElfAddress{place.address}, symbols)] += entry.count.samples;
        }
    }
    std::uint64_t misread = 0;
    for (const auto& [function, count] : functions) {
        misread += gprof_knows(profile.functions[function]) ? 0 : count.samples;
    }
    if (misread != 0) {
        notice(fmt::format(
            "warning: gprof may charge {} samples in stubs, nameless code or pieces such as f.cold to "
            "the function before\nIt names the pieces with: nm -n PROGRAM >symbols; gprof -S symbols PROGRAM",
            misread));
    }
}

void add_arcs(GmonProfile& gmon, const Profile& profile, ImageId image) {
    const CallGraph graph = call_graph_of(profile);
    std::vector<std::optional<ElfAddress>> starts;
    starts.reserve(graph.functions.size());
    for (const Row& row : graph.functions) {
        const Place& place = profile.places[row.place];
        const Function& function = profile.functions[place.function];
        starts.push_back(place.image == image && gprof_knows(function)
                             ? std::optional(ElfAddress{function.address})
                             : std::nullopt);
    }
    for (const Arc& arc : graph.arcs) {
        const std::optional<ElfAddress> caller = starts[arc.caller];
        const std::optional<ElfAddress> callee = starts[arc.callee];
        if (caller && callee) {
            gmon.arcs[{*caller, *callee}] += arc.counts.front().samples;
        }
    }
}

}  // namespace

int run_opgprof(const Arguments& arguments) {
    GprofOptions options;
    const std::optional<Arguments> words = parse_command_line(describe(options), arguments);
    if (!words) {
        return 0;
    }
    options.query.specification = parse_specification(*words);
    const Progress progress("writing the profile");
    Profile profile = run_query(options.query);
    // Stacks are optional, and only the names of the image that is written matter.
    const std::set<std::string> irrelevant{"no-stacks", "no-names", "no-lines", "trusted-binary"};
    std::erase_if(profile.session.warnings,
                  [&](const Warning& warning) { return irrelevant.contains(warning.code); });
    print_warnings(profile);
    announce_span(profile.session);

    const ImageId image = choose_image(profile, options.query.specification);
    const std::string& path = profile.session.images[image].path;
    ImageNames names(profile.session.images[image]);
    if (const std::optional<Warning>& warning = names.warning()) {
        notice("warning: " + printable(warning->message));
    }
    if (names.elf() == nullptr) {
        throw Error(fmt::format("gprof needs an ELF file, and the session has none for {}", path),
                    "Name a program or a library. 'opreport -l' shows the kernel and generated code.");
    }
    GmonProfile gmon{.address_size = names.elf()->image().address_size()};
    add_samples(gmon, profile, image, *names.elf(), options.threshold);
    add_arcs(gmon, profile, image);

    Output output = Output::open(options.output_file);
    output.write(encode_gmon(gmon));
    output.flush();
    notice(fmt::format("wrote the profile of {}; read it with: gprof{} {} {}", printable(path),
                       gmon.arcs.empty() ? " -p" : "",
                       shell_word(path_for_other_programs(profile.session.images[image])),
                       shell_word(options.output_file)));
    return 0;
}

}  // namespace op

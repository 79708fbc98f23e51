// The profile is first summed into the nesting that the schema has: programs, threads, modules, symbols.
// Symbols and their details get their numbers as that is written, and the tables of both follow it.
#include "libop/base/text.h"
#include "pp/export/exports.h"
#include "pp/output/xml_writer.h"
#include "pp/profile/family.h"
#include "pp/query/image_names.h"
#include "pp/rows/function_tree.h"
#include "pp/rows/intern.h"
#include "pp/text/text_parts.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <ranges>
#include <set>

namespace op {
namespace {

/// OProfile puts two spaces before some attributes, and always before the first.
constexpr std::string_view wide = "  ";

struct XmlClass {
    std::uint32_t cpu = no_cpu;
    std::uint32_t column = 0;

    friend auto operator<=>(const XmlClass&, const XmlClass&) = default;
};

/// Only the classes that have samples.
using ClassCounts = std::map<XmlClass, Count>;

struct XmlSymbol {
    ClassCounts counts;
    std::map<std::pair<std::uint64_t, PlaceId>, ClassCounts> details;  ///< By address.
    std::map<FunctionId, ClassCounts> callers;
    std::map<FunctionId, ClassCounts> callees;
};

struct XmlModule {
    ClassCounts counts;
    std::map<FunctionId, XmlSymbol> symbols;
};

struct XmlThread {
    ClassCounts counts;
    std::map<TextId, XmlModule> modules;  ///< By path.
};

/// A `process`, or a `binary`, which has one thread.
struct XmlProgram {
    ClassCounts counts;
    std::map<TaskId, XmlThread> threads;
};

Counts by_column(const ClassCounts& counts, const Profile& profile) {
    Counts sums(profile.columns.size());
    for (const auto& [which, count] : counts) {
        sums[which.column] += count;
    }
    return sums;
}

template <class Part>
Counts by_column(const Part& part, const Profile& profile) {
    return by_column(part.counts, profile);
}

class XmlNesting {
public:
    XmlNesting(const Profile& profile, const ReportOptions& options)
        : images(profile.functions.id_limit()), profile_(&profile) {
        for (const Place& place : profile.places) {
            images[number_of(place.function)] = place.image;
        }
        if (options.view() == View::call_graph) {
            add_call_graph(call_graph_of(profile));
            return;
        }
        for (const Entry& entry : profile.entries) {
            XmlSymbol& symbol = add(entry.owner, entry.place, entry.column, entry.count);
            if (options.query.depth == Depth::addresses) {
                symbol.details[{profile.places[entry.place].address, entry.place}]
                              [class_of(entry.owner, entry.column)] += entry.count;
            }
        }
    }

    std::map<std::pair<TaskId, TextId>, XmlProgram> programs;  ///< By process and application.
    std::map<XmlClass, std::size_t> classes;
    std::vector<ImageId> images;  ///< By function.

private:
    XmlClass class_of(OwnerId owner, std::size_t column) {
        return {profile_->owners[owner].cpu, static_cast<std::uint32_t>(column)};
    }

    XmlSymbol& add(OwnerId owner_id, PlaceId place_id, std::size_t column = 0, const Count& count = {}) {
        const Owner& owner = profile_->owners[owner_id];
        const Place& place = profile_->places[place_id];
        const TextId path = profile_->image_paths[place.image];
        XmlProgram& program =
            programs[{owner.process, owner.application != TextId::none ? owner.application : path}];
        XmlThread& thread = program.threads[owner.task];
        XmlModule& image = thread.modules[path];
        XmlSymbol& symbol = image.symbols[place.function];
        if (count.samples != 0) {
            classes[class_of(owner_id, column)];
            for (ClassCounts* counts : {&program.counts, &thread.counts, &image.counts, &symbol.counts}) {
                (*counts)[class_of(owner_id, column)] += count;
            }
        }
        return symbol;
    }

    void add_call_graph(const CallGraph& graph) {
        for (const Row& row : graph.functions) {
            for (std::size_t column = 0; column < row.counts.size(); ++column) {
                add(row.owner, row.place, column, row.counts[column]);
            }
        }
        for (const Arc& arc : graph.arcs) {
            const Row& caller = graph.functions[arc.caller];
            const Row& callee = graph.functions[arc.callee];
            ClassCounts& down =
                add(caller.owner, caller.place).callees[profile_->places[callee.place].function];
            ClassCounts& up =
                add(callee.owner, callee.place).callers[profile_->places[caller.place].function];
            for (std::size_t column = 0; column < arc.counts.size(); ++column) {
                if (arc.counts[column].samples != 0) {
                    classes[class_of(callee.owner, column)];
                    down[class_of(callee.owner, column)] += arc.counts[column];
                    up[class_of(callee.owner, column)] += arc.counts[column];
                }
            }
        }
    }

    const Profile* profile_;
};

class XmlReportWriter {
public:
    XmlReportWriter(const Profile& profile, const ReportOptions& options, Output& output)
        : profile_(&profile),
          options_(&options),
          xml_(output),
          nesting_(profile, options),
          totals_(profile.column_totals()) {
        std::size_t number = 0;
        for (auto& [which, name] : nesting_.classes) {
            name = number++;
            cpus_.insert(which.cpu);
        }
    }

    void write() {
        xml_.element("profile", profile_attributes(), [&] {
            xml_.empty_element("options", option_attributes());
            xml_.element("setup", {}, [&] { write_events(); });
            if (nesting_.classes.size() > 1) {
                xml_.element("classes", {}, [&] { write_classes(); });
            }
            xml_.blank_line();
            for (const auto* program : costliest_first(nesting_.programs)) {
                write_program(program->first.first, program->first.second, program->second);
            }
            xml_.element("symboltable", {}, [&] { write_symbol_table(); });
            if (options_->query.depth == Depth::addresses) {
                xml_.element("detailtable", {}, [&] { write_detail_table(); });
                xml_.element("bytestable", {}, [&] { write_bytes_table(); });
            }
        });
    }

private:
    struct ListedSymbol {
        FunctionId function{};
        std::vector<std::pair<PlaceId, const ClassCounts*>> details;  ///< For each use of the symbol in turn.
    };

    template <class Parts>
    [[nodiscard]] std::vector<const typename Parts::value_type*> costliest_first(const Parts& parts) const {
        const auto costs_more = [](const Counts& one, const Counts& other) {
            return std::is_gt(compare_cost(one, other));
        };
        std::multimap<Counts, const typename Parts::value_type*, decltype(costs_more)> by_cost;
        for (const auto& part : parts) {
            by_cost.emplace(by_column(part.second, *profile_), &part);
        }
        const auto sorted = std::views::values(by_cost);
        return {sorted.begin(), sorted.end()};
    }

    [[nodiscard]] XmlAttributes profile_attributes() const {
        const Recording& recording = profile_->session.recordings.front();
        XmlAttributes attributes{{"schemaversion", "3.1", wide},
                                 {"cputype", recording.cpu_model.starts_with("Arm ") ? "arm64" : "x86-64"},
                                 {"processor", recording.cpu_model, "\n "}};
        if (cpus_.size() > 1) {
            attributes.push_back({"separatedcpus", std::to_string(cpus_.size()), "\n "});
        }
        attributes.push_back(
            {"mhz", fmt::format("{:.2f}", static_cast<double>(recording.cpu_khz) / 1000), "\n "});
        attributes.push_back({"title", fmt::format("opreport {} ", join(options_->arguments, " ")), "\n "});
        return attributes;
    }

    [[nodiscard]] XmlAttributes option_attributes() const {
        const QueryOptions& query = options_->query;
        XmlAttributes attributes;
        const auto add = [&](std::string_view name, const std::string& value) {
            if (!value.empty()) {
                attributes.push_back({name, value, attributes.empty() ? wide : " "});
            }
        };
        add("session", join(query.specification.sessions, ","));
        add("debuginfo", options_->show_lines ? "true" : "");
        add("details", query.depth == Depth::addresses ? "true" : "");
        add("excludedependent", query.exclude_dependent ? "true" : "");
        add("excludesymbols", join(query.excluded_symbols, ","));
        add("includesymbols", join(query.included_symbols, ","));
        add("imagepath", join(query.image_search.folders, ","));
        add("merge", join(query.merge.words, ","));
        return attributes;
    }

    [[nodiscard]] const EventInfo& event_of(std::size_t column) const {
        return profile_->session.events[profile_->columns[column].event];
    }

    void write_events() {
        for (std::size_t column = 0; column < profile_->columns.size(); ++column) {
            const EventInfo& event = event_of(column);
            if (is_timer_mode(event)) {
                xml_.empty_element("timersetup", {{"rtcinterrupts", "0", wide}});
                continue;
            }
            xml_.empty_element(
                "eventsetup",
                {{"id", std::to_string(column), wide},
                 {"eventname", event.name},
                 {"unitmask", std::to_string(event.unit_mask)},
                 {"setupcount", std::to_string(event_count(*profile_, profile_->columns[column].event))}});
        }
    }

    void write_classes() {
        std::set<std::string> names;
        for (std::size_t column = 0; column < totals_.size(); ++column) {
            names.insert(event_of(column).name);
        }
        for (const auto& [which, number] : nesting_.classes) {
            XmlAttributes attributes{{"name", fmt::format("c{}", number), wide}};
            if (cpus_.size() > 1) {
                attributes.push_back({"cpu", cpu_label(which.cpu)});
            }
            if (totals_.size() > 1) {
                attributes.push_back({"event", std::to_string(which.column)});
            }
            if (totals_.size() > names.size()) {
                attributes.push_back({"mask", std::to_string(event_of(which.column).unit_mask)});
            }
            xml_.empty_element("class", attributes);
        }
    }

    /// A detail's count has a class even where there is only one, and then it is empty.
    void write_counts(const ClassCounts& counts, bool of_detail = false) {
        const bool several = nesting_.classes.size() > 1;
        for (const auto& [which, count] : counts) {
            XmlAttributes attributes;
            if (several || of_detail) {
                attributes.push_back(
                    {"class", several ? fmt::format("c{}", nesting_.classes.at(which)) : "", wide});
            }
            xml_.element("count", attributes,
                         [&, samples = count.samples] { xml_.text(std::to_string(samples)); });
        }
    }

    void write_program(TaskId process, TextId application, const XmlProgram& program) {
        const std::string& name = profile_->texts[application];
        if (!profile_->separation.thread && !options_->query.group_by.process) {
            const XmlThread& all = program.threads.begin()->second;
            xml_.element("binary", {{"name", name, wide}}, [&] {
                if (const auto own = all.modules.find(application); own != all.modules.end()) {
                    write_contents(own->second);
                }
                write_modules(all, application);
            });
            return;
        }
        const std::string pid = process == TaskId::none ? "" : pid_label(profile_->session, process);
        xml_.element("process", {{"pid", pid, wide}, {"name", name}}, [&] {
            write_counts(program.counts);
            for (const auto* thread : costliest_first(program.threads)) {
                const std::string tid =
                    thread->first == TaskId::none ? "" : tid_label(profile_->session, thread->first);
                xml_.element("thread", {{"tid", tid, wide}}, [&] {
                    write_counts(thread->second.counts);
                    write_modules(thread->second, TextId::none);
                });
            }
        });
    }

    void write_modules(const XmlThread& thread, TextId left_out) {
        for (const auto* image : costliest_first(thread.modules)) {
            if (image->first != left_out) {
                xml_.element("module", {{"name", profile_->texts[image->first], wide}},
                             [&] { write_contents(image->second); });
            }
        }
    }

    void write_contents(const XmlModule& image) {
        write_counts(image.counts);
        for (const auto* symbol : costliest_first(image.symbols)) {
            if (profile_->functions[symbol->first].passes_filters() &&
                reaches(by_column(symbol->second.counts, *profile_), totals_, options_->threshold)) {
                write_symbol(symbol->first, symbol->second);
            }
        }
    }

    std::size_t list(FunctionId function) {
        return intern(numbers_, function, listed_, [&] { return ListedSymbol{function}; });
    }

    void write_symbol(FunctionId function, const XmlSymbol& symbol) {
        const std::size_t number = list(function);
        XmlAttributes attributes{{"idref", std::to_string(number), wide}};
        if (!symbol.details.empty()) {
            auto& details = listed_[number].details;
            attributes.push_back({"detaillo", std::to_string(details.size())});
            for (const auto& [where, counts] : symbol.details) {
                details.emplace_back(where.second, &counts);
            }
            attributes.push_back({"detailhi", std::to_string(details.size() - 1)});
        }
        xml_.element("symbol", attributes, [&] {
            if (options_->view() == View::call_graph) {
                xml_.element("callers", {}, [&] { write_neighbours(function, symbol.callers); });
                xml_.element("callees", {}, [&] {
                    write_neighbours(function, symbol.callees);
                    xml_.element("symbol", {{"idref", std::to_string(number), wide}, {"self", "true"}},
                                 [&] { write_counts(symbol.counts); });
                });
            }
            write_counts(symbol.counts);
        });
    }

    [[nodiscard]] const std::string& path_of(FunctionId function) const {
        return profile_->session.images[nesting_.images[number_of(function)]].path;
    }

    void write_neighbours(FunctionId function, const std::map<FunctionId, ClassCounts>& neighbours) {
        for (const auto* neighbour : costliest_first(neighbours)) {
            const auto write_arc = [&] {
                xml_.element("symbol", {{"idref", std::to_string(list(neighbour->first)), wide}},
                             [&] { write_counts(neighbour->second); });
            };
            if (path_of(neighbour->first) == path_of(function)) {
                write_arc();
            } else {
                xml_.element("module", {{"name", path_of(neighbour->first), wide}}, write_arc);
            }
        }
    }

    void add_line(XmlAttributes& attributes, const Line& line, TextId file_implied) const {
        if (!options_->show_lines || line.file == TextId::none) {
            return;
        }
        if (line.file != file_implied) {
            attributes.push_back({"file", profile_->texts[line.file]});
        }
        attributes.push_back({"line", std::to_string(line.number)});
    }

    void write_symbol_table() {
        for (std::size_t number = 0; number < listed_.size(); ++number) {
            const FunctionId id = listed_[number].function;
            const Function& function = profile_->functions[id];
            const std::string& name = function.name.empty() ? path_of(id) : function.shown_name();
            XmlAttributes attributes{{"id", std::to_string(number), wide},
                                     {"name", function.inlined ? name + " (inlined)" : name, wide}};
            add_line(attributes, function.entry, TextId::none);
            attributes.push_back({"startingaddr", fmt::format("{:08x}", function.address), wide});
            xml_.empty_element("symboldata", attributes);
        }
    }

    void write_detail_table() {
        for (std::size_t number = 0; number < listed_.size(); ++number) {
            xml_.element("symboldetails", {{"id", std::to_string(number), wide}},
                         [&] { write_details(listed_[number]); });
        }
    }

    void write_details(const ListedSymbol& symbol) {
        for (std::size_t number = 0; number < symbol.details.size(); ++number) {
            const Place& place = profile_->places[symbol.details[number].first];
            XmlAttributes attributes{{"id", std::to_string(number), wide},
                                     {"vmaoffset", fmt::format("{:08x}", place.address), wide}};
            add_line(attributes, place.line, profile_->functions[symbol.function].entry.file);
            xml_.element("detaildata", attributes,
                         [&] { write_counts(*symbol.details[number].second, true); });
        }
    }

    /// By number. Empty where the session has no bytes, or the function has no bounds of its own.
    [[nodiscard]] std::vector<std::string> read_code() const {
        std::map<ImageId, std::vector<std::size_t>> by_image;
        for (std::size_t number = 0; number < listed_.size(); ++number) {
            const FunctionId id = listed_[number].function;
            const ImageId image = nesting_.images[number_of(id)];
            if (!profile_->functions[id].name.empty() && !profile_->functions[id].inlined &&
                profile_->session.images[image].kind != ImageKind::kernel) {
                by_image[image].push_back(number);
            }
        }
        std::vector<std::string> code(listed_.size());
        for (const auto& [image, numbers] : by_image) {
            ImageNames names(profile_->session.images[image]);
            ImageSymbols* elf = names.elf();
            for (const std::size_t number : numbers) {
                const ElfAddress start{profile_->functions[listed_[number].function].address};
                if (const Symbol* symbol = elf != nullptr ? elf->function_at(start) : nullptr) {
                    code[number] = elf->image().bytes_at(symbol->start, symbol->size);
                }
            }
        }
        return code;
    }

    void write_bytes_table() {
        const std::vector<std::string> code = read_code();
        for (std::size_t number = 0; number < code.size(); ++number) {
            std::string digits = to_hex(code[number]);
            std::ranges::transform(digits, digits.begin(),
                                   [](char digit) { return static_cast<char>(std::toupper(digit)); });
            if (!digits.empty()) {
                xml_.element("bytes", {{"id", std::to_string(number), wide}}, [&] { xml_.text(digits); });
            }
        }
    }

    const Profile* profile_;
    const ReportOptions* options_;
    XmlWriter xml_;
    XmlNesting nesting_;
    Counts totals_;
    std::set<std::uint32_t> cpus_;
    std::vector<ListedSymbol> listed_;
    std::map<FunctionId, std::uint32_t> numbers_;  ///< Positions in `listed_`.
};

}  // namespace

void write_xml_report(const Profile& profile, const ReportOptions& options, Output& output) {
    XmlReportWriter(profile, options, output).write();
}

}  // namespace op

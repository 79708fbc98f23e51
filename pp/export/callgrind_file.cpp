// The format has pairs of caller and callee, and its readers take a function's total to be the sum of the
// calls to it. For that to be right, every stack has a heading for its root, a call to a function that is
// already on the stack costs nothing, and each function has one file and a name of its own.
#include "libop/base/text.h"
#include "pp/export/export_parts.h"
#include "pp/export/exports.h"
#include "pp/rows/intern.h"
#include "pp/text/text_parts.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

namespace op {
namespace {

struct CostKey {
    FrameId frame{};           ///< None in a heading.
    std::uint32_t callee = 0;  ///< 0 for the frame's own cost.
    std::uint32_t caller = 0;

    friend bool operator==(const CostKey&, const CostKey&) = default;
};

struct CallgrindCost : CostKey {
    Counts counts;
    std::uint64_t calls = 0;  ///< The samples with this call in their stack.
};

struct CallgrindFunction {
    std::string name;
    TextId object{};
    Line entry;
    std::uint64_t address = 0;
    std::size_t last_stack = 0;  ///< The number of the last stack that contained it.
};

/// Callgrind's name compression: "(1) name" the first time, and "(1)" from then on.
class NameCompression {
public:
    std::string operator()(const std::string& name) {
        const auto [found, is_new] = numbers_.try_emplace(name, numbers_.size() + 1);
        if (!is_new) {
            return fmt::format("({})", found->second);
        }
        const std::string text = name.empty() ? "???" : printable(name);
        // Readers skip white space here.
        return fmt::format("({}) {}", found->second, text.starts_with(' ') ? "\\x20" + text.substr(1) : text);
    }

private:
    std::map<std::string, std::size_t> numbers_;
};

class CallgrindWriter {
public:
    CallgrindWriter(const Profile& profile, const ReportOptions& options, Output& output)
        : profile_(&profile), query_(&options.query), output_(&output), commands_(profile, options) {}

    void write() {
        for (const StackEntry& stack : profile_->stacks) {
            add_stack(stack);
        }
        make_names_unique();
        write_header();
        std::ranges::stable_sort(costs_, {}, &CostKey::caller);
        for (std::uint32_t current = 0; const CallgrindCost& cost : costs_) {
            if (std::exchange(current, cost.caller) != cost.caller) {
                const CallgrindFunction& function = functions_[current];
                output_->write(
                    fmt::format("\nob={}\nfl={}\nfn={}\n", objects_(profile_->texts[function.object]),
                                files_(profile_->texts[function.entry.file]), names_(function.name)));
            }
            write_cost(cost);
        }
        output_->write_line("\ntotals:" + numbers(profile_->column_totals()));
    }

private:
    struct Step {
        std::uint32_t function = 0;
        FrameId frame{};
    };

    [[nodiscard]] std::vector<std::string> heading_of(const StackEntry& stack) const {
        std::vector<std::string> names = stack_heading(*profile_, query_->group_by, stack.owner, stack.comm);
        if (query_->merge.applications && !query_->group_by.any()) {
            names = {"all applications"};
        }
        if (const std::string& command = commands_.of(profile_->owners[stack.owner]); !command.empty()) {
            names.push_back("$ " + command);
        }
        return names;
    }

    /// From the root.
    std::vector<Step> steps_of(const StackEntry& stack) {
        std::vector<Step> steps;
        for (const std::string& name : heading_of(stack)) {
            steps.push_back({intern(headings_, {steps.size(), name}, functions_,
                                    [&] { return CallgrindFunction{name}; })});
        }
        const auto headings = std::ssize(steps);
        for (CallId call = stack.innermost; call != CallId::none; call = profile_->calls[call].caller) {
            const FrameId frame = profile_->calls[call].frame;
            steps.push_back({function_at(profile_->frames[frame].function), frame});
        }
        std::reverse(steps.begin() + headings, steps.end());
        return steps;
    }

    void add_stack(const StackEntry& stack) {
        const std::vector<Step> steps = steps_of(stack);
        ++stack_number_;
        for (std::size_t i = 0; i < steps.size(); ++i) {
            functions_[steps[i].function].last_stack = stack_number_;
            const std::uint32_t callee = i + 1 < steps.size() ? steps[i + 1].function : 0;
            const CostKey key{steps[i].frame, callee, steps[i].function};
            CallgrindCost& cost =
                costs_[intern(cost_positions_, key, costs_, [&] { return CallgrindCost{key}; })];
            cost.counts.resize(profile_->columns.size());
            cost.calls += stack.count.samples;
            if (functions_[callee].last_stack != stack_number_) {
                cost.counts[stack.column] += stack.count;
            }
        }
    }

    std::uint32_t function_at(PlaceId id) {
        return intern(function_of_place_, id, functions_, [&] {
            const Place& place = profile_->places[id];
            const Function& function = profile_->functions[place.function];
            return CallgrindFunction{exported_name(*profile_, id) + (function.inlined ? " (inlined)" : ""),
                                     function.is_mark ? TextId::none : profile_->image_paths[place.image],
                                     function.entry, function.address};
        });
    }

    /// callgrind_annotate knows a function by its file and name alone.
    void make_names_unique() {
        std::map<std::pair<TextId, std::string>, std::size_t> uses;
        for (const CallgrindFunction& function : functions_) {
            ++uses[{function.entry.file, function.name}];
        }
        std::map<std::pair<TextId, std::string>, std::size_t> numbers;
        for (CallgrindFunction& function : functions_) {
            if (uses[{function.entry.file, function.name}] > 1 && function.object != TextId::none) {
                function.name += fmt::format(" in {}", base_name(profile_->texts[function.object]));
            }
            if (const std::size_t number = ++numbers[{function.entry.file, function.name}]; number > 1) {
                function.name += fmt::format(" #{}", number);
            }
        }
    }

    void write_header() {
        output_->write("# callgrind format\nversion: 1\ncreator: opkin\n");
        output_->write_line("cmd: " + printable(profile_title(profile_->session)));
        for (const std::string& remark : profile_remarks(*profile_)) {
            output_->write_line("desc: Note: " + printable(remark));
        }
        output_->write_line("positions: instr line");
        std::string events;
        for (const Column& column : profile_->columns) {
            const std::string label = printable(event_label(*profile_, column));
            std::string word = label;
            std::ranges::replace_if(
                word, [](unsigned char letter) { return std::isalnum(letter) == 0; }, '_');
            const std::string samples = profile_->columns.size() == 1 ? "samples" : word + "_samples";
            output_->write(fmt::format("event: {} : {} ({})\nevent: {} : Samples of {}\n", word, label,
                                       printable(profile_->session.events[column.event].unit), samples,
                                       label));
            events += fmt::format(" {} {}", word, samples);
        }
        output_->write_line("events:" + events);
        output_->write_line("summary:" + numbers(profile_->column_wholes()));
    }

    void write_cost(const CallgrindCost& cost) {
        const CallgrindFunction& caller = functions_[cost.caller];
        if (cost.callee != 0) {
            const CallgrindFunction& callee = functions_[cost.callee];
            if (callee.object != caller.object) {
                output_->write_line("cob=" + objects_(profile_->texts[callee.object]));
            }
            if (callee.entry.file != caller.entry.file) {
                output_->write_line("cfi=" + files_(profile_->texts[callee.entry.file]));
            }
            output_->write(fmt::format("cfn={}\ncalls={} {:#x} {}\n", names_(callee.name), cost.calls,
                                       callee.address, callee.entry.number));
        }
        const Frame& frame = profile_->frames[cost.frame];
        // Compile units can reach one header by different paths.
        const bool in_same_file =
            base_name(profile_->texts[frame.line.file]) == base_name(profile_->texts[caller.entry.file]);
        output_->write_line(fmt::format("{:#x} {}{}", frame.address, in_same_file ? frame.line.number : 0,
                                        numbers(cost.counts)));
    }

    static std::string numbers(const Counts& counts) {
        std::string text;
        for (const Count& count : counts) {
            text += fmt::format(" {} {}", count.weight, count.samples);
        }
        return text;
    }

    const Profile* profile_;
    const Query* query_;
    Output* output_;
    ExportedCommandLines commands_;
    std::vector<CallgrindFunction> functions_ = std::vector<CallgrindFunction>(1);  ///< The first is none.
    HashMap<PlaceId, std::uint32_t> function_of_place_;
    std::map<std::pair<std::size_t, std::string>, std::uint32_t> headings_;  ///< By depth and name.
    std::vector<CallgrindCost> costs_;
    HashMap<CostKey, std::uint32_t> cost_positions_;
    std::size_t stack_number_ = 0;
    NameCompression objects_;
    NameCompression files_;
    NameCompression names_;
};

}  // namespace

void write_callgrind_file(const Profile& profile, const ReportOptions& options, Output& output) {
    CallgrindWriter(profile, options, output).write();
}

}  // namespace op

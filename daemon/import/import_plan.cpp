#include "daemon/import/import_plan.h"

#include "daemon/perf_data/recorded_stack.h"
#include "daemon/records/capture_options.h"
#include "libop/base/error.h"
#include "libop/base/text.h"

#include <elf.h>
#include <fmt/format.h>

namespace op {
namespace {

using Events = std::vector<const RecordedEvent*>;

constexpr std::string_view hardware_trace = "the hardware trace, such as Intel PT, CoreSight or Arm SPE";

bool any_has(const Events& events, std::uint64_t fields) {
    return std::ranges::any_of(events, [&](const RecordedEvent* event) { return event->has(fields); });
}

Error nothing_to_import(const PerfFile& file, const Survey& survey) {
    if (file.header.has_counts_only) {
        return Error(file.name + " has the counts of 'perf stat record', and no samples",
                     "Read it with 'perf stat report', or record with 'perf record'.");
    }
    if (survey.has_aux_trace) {
        return Error(fmt::format("{} has no samples, and opkin cannot decode {}", file.name, hardware_trace),
                     "Have perf make samples of it: perf inject --itrace=i100us --strip -i OLD -o NEW.");
    }
    if (!survey.warnings.empty()) {
        return Error(fmt::format("no samples can be read: {}", survey.warnings.front().message),
                     "Copy it again, or record it again.");
    }
    return Error(file.name + " has no samples", "Record for longer, or at a higher frequency.");
}

std::vector<Warning> omissions(const PerfFile& file, const Survey& survey, const Events& events) {
    std::vector<Warning> warnings;
    const auto omit = [&](bool applies, std::string_view what, std::string_view advice) {
        if (applies) {
            warnings.push_back({"not-imported", fmt::format("not imported from perf: {}; {}", what, advice)});
        }
    };
    const auto any = [&](auto predicate) { return std::ranges::any_of(events, predicate); };
    const bool has_lbr_stacks = any([](const RecordedEvent* event) {
        return event->has(PERF_SAMPLE_BRANCH_STACK) &&
               (event->attributes.branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK) != 0;
    });
    omit(has_lbr_stacks, "the call stacks in its branch stacks (LBR)",
         "record with --call-graph dwarf or fp");
    omit(!has_lbr_stacks && any_has(events, PERF_SAMPLE_BRANCH_STACK), "its branch stacks",
         "'perf report -b' shows them");
    omit(survey.has_aux_trace || any_has(events, PERF_SAMPLE_AUX), hardware_trace,
         "'perf inject --itrace' makes samples of it");
    omit(any_has(events, PERF_SAMPLE_RAW), "the samples' raw data, such as a tracepoint's fields",
         "'perf script' shows it");
    // `--call-graph dwarf` asks for addresses and their sources too, though nobody wants them.
    omit(any([](const RecordedEvent* event) {
             constexpr std::uint64_t weights = PERF_SAMPLE_WEIGHT | 1U << 24U;
             return event->has(weights | PERF_SAMPLE_PHYS_ADDR) ||
                    (event->has(PERF_SAMPLE_ADDR | PERF_SAMPLE_DATA_SRC) &&
                     !event->has(PERF_SAMPLE_STACK_USER));
         }),
         "the samples' data addresses and latencies", "'perf mem report' shows them");
    omit(std::ranges::any_of(file.header.events.all(),
                             [](const RecordedEvent& event) { return event.attributes.context_switch != 0; }),
         "its context switches", "'operf --wall' records waits");
    omit(any_has(events, PERF_SAMPLE_STACK_USER) && file.header.machine() == EM_NONE,
         fmt::format("its DWARF stacks, which are for {}",
                     file.header.architecture.empty() ? "an unknown machine" : file.header.architecture),
         "opkin unwinds x86 and arm64");
    omit(any([](const RecordedEvent* event) {
             return event->attributes.freq != 0 && event->period() == 0 &&
                    !event->has(PERF_SAMPLE_PERIOD | PERF_SAMPLE_READ);
         }),
         "the samples' periods, so all weigh alike", "record without --no-period");
    omit(survey.last == 0, "the samples' times, which it lacks, so the recording seems to take none",
         "record with --timestamp");
    return warnings;
}

Scope scope_of(const PerfFile& file, const Survey& survey) {
    if (std::ranges::any_of(
            file.header.events.all(),
            [](const RecordedEvent& event) { return event.attributes.enable_on_exec != 0; }) &&
        !survey.existing.include_init()) {
        return Scope::command;
    }
    return survey.has_idle_samples || survey.existing.include_init() ? Scope::machine : Scope::processes;
}

std::string target_of(Scope scope, const Survey& survey) {
    if (scope != Scope::processes) {
        return scope == Scope::command ? survey.first_program : "";
    }
    constexpr std::size_t max_listed = 16;
    std::vector<std::uint32_t> pids = survey.existing.pids();
    pids.resize(std::min(pids.size(), max_listed));
    std::vector<std::string> words;
    std::ranges::transform(pids, std::back_inserter(words),
                           [](std::uint32_t pid) { return std::to_string(pid); });
    return join(words, ",");
}

Recording describe_import(const PerfFile& file, const Survey& survey, const RecordedMachine& machine) {
    const PerfHeader& header = file.header;
    const Scope scope = scope_of(file, survey);
    return {.version = OPKIN_VERSION,
            .host = header.host,
            // Nothing says which boot it was, so its pids must be taken for no other recording's.
            .pid_namespace = fmt::format("perf:{}", survey.first != 0 ? survey.first : file.modified),
            .kernel_release = header.kernel_release,
            .cpu_model = header.cpu_model.empty() ? "as recorded by perf" : header.cpu_model,
            .cpu_count = header.cpu_count,
            .start_wall_time = machine.wall_time(0),
            .driver = std::string(perf_data_driver),
            .task_source = "perf",
            .per_task = scope != Scope::machine,
            .scope = scope,
            .target = target_of(scope, survey)};
}

}  // namespace

ImportPlan plan_import(const PerfFile& file, const Survey& survey, const RecordedMachine& machine,
                       bool by_cpu) {
    constexpr std::size_t max_sampled_events = 256;
    ImportPlan plan{describe_import(file, survey, machine), {}, survey.warnings};
    Recording& recording = plan.recording;
    Events sampled;
    for (const RecordedEvent& event : file.header.events.all()) {
        if (survey.samples[plan.events.size()] == 0) {
            plan.events.emplace_back();
            continue;
        }
        if (sampled.size() == max_sampled_events) {
            throw Error(fmt::format("{} has samples of over {} events", file.name, max_sampled_events),
                        "Record fewer at a time.");
        }
        plan.events.emplace_back(static_cast<std::uint8_t>(sampled.size()));
        sampled.push_back(&event);
        EventInfo info = event.describe();
        // Reports would add up two of one name.
        while (std::ranges::count(recording.events, info.name, &EventInfo::name) != 0) {
            info.name += fmt::format("#{}", sampled.size());
        }
        recording.events.push_back(std::move(info));
    }
    if (sampled.empty()) {
        throw nothing_to_import(file, survey);
    }
    if (by_cpu &&
        !std::ranges::all_of(sampled, [](const auto* event) { return event->has(PERF_SAMPLE_CPU); })) {
        throw Error(file.name + " does not say which CPU each sample was taken on",
                    "Leave out --separate-cpu, or record with 'perf record --sample-cpu'.");
    }
    recording.separation.cpu = by_cpu;
    const bool any_stacks =
        std::ranges::any_of(sampled, [](const auto* event) { return has_stacks(*event); });
    recording.stack_depth = any_stacks ? whole_stacks : 0;
    std::ranges::move(omissions(file, survey, sampled), std::back_inserter(plan.warnings));
    return plan;
}

}  // namespace op

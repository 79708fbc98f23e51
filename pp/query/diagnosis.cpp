#include "pp/query/diagnosis.h"

#include "libop/base/text.h"
#include "libop/reader/damage_audit.h"
#include "libop/session/accounts.h"
#include "libop/session/hosts.h"
#include "libop/session/wait_accounts.h"
#include "libop/session/wall_span.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace op {
namespace {

Error no_samples(std::string_view reason, std::string cure) {
    return Error(fmt::format("the session has no samples: {}", reason), std::move(cure));
}

/// For a recording that sampled for a while, and got nothing.
Error explain_quiet(const StoredRecording& recording) {
    const EventInfo event = recording.events.empty() ? EventInfo{} : recording.events.front();
    if (event.unit == "events") {
        return no_samples(fmt::format("{} happened too seldom to be sampled", event.name),
                          "Record for longer, or give the event a lower count.");
    }
    // Each CPU counts towards a sample of its own, so a little more than a period can pass without one.
    const Nanoseconds period = event.unit == "ns" && event.count > 0 ? event.count : millisecond;
    const Nanoseconds too_little = 2 * period;
    const CpuTime time = recording.charged.value_or(CpuTime{});
    const Nanoseconds charged = time.user + time.system;
    if (!event.kernel && time.system >= too_little && time.system > time.user) {
        return no_samples(fmt::format("only user space was sampled, and {:.1f} of the {:.1f} ms of CPU time "
                                      "went to the kernel",
                                      in_milliseconds(time.system), in_milliseconds(charged)),
                          "Record as root, with kernel sampling on, to see that time.");
    }
    if (recording.scope == Scope::cgroup && recording.sampling_time >= too_little && charged < too_little) {
        return no_samples(fmt::format("the cgroup {} was idle", recording.target),
                          "Record while it is busy, and check that the work runs in that cgroup.");
    }
    const Nanoseconds ran = recording.charged ? charged : recording.sampling_time;
    const std::string cure = "Give it more work, or sample more often with --frequency=HZ.";
    if (ran < too_little) {
        return no_samples(fmt::format("what was profiled ran for only {:.1f} ms, too short for a sampling "
                                      "period to pass",
                                      in_milliseconds(ran)),
                          cure);
    }
    return no_samples(fmt::format("in {:.1f} ms of sampling, no task ran{} for a whole sampling period",
                                  in_milliseconds(recording.sampling_time),
                                  event.kernel ? "" : " in user space, which alone was sampled,"),
                      cure);
}

std::vector<std::string> sampled_paths(const Tally& tally, const Session& session) {
    std::set<std::string> paths;
    for (const Image& image : session.images) {
        if (tally.sampled_images[number_of(image.id)]) {
            paths.insert(image.path);
        }
    }
    for (const Context& context : session.contexts) {
        if (tally.sampled_contexts[number_of(context.id)] && !context.executable.empty()) {
            paths.insert(context.executable);
        }
    }
    return {paths.begin(), paths.end()};
}

std::string suggest_path(const std::string& name, const std::vector<std::string>& paths) {
    std::vector<std::string> base_names;
    base_names.reserve(paths.size());
    for (const std::string& path : paths) {
        base_names.emplace_back(base_name(path));
    }
    const std::string_view typed = base_name(name);
    const auto nearest =
        std::ranges::count(base_names, typed) > 0 ? std::string(typed) : nearest_word(typed, base_names);
    return nearest ? fmt::format("Did you mean {}?\n", *std::ranges::find(paths, *nearest, base_name)) : "";
}

Error explain_empty_recordings(const Session& session) {
    const Accounts accounts = accounts_of(session.recordings);
    if (const std::uint64_t filtered = accounts.filtered(); filtered > 0) {
        return no_samples(fmt::format("{} were taken, but the recorder's --image left them out", filtered),
                          "'opcontrol --status' shows the filter, and 'opcontrol --image=all' clears it.");
    }
    if (const std::uint64_t lost = accounts.count(counter_group::lost); lost > 0) {
        return no_samples(fmt::format("all {} were lost ({})", lost, accounts.reasons(counter_group::lost)),
                          "Record again with a lower --frequency, and with room on the disk.");
    }
    if (session.pruned.samples != 0) {
        return no_samples(pruned_text(session.pruned), "Raise those limits, or save a session to keep it.");
    }
    if (session.fleet) {
        return no_samples("the chosen hosts were idle, or not sampling",
                          "'opreport --stats --group-by=host' shows their accounts.");
    }
    if (std::ranges::any_of(session.warnings, is_damage_warning)) {
        return no_samples("its files are damaged or missing", "Restore it from a copy, or record it again.");
    }
    const StoredRecording& recording = session.recordings.back();
    if (const FormatLimits& limits = recording.limits; !limits.why_empty.empty()) {
        return no_samples(limits.why_empty, std::string(limits.cure_if_empty));
    }
    if (recording.state == RecordingState::running && recording.duration == 0) {
        return no_samples("it is still being recorded, and none have been written yet",
                          "Run 'opcontrol --dump' or wait a second, then try again.");
    }
    if (recording.state == RecordingState::cut_short && recording.duration == 0) {
        return no_samples("its recorder was killed, or its stream was cut, before any were stored",
                          "Record it again.");
    }
    if (recording.sampling_time == 0) {
        return no_samples("sampling was never started", "Start it with 'opcontrol --start'.");
    }
    const Error quiet = explain_quiet(recording);
    const bool running = recording.state == RecordingState::running;
    return Error(
        quiet.what(),
        quiet.cure() + (running ? " It is still being recorded: 'opcontrol --dump' writes the latest." : ""));
}

}  // namespace

Error explain_empty_session(const Session& session) {
    if (session.span) {
        const Error why = explain_empty_recordings(session);
        const std::string_view cause = why.what();
        return Error(fmt::format("the span {} has no samples{}", span_text(*session.span),
                                 cause.substr(cause.find(':'))),
                     "Choose a wider span. " + why.cure());
    }
    return explain_empty_recordings(session);
}

Error explain_no_match(const Query& query, const Selection& selection, const Tally& tally,
                       const Session& session) {
    const Specification& specification = query.specification;
    std::string filters = specification.text.empty() ? "" : fmt::format(" '{}'", specification.text);
    const auto add_filter = [&](bool given, std::string_view option) {
        filters += given ? fmt::format("{} {}", filters.empty() ? "" : " with", option) : "";
    };
    add_filter(!query.included_symbols.empty(), "--include-symbols");
    add_filter(!query.excluded_symbols.empty(), "--exclude-symbols");
    add_filter(query.exclude_dependent, "--exclude-dependent");

    std::string cure;
    const std::vector<std::string> paths = sampled_paths(tally, session);
    for (const std::string& name : selection.unmatched_names()) {
        cure += suggest_path(name, paths);
    }
    if (!specification.subtrees.empty()) {
        cure += "'opreport --tree' lists the tasks and what each cost.\n";
    } else if (!specification.cgroups.empty()) {
        cure += "'opreport --group-by=cgroup' lists the cgroups that were sampled.\n";
    } else if (session.fleet && !specification.comms.empty()) {
        cure += "'opreport --call-tree' lists the names of the threads that were sampled.\n";
    } else if (!specification.pids.empty() || !specification.tids.empty() || !specification.comms.empty()) {
        cure += "'opreport --group-by=thread' lists the processes and threads that were sampled.\n";
    } else if (!specification.cpus.empty()) {
        cure += "'opreport --group-by=cpu' lists the CPUs that were sampled.\n";
    }
    return Error(fmt::format("none of the {}'s {} samples matches{}", session.span ? "span" : "session",
                             tally.samples_read, filters),
                 cure + "'opreport -f' lists the images that were sampled, and 'opreport -l' the functions.");
}

void warn_of_missing_samples(const Selection& selection, const Tally& tally, Session& session) {
    const Accounts accounts = accounts_of(session.recordings);
    if (const std::uint64_t lost = accounts.count(counter_group::lost); lost > 0) {
        const double share = 100 * static_cast<double>(lost) /
                             static_cast<double>(lost + accounts.stored - accounts.stored_waits);
        session.warn({"lost-samples", fmt::format("{} samples were lost, {:.3g}% of those taken{} ({})", lost,
                                                  share, accounts.stored_waits != 0 ? " on a CPU" : "",
                                                  accounts.reasons(counter_group::lost))});
    }
    const bool names_hosts = needs_host_names(session);
    if (names_hosts && accounts.count(counter_group::lost) > 0) {
        session.warn({"lost-samples",
                      "these hosts lost samples: " + hosts_that_counted(session, counter_group::lost)});
    }
    if (accounts.count(counter_group::lost_records) > 0) {
        session.warn(
            {"lost-records", fmt::format("the recorder fell behind and lost records ({}); some tasks are "
                                         "missing or inferred, and {} samples are unattributed",
                                         accounts.reasons(counter_group::lost_records),
                                         accounts.count(counter_group::unattributed))});
    }
    if (const std::uint64_t filtered = accounts.filtered(); filtered > 0) {
        session.warn(
            {"filtered",
             fmt::format("{} samples of other images were left out by the recorder's --image", filtered)});
    }
    HostWarnings by_host;
    for (const StoredRecording& recording : session.recordings) {
        for (const Warning& warning : check_coverage(recording, session.warnings)) {
            names_hosts ? by_host.add(recording.host, warning) : session.warn(warning);
        }
    }
    by_host.move_to(session);
    if (std::optional<Warning> warning = check_wait_accounts(session.recordings)) {
        session.warn(std::move(*warning));
    }
    if (const std::uint64_t absent = accounts.count(counter_group::left_out); absent > 0) {
        session.warn({"left-out", fmt::format("{} other samples were left out of this archive", absent)});
    }
    if (session.pruned.samples != 0) {
        session.warn({"pruned", session.fleet ? "these hosts pruned samples before they could be sent: " +
                                                    hosts_that_counted(session, pruned_samples)
                                              : pruned_text(session.pruned)});
    }
    if (tally.samples_filed_elsewhere > 0) {
        session.warn(
            {"filed-elsewhere",
             fmt::format("{} samples that the program spent in libraries or the kernel are filed under "
                         "those images, and left out; add --separate=kernel to include them",
                         tally.samples_filed_elsewhere)});
    }
    for (const std::string& name : selection.unmatched_names()) {
        if (tally.samples_read > 0) {
            session.warn({"unmatched-filter", fmt::format("no image in the session matches '{}'", name)});
        }
    }
    for (const std::uint64_t cpu : tally.idle_cpus) {
        session.warn({"unmatched-filter", fmt::format("no sample was taken on CPU {}", cpu)});
    }
    for (const std::string& item : selection.unmatched_items()) {
        session.warn({"unmatched-filter", fmt::format("nothing in the session matches '{}'", item)});
    }
}

void warn_of_hints(std::span<const Entry> entries, Profile& profile) {
    std::vector<std::uint64_t> by_image(profile.session.images.id_limit());
    std::uint64_t all = 0;
    for (const Entry& entry : entries) {
        by_image[number_of(profile.places[entry.place].image)] += entry.count.samples;
        all += entry.count.samples;
    }
    for (const Image& image : profile.session.images) {
        if (!image.hint.empty() && 100 * by_image[number_of(image.id)] > all) {
            profile.session.warn({"no-runtime-names", image.hint});
        }
    }
}

void warn_of_folded_tasks(const Specification& specification, Session& session) {
    const bool by_thread = !specification.tids.empty() ||
                           std::ranges::any_of(specification.subtrees, [](const std::string& word) {
                               return parse_number(word).has_value();
                           });
    std::uint64_t folded = 0;
    for (const Task& task : session.tasks) {
        const bool is_asked_for = by_thread || (!specification.pids.empty() && task.process == task.id);
        folded += is_asked_for && task.lived_in_span ? task.folded : 0;
    }
    if (folded != 0) {
        session.warn(
            {"folded", fmt::format("{} tasks that ended long ago were folded with their siblings, and "
                                   "cannot be matched by number; comm: still finds them",
                                   folded)});
    }
}

}  // namespace op

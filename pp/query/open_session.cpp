#include "pp/query/open_session.h"

#include "libop/session/cut_stacks.h"
#include "pp/query/classes.h"
#include "pp/query/diagnosis.h"
#include "pp/query/places.h"
#include "pp/query/stacks.h"
#include "pp/query/wall_clock.h"
#include "pp/select/host_selection.h"
#include "pp/select/time_selection.h"

#include <fmt/format.h>

#include <algorithm>

namespace op {
namespace {

/// One filing for the whole report: whatever any of its recordings asked for.
Separation separation_for(const Query& query, const Session& session) {
    Separation separation = session.separation();
    // A function's total takes in what it called in libraries and the kernel.
    separation.library |= query.stacks.has_value();
    separation.kernel |= query.stacks.has_value();
    separation = query.separation.value_or(separation);
    separation.library |= query.group_by.any();
    separation.kernel |= query.group_by.any();
    return separation;
}

void check_cpus_were_recorded(const Query& query, Session& session) {
    const bool needed = query.group_by.cpu || !query.specification.cpus.empty();
    const auto has_cpus = [](const StoredRecording& recording) { return recording.separation.cpu; };
    if ((!needed && !query.separation.value_or(Separation{}).cpu) ||
        std::ranges::all_of(session.recordings, has_cpus)) {
        return;
    }
    const bool some = std::ranges::any_of(session.recordings, has_cpus);
    if (needed && !some) {
        throw Error("the session does not say which CPU each sample was taken on",
                    session.recordings.front().driver == perf_data_driver
                        ? "Record with 'perf record --sample-cpu', and import with 'opimport --separate-cpu'."
                        : "Record with 'opcontrol --separate=cpu' or 'operf --separate-cpu'.");
    }
    session.warn(
        {"no-cpu", fmt::format("{} without 'opcontrol --separate=cpu' or 'operf --separate-cpu', so "
                               "its samples have no CPU",
                               some ? "part of the session was recorded" : "the session was recorded")});
}

/// All that the rows, the columns or the task counts may need.
Grouping detail_for(const Query& query, const Grouping& candidates) {
    return query.group_by | query.stacks.value_or(StackQuery{}).detail | candidates |
           Grouping{.thread = query.count_tasks};
}

void add_image_paths(Profile& profile) {
    profile.image_paths[ImageId::none] = profile.texts.add(profile.session.images[ImageId::none].path);
    for (const Image& image : profile.session.images) {
        profile.image_paths.add(profile.texts.add(image.path));
    }
}

/// An event's count is that of the recordings that were selected, or 0 if they differ.
void set_event_counts(const Selection& selection, Session& session) {
    std::vector<bool> seen(session.events.size());
    for (std::uint32_t number = 0; number < session.recordings.size(); ++number) {
        const StoredRecording& recording = session.recordings[number];
        for (std::size_t i = 0; i < recording.events.size(); ++i) {
            const std::uint32_t event = recording.event_indexes[i];
            if (selection.keeps_event(number, event)) {
                std::uint64_t& count = session.events[event].count;
                count = !seen[event] || count == recording.events[i].count ? recording.events[i].count : 0;
                seen[event] = true;
            }
        }
    }
}

void count_tasks(const std::vector<Entry>& entries, const Tally& tally, const Query& query,
                 const Selection& selection, Profile& profile) {
    profile.waits.task_times = tally.task_times;
    profile.waits.awaited = tally.awaited;
    profile.waits.awaited.resize(profile.session.tasks.id_limit());
    profile.task_counts.resize(profile.session.tasks.id_limit());
    for (const Entry& entry : entries) {
        profile.task_counts[number_of(tally.owners[entry.owner].task)] += entry.count;
    }
    const bool by_task_alone = !query.specification.filters_samples() && query.included_symbols.empty();
    profile.chosen_tasks.resize(profile.task_counts.size());
    for (const Task& task : profile.session.tasks) {
        profile.chosen_tasks[number_of(task.id)] =
            profile.task_counts[number_of(task.id)].samples != 0 ||
            (by_task_alone && task.lived_in_span && selection.keeps_task(task.id));
    }
}

}  // namespace

OpenSession::OpenSession(std::vector<std::string> directories, OpenOptions options)
    : directories_(std::move(directories)),
      options_(std::move(options)),
      snapshot_(open_snapshot(directories_)),
      images_(options_.max_open_images, options_.announce_download) {}

void OpenSession::refresh() {
    snapshot_ = open_snapshot(directories_);
    options_.now = wall_clock_now();
    images_.drop_changed();
}

Profile OpenSession::answer(Query query, SessionSnapshot snapshot) {
    const Specification& specification = query.specification;
    // Within one session, copies of a file were run under several names on purpose.
    SessionReader reader(
        options_.source ? options_.source(query) : std::move(snapshot),
        {.image_search = options_.image_search,
         .joins_copies = directories_.size() > 1,
         .choose_spans =
             options_.choose_spans ? options_.choose_spans : span_chooser_of(specification, options_.now),
         .keeps_recording =
             options_.keeps_recording ? options_.keeps_recording : host_chooser_of(specification),
         .with_stacks = query.stacks || query.interpreter_frames,
         .with_hidden_frames = query.interpreter_frames});
    std::ranges::for_each(options_.warnings, [&](const Warning& warning) { reader.session().warn(warning); });
    if (query.stacks && query.stacks->if_recorded && !all_have_stacks(reader.session())) {
        query.stacks.reset();
    }
    if (query.stacks && !reader.session().fleet.value_or(FleetFacts{}).has_all_detail) {
        query.stacks->detail = {};
    }
    check_cpus_were_recorded(query, reader.session());
    prepare_waits(query, reader.session());
    const Separation separation = separation_for(query, reader.session());
    const Grouping candidates = class_candidates(query, separation);

    Profile profile;
    const Selection selection(query, separation, reader.session(), profile.texts, reader.other_paths());
    Tally tally = tally_samples(reader, selection, detail_for(query, candidates), query, profile.texts);
    profile.session = std::move(reader.session());
    profile.matching_recordings = profile.session.fleet.value_or(FleetFacts{}).matching_recordings;
    if (profile.matching_recordings.empty()) {
        profile.matching_recordings = tally.matching_recordings;
    }
    profile.notices = selection.notices();
    profile.process_names = name_processes(profile.session);
    profile.separation = separation;
    add_image_paths(profile);
    set_event_counts(selection, profile.session);
    warn_of_missing_samples(selection, tally, profile.session);
    if (!query.stacks) {
        warn_of_cut_stacks(recorded_stack_counts(profile.session), "the session's", profile.session);
    }
    warn_of_folded_tasks(query.specification, profile.session);

    std::vector<Entry> entries = query.stacks ? place_stacks(tally, query, images_, profile)
                                              : place_samples(tally, query, images_, profile);
    warn_of_hints(entries, profile);
    if (query.count_tasks) {
        count_tasks(entries, tally, query, selection, profile);
    }
    if (tally.samples_read == 0 && query.allows_empty) {
        const Error why = explain_empty_session(profile.session);
        profile.session.warn({"no-samples", fmt::format("{}. {}", why.what(), why.cure())});
    } else if (entries.empty() && std::ranges::count(profile.chosen_tasks, true) == 0) {
        throw EmptyProfile(tally.samples_read == 0
                               ? explain_empty_session(profile.session)
                               : explain_no_match(query, selection, tally, profile.session),
                           profile);
    }

    arrange_columns(std::move(entries), tally.owners, query, candidates, profile);
    add_unfiltered_totals(tally, query, profile);
    return profile;
}

}  // namespace op

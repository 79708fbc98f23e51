#include "daemon/pipeline/change_resolver.h"

namespace op {

void ChangeResolver::add(Nanoseconds time, const CodeMapped& mapped) {
    if (mapped.task.tid != 0) {
        Mapping mapping = host_->open_mapping({mapped, time});
        mapping.since = time;
        runtimes_->note_mapping(mapped.task, mapping,
                                std::erase(execs_without_program_, mapped.task.pid) != 0);
        resolved_.push_back({time, MappingOpened{mapped.task, std::move(mapping)}});
    }
}

template <class Kind>
void ChangeResolver::add(Nanoseconds time, Kind what) {
    if constexpr (std::is_same_v<Kind, ExecFinished>) {
        host_->cgroup_name(what.cgroup);  // Cached now, as the cgroup may be removed.
    } else if constexpr (std::is_same_v<Kind, ExecBegan>) {
        constexpr std::size_t max_execs = 256;
        if (execs_without_program_.size() == max_execs) {
            execs_without_program_.erase(execs_without_program_.begin());
        }
        execs_without_program_.push_back(what.pid);
        if (reads_command_lines_) {
            execs_without_line_.push_back({what.pid, time});
        }
    }
    needs_census_ |= std::is_same_v<Kind, RecordsLost>;
    resolved_.push_back({time, std::move(what)});
}

/// The arguments are put in place a moment after the exec is reported, so an empty line is read again later.
void ChangeResolver::add_command_lines(Nanoseconds tracked_until) {
    for (const Exec& exec : std::exchange(execs_without_line_, {})) {
        if (std::string text = host_->read_command_line(exec.pid); !text.empty()) {
            resolved_.push_back({record_clock_now(), CommandLineRead{exec.pid, std::move(text)}});
        } else if (exec.time > tracked_until) {
            execs_without_line_.push_back(exec);
        }
    }
}

/// Not too often: it is slow, and records are being lost because the recorder is behind already.
void ChangeResolver::add_census(Nanoseconds now) {
    if (needs_census_ && now >= next_census_) {
        TaskList census{record_clock_now(), host_->list_tasks()};
        resolved_.push_back({record_clock_now(), std::move(census)});
        needs_census_ = false;
        next_census_ = now + second / 2;
    }
}

std::vector<ResolvedChange> ChangeResolver::resolve(RecordBatch& batch, Nanoseconds tracked_until) {
    host_->note_changes(batch.changes);
    for (Change& change : batch.changes) {
        std::visit([&](auto& what) { add(change.time, std::move(what)); }, change.what);
    }
    batch.changes.clear();
    runtimes_->accept(batch);
    add_command_lines(tracked_until);
    add_census(batch.read_at);
    return std::exchange(resolved_, {});
}

}  // namespace op

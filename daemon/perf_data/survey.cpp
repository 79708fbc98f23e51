#include "daemon/perf_data/survey.h"

#include "daemon/perf_data/record_stream.h"
#include "libop/base/error.h"
#include "libop/base/progress.h"

#include <fmt/format.h>

#include <numeric>

namespace op {
namespace {

constexpr std::uint64_t max_total = std::uint64_t{1} << 62U;

class Surveyor {
public:
    Surveyor(PerfFile& file, std::function<void(const Survey&)> on_kernel_sample)
        : file_(&file), on_kernel_sample_(std::move(on_kernel_sample)) {}

    void read(const PerfPart& part, const ResourceGuard& guard, Progress& progress) {
        RecordStream stream(part, file_->header.events);
        std::vector<Nanoseconds>& earliest = survey_.earliest_from.emplace_back();
        for (bool has_more = true; has_more;) {
            const std::uint64_t start = stream.reader().offset();
            earliest_ = UINT64_MAX;
            has_more = stream.read_chunk(
                [this](const PerfRecord& record, const DecodedRecord& decoded) { take(record, decoded); });
            earliest.push_back(earliest_);
            progress.advance(stream.reader().offset() - start);
            guard.check();
        }
        std::partial_sum(earliest.rbegin(), earliest.rend(), earliest.rbegin(),
                         [](Nanoseconds one, Nanoseconds other) { return std::min(one, other); });
        const auto& stop = stream.reader().stop();
        file_->is_cut |= stop && stop->is_cut;
        if (stop && !stop->is_cut) {
            warn("damaged",
                 fmt::format("{} is damaged at offset {}, and the {} bytes from there on are left out",
                             part.name, stop->offset, part.end - stop->offset));
        }
    }

    Survey finish() {
        if (file_->is_cut) {
            warn("cut-short",
                 fmt::format("{} was cut short, or perf was killed; its last samples and its table of "
                             "build IDs may be missing",
                             file_->name));
        }
        if (damaged_ != 0) {
            warn("damaged",
                 fmt::format("{} records of {} are malformed or of no known event, and are left out",
                             damaged_, file_->name));
        }
        if (timed_out_ != 0) {
            warn("hidden-mappings",
                 fmt::format(
                     "perf gave up reading the mappings of {} running processes, so some of their samples "
                     "are [unknown]; raise its --proc-map-timeout",
                     timed_out_));
        }
        survey_.samples.resize(file_->header.events.all().size());
        survey_.first = std::min(first_, survey_.last);
        survey_.lost_at_end = lost_in_totals_ - std::min(lost_in_totals_, lost_in_rings_);
        if (!marks_execs()) {
            survey_.unmarked_execs = std::move(execs_);
        }
        return std::move(survey_);
    }

private:
    void warn(std::string code, std::string message) {
        survey_.warnings.push_back({std::move(code), std::move(message)});
    }

    [[nodiscard]] bool marks_execs() const {
        return has_marked_exec_ ||
               std::ranges::any_of(file_->header.events.all(), [](const RecordedEvent& event) {
                   return event.attributes.comm_exec != 0;
               });
    }

    void add_to_total(std::uint64_t amount) {
        if (amount > max_total - total_) {
            throw Error(file_->name + " is damaged: its periods and losses add up to over 2^62",
                        "Copy it again, or record it again.");
        }
        total_ += amount;
    }

    void take(const PerfRecord& record, const DecodedRecord& decoded) {
        file_->header.add(record);
        survey_.has_throttling |= record.type == PERF_RECORD_THROTTLE;
        survey_.has_aux_trace |= record.type == perf_record::aux_trace || record.type == PERF_RECORD_AUX;
        if (!decoded.is_initial && !std::holds_alternative<std::monostate>(decoded.what)) {
            earliest_ = std::min(earliest_, decoded.time);
            first_ = decoded.time != 0 ? std::min(first_, decoded.time) : first_;
            survey_.last = std::max(survey_.last, decoded.time);
        }
        std::visit([&](const auto& what) { on(what, decoded); }, decoded.what);
    }

    void on(const RecordedSample& sample, const DecodedRecord& /*record*/) {
        survey_.samples.resize(file_->header.events.all().size());
        for (const auto& [event, weight] : sample.weights) {
            ++survey_.samples[event];
            add_to_total(weight);
        }
        if (sample.mode == CpuMode::kernel && !std::exchange(survey_.has_kernel_samples, true)) {
            on_kernel_sample_(survey_);
        }
        survey_.has_idle_samples |= sample.task.tid == 0;
    }

    void on(const RecordedMapping& mapped, const DecodedRecord& record) {
        if (mapped.is_of_kernel) {
            constexpr std::size_t max_modules = 4096;
            if (survey_.kernel_mappings.size() > max_modules) {
                throw Error(fmt::format("{} has over {} kernel modules", file_->name, max_modules),
                            "It is probably damaged. Copy it again, or record it again.");
            }
            survey_.kernel_mappings.push_back(mapped);
            return;
        }
        timed_out_ += mapped.is_last_read ? 1 : 0;
        const Nanoseconds time = record.is_initial ? 0 : record.time;
        if (mapped.inode != 0) {
            LatestFile& latest = survey_.latest_files[{mapped.path, mapped.device}];
            latest = time >= latest.time ? LatestFile{time, mapped.inode, mapped.generation} : latest;
        }
        if (record.is_initial) {
            survey_.existing.add(mapped);
        } else if (!has_marked_exec_) {
            execs_.add(time, mapped);
        }
    }

    void on(const TaskCreated& created, const DecodedRecord& record) {
        if (record.is_initial) {
            survey_.existing.add(created);
        }
    }

    void on(const TaskRenamed& renamed, const DecodedRecord& record) {
        if (record.is_initial) {
            survey_.existing.add(renamed);
        } else if (!has_marked_exec_) {
            execs_.add(record.time, renamed);
            note_program(renamed.comm, record.time);
        }
    }

    void on(const ExecBegan& exec, const DecodedRecord& record) {
        program_time_ = std::exchange(has_marked_exec_, true) ? program_time_ : UINT64_MAX;
        note_program(exec.comm, record.time);
    }

    void on(const RecordedLoss& loss, const DecodedRecord& /*record*/) {
        add_to_total(loss.count);
        if (loss.reason == Counter::lost_ring_full) {
            (loss.is_total ? lost_in_totals_ : lost_in_rings_) += loss.count;
        }
    }

    void on(const CgroupNamed& cgroup, const DecodedRecord& /*record*/) {
        survey_.cgroups[cgroup.id] = cgroup.path;
    }
    void on(const DeferredChain& /*chain*/, const DecodedRecord& /*record*/) {
        survey_.has_deferred_chains = true;
    }
    void on(const DamagedRecord& /*damage*/, const DecodedRecord& /*record*/) { ++damaged_; }
    void on(const auto& /*other*/, const DecodedRecord& /*record*/) {}

    void note_program(const std::string& comm, Nanoseconds time) {
        if (time < program_time_) {
            program_time_ = time;
            survey_.first_program = comm;
        }
    }

    PerfFile* file_;
    std::function<void(const Survey&)> on_kernel_sample_;
    Survey survey_;
    UnmarkedExecs execs_;
    bool has_marked_exec_ = false;
    Nanoseconds program_time_ = UINT64_MAX;
    Nanoseconds first_ = UINT64_MAX;
    Nanoseconds earliest_ = UINT64_MAX;  ///< In this chunk.
    std::uint64_t total_ = 0;
    std::uint64_t lost_in_rings_ = 0;
    std::uint64_t lost_in_totals_ = 0;
    std::uint64_t damaged_ = 0;
    std::uint64_t timed_out_ = 0;
};

}  // namespace

bool Survey::was_replaced(const CodeMapped& mapped) const {
    const auto found = latest_files.find({mapped.path, mapped.device});
    if (mapped.inode == 0 || found == latest_files.end()) {
        return false;
    }
    const LatestFile& latest = found->second;
    return latest.inode != mapped.inode ||
           (latest.generation != mapped.generation && latest.generation != 0 && mapped.generation != 0);
}

Survey take_survey(PerfFile& file, const ResourceGuard& guard,
                   const std::function<void(const Survey&)>& on_kernel_sample) {
    Progress progress = Progress::nested("surveying records", file.size);
    Surveyor surveyor(file, on_kernel_sample);
    for (const PerfPart& part : file.parts) {
        surveyor.read(part, guard, progress);
    }
    return surveyor.finish();
}

}  // namespace op

#include "daemon/perf_data/replay.h"

#include "daemon/perf_data/record_stream.h"
#include "libop/base/progress.h"
#include "libop/base/quantity.h"

#include <set>

namespace op {
namespace {

class ReplayQueue {
public:
    ReplayQueue(const PerfHeader& header, const Survey& survey)
        : events_(&header.events), survey_(&survey), machine_(header.machine()) {}

    void add(DecodedRecord record) {
        if (!record.is_initial) {
            std::visit([this, &record](auto& what) { this->on(record.time, std::move(what)); }, record.what);
        }
    }

    void release(Nanoseconds until, const std::function<void(Nanoseconds, ReplayedRecord)>& visit) {
        constexpr std::size_t max_bytes_held = 256 * mebibyte;
        while (!waiting_.empty() && (waiting_.begin()->first <= until || bytes_held_ > max_bytes_held)) {
            auto entry = waiting_.extract(waiting_.begin());
            late_ += entry.key() < released_until_ && entry.key() != 0 ? 1 : 0;
            released_until_ = std::max(released_until_, entry.key());
            bytes_held_ -= entry.mapped().size;
            if (const auto* sample = std::get_if<ReplayedSample>(&entry.mapped().record);
                sample != nullptr && sample->stack && sample->stack->cookie()) {
                forget_incomplete(*sample->stack);
            }
            visit(entry.key(), std::move(entry.mapped().record));
        }
    }

    [[nodiscard]] std::uint64_t late_records() const { return late_; }

private:
    struct Waiting {
        ReplayedRecord record;
        std::size_t size = 0;
    };

    void push(Nanoseconds time, ReplayedRecord record, std::size_t bytes_beside = 0) {
        const std::size_t size = sizeof(Waiting) + bytes_beside;
        waiting_.emplace_hint(waiting_.end(), time, Waiting{std::move(record), size});
        bytes_held_ += size;
    }

    /// A cookie's samples leave in the order in which they came, so the search ends at once.
    void forget_incomplete(const RecordedStack& stack) {
        const auto found = incomplete_.lower_bound(stack.cookie().value_or(0));
        if (found != incomplete_.end() && found->second.get() == &stack) {
            incomplete_.erase(found);
        }
    }

    void on(Nanoseconds time, const RecordedSample& recorded) {
        const RecordedEvent& taker = events_->all()[recorded.event];
        const auto stack =
            has_stacks(taker) ? std::make_shared<RecordedStack>(recorded, taker, machine_) : nullptr;
        constexpr std::size_t max_incomplete = 4096;
        if (const auto cookie = stack ? stack->cookie() : std::nullopt;
            cookie && incomplete_.size() < max_incomplete) {
            incomplete_.emplace(*cookie, stack);
        }
        for (const auto& [event, weight] : recorded.weights) {
            const Sample sample{.address = recorded.address,
                                .weight = weight,
                                .cgroup = recorded.cgroup,
                                .task = recorded.task,
                                .cpu = static_cast<std::uint16_t>(recorded.cpu),
                                .mode = recorded.mode,
                                .stack = stack ? &stack->copy() : nullptr};
            push(time, ReplayedSample{sample, event, stack}, stack ? stack->bytes_held() : 0);
        }
    }

    void on(Nanoseconds /*time*/, DeferredChain deferred) {
        const auto [first, last] = incomplete_.equal_range(deferred.cookie);
        std::for_each(first, last, [&](const auto& entry) { entry.second->complete(deferred); });
        incomplete_.erase(first, last);
    }

    void on(Nanoseconds time, RecordedMapping mapped) {
        if (const std::size_t size = mapped.path.size(); !mapped.is_of_kernel) {
            push(time, Change{0, static_cast<CodeMapped&&>(mapped)}, size);
        }
    }

    void on(Nanoseconds time, TaskRenamed renamed) {
        const std::optional<UnmarkedExecs>& execs = survey_->unmarked_execs;
        if (execs && execs->is_exec(time, renamed)) {
            push(time, Change{0, ExecBegan{renamed.task.pid, std::move(renamed.comm)}});
        } else {
            push(time, Change{0, std::move(renamed)});
        }
    }

    void on(Nanoseconds time, TaskCreated created) { push(time, Change{0, std::move(created)}); }
    void on(Nanoseconds time, ExecBegan exec) { push(time, Change{0, std::move(exec)}); }
    void on(Nanoseconds time, TaskLeftPerf left) { push(time, Change{0, left}); }
    void on(Nanoseconds time, Throttling throttling) { push(time, throttling); }

    void on(Nanoseconds time, KernelSymbol symbol) {
        const std::size_t size = symbol.name.size();
        push(time, std::move(symbol), size);
    }

    void on(Nanoseconds time, RecordedLoss loss) {
        if (!loss.is_total) {
            push(time, loss);
        }
    }

    void on(Nanoseconds time, DamagedRecord damaged) {
        if (damaged.is_sample) {
            push(time, RecordedLoss{Counter::lost_damaged, 1});
        }
    }

    void on(Nanoseconds /*time*/, const CgroupNamed& /*cgroup*/) {}
    void on(Nanoseconds /*time*/, std::monostate /*nothing*/) {}

    const RecordedEvents* events_;
    const Survey* survey_;
    unsigned machine_;
    std::multimap<Nanoseconds, Waiting> waiting_;
    std::multimap<std::uint64_t, std::shared_ptr<RecordedStack>> incomplete_;  ///< By cookie.
    std::size_t bytes_held_ = 0;
    Nanoseconds released_until_ = 0;
    std::uint64_t late_ = 0;
};

}  // namespace

std::uint64_t replay(const PerfFile& file, const Survey& survey, const ResourceGuard& guard,
                     const std::function<void(Nanoseconds, ReplayedRecord)>& visit) {
    struct Position {
        Nanoseconds earliest = 0;
        std::size_t part = 0;
        std::size_t chunk = 0;

        auto operator<=>(const Position&) const = default;
    };
    std::vector<RecordStream> streams;
    std::set<Position> unread;
    for (const PerfPart& part : file.parts) {
        unread.insert({survey.earliest_from[streams.size()].front(), streams.size()});
        streams.emplace_back(part, file.header.events);
    }
    // A sample's deferred frames come when its task leaves the kernel.
    const Nanoseconds delay = survey.has_deferred_chains ? 2 * second : 0;
    Progress progress = Progress::nested("counting samples", file.size);
    ReplayQueue queue(file.header, survey);
    while (!unread.empty()) {
        const Position next = unread.extract(unread.begin()).value();
        RecordStream& stream = streams[next.part];
        const std::vector<Nanoseconds>& earliest = survey.earliest_from[next.part];
        const std::uint64_t start = stream.reader().offset();
        if (stream.read_chunk(
                [&](const PerfRecord&, DecodedRecord record) { queue.add(std::move(record)); }) &&
            next.chunk + 1 < earliest.size()) {
            unread.insert({earliest[next.chunk + 1], next.part, next.chunk + 1});
        }
        const Nanoseconds until = unread.empty() ? UINT64_MAX : unread.begin()->earliest;
        queue.release(until - std::min(until, delay), visit);
        progress.advance(stream.reader().offset() - start);
        guard.check();
    }
    return queue.late_records();
}

}  // namespace op

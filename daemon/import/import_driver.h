// Does for a recording of perf's what Recorder does for the kernel's rings: feeds the pipeline, and stores
// what comes out of it, a window at a time.
#pragma once

#include "daemon/import/import_keeper.h"
#include "daemon/import/import_plan.h"
#include "daemon/import/recorded_host.h"
#include "daemon/import/throttle_ledger.h"
#include "daemon/output/session_output.h"
#include "daemon/perf_data/replay.h"

namespace op {

class ImportDriver {
public:
    ImportDriver(const PerfFile& file, const Survey& survey, const ImportPlan& plan,
                 const RecordedMachine& machine, const ResourceGuard& guard, RecordedHost& host,
                 ImportKeeper& keeper, const std::shared_ptr<BlockSink>& sink);

    /// In the order that replay() gives.
    void add(Nanoseconds recorded_time, ReplayedRecord record);

    /// Throws if a write failed, as each window does.
    RecordingTotals finish(const Counters& counters);

private:
    void on(ReplayedSample replayed);
    void on(Change change);
    void on(const KernelSymbol& symbol);
    void on(const RecordedLoss& loss) { batch_.counters.add(loss.reason, loss.count); }
    void on(const Throttling& throttling);

    void flush();
    /// After flush().
    void store_window(Nanoseconds end, std::vector<ImageContent> contents = {});
    void check_writes() const;

    const ImportPlan* plan_;
    const RecordedMachine* machine_;
    const ResourceGuard* guard_;
    RecordedHost* host_;
    ImportKeeper* keeper_;
    Pipeline pipeline_;
    SessionOutput output_;
    ThrottleLedger throttles_;
    bool has_throttling_;
    /// Of the open window. Only their time throttled is known, so reports give no coverage.
    std::vector<EventTotal> totals_;
    std::vector<Warning> warnings_;

    Nanoseconds window_length_;
    Nanoseconds window_start_ = RecordedMachine::origin;
    Nanoseconds now_ = RecordedMachine::origin;
    std::optional<Nanoseconds> last_sample_;  ///< Its time.

    RecordBatch batch_;
    std::vector<std::shared_ptr<const RecordedStack>> stacks_;  ///< Of the batch's samples.
    std::size_t largest_space_ = 0;                             ///< In mappings, among the batch's forks.
};

}  // namespace op

#include "daemon/import/perf_import.h"

#include "daemon/import/import_driver.h"
#include "libop/session/accounts.h"

namespace op {
namespace {

/// Reading kallsyms takes longer than most surveys, so it starts at the first sample in the kernel.
class EarlyKernelSymbols {
public:
    explicit EarlyKernelSymbols(const BuildIdSearch& search) : search_(&search) {}

    void start(const Survey& so_far, const RecordedMachine& machine) {
        basis_ = {so_far.kernel_mappings.size(), machine.kernel_build_id()};
        symbols_ = std::async(std::launch::async, find_kernel_symbols, so_far.kernel_mappings, machine,
                              std::cref(*search_));
    }

    KernelSymbols take(const Survey& survey, const RecordedMachine& machine) {
        if (symbols_.valid() &&
            basis_ != std::pair(survey.kernel_mappings.size(), machine.kernel_build_id())) {
            start(survey, machine);
        }
        return symbols_.valid() ? symbols_.get() : KernelSymbols{};
    }

private:
    const BuildIdSearch* search_;
    std::pair<std::size_t, std::string> basis_;
    std::future<KernelSymbols> symbols_;
};

}  // namespace

ImportedPerfData import_perf_data(PerfFile file, const BuildIdSearch& search, bool by_cpu,
                                  const std::shared_ptr<BlockSink>& session,
                                  std::shared_ptr<const ImageSink> images) {
    const ResourceGuard guard(file);
    EarlyKernelSymbols early(search);
    Survey survey =
        take_survey(file, guard, [&](const Survey& so_far) { early.start(so_far, {file, so_far}); });
    const RecordedMachine machine(file, survey);
    const ImportPlan plan = plan_import(file, survey, machine, by_cpu);

    KernelSymbols symbols = early.take(survey, machine);
    RecordedHost host(file, survey, machine, search, symbols, guard);
    ImportKeeper keeper(std::move(images), search);
    if (const auto core = symbols.units.find(""); core != symbols.units.end()) {
        keeper.set_kernel_symbols(std::move(core->second.symbols));
    }

    ImportDriver driver(file, survey, plan, machine, guard, host, keeper, session);
    Counters counters;
    counters.add(Counter::lost_ring_full, survey.lost_at_end);
    counters.add(Counter::late_records,
                 replay(file, survey, guard, [&](Nanoseconds time, ReplayedRecord record) {
                     driver.add(time, std::move(record));
                 }));
    RecordingTotals totals = driver.finish(counters);
    const Accounts accounts = accounts_of({&totals.recording, 1});
    return {accounts.stored, accounts.count(counter_group::lost), keeper.image_count(), keeper.found_count(),
            std::move(totals.warnings)};
}

}  // namespace op

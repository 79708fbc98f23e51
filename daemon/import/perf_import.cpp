#include "daemon/import/perf_import.h"

#include "daemon/import/import_driver.h"
#include "libop/base/error.h"
#include "libop/base/progress.h"
#include "libop/session/accounts.h"
#include "libop/symbols/elf_symbols.h"

#include <fmt/format.h>

namespace op {
namespace {

ImageContent keep_recorded_image(const KeepRequest& request, const BuildIdSearch& search,
                                 const ImageSink& store) {
    const MappedImage& image = *request.image;
    StoreGate gate;
    const KeptImage kept = keep_image(image, store, {}, {}, gate);
    if (kept.lacked_room) {
        throw Error(fmt::format("cannot import {}: {}", image.info.path, kept.problem),
                    "Make room, or choose another --session-dir.");
    }
    ImageContent content = kept;
    const std::unique_ptr<ElfFile> elf = content.symbols_hash.empty() ? open_elf_of(image) : nullptr;
    if (elf && elf->find_section(".symtab") == nullptr) {
        if (const std::unique_ptr<ElfFile> debug_file = search.find_debug_file(*elf, image.info.path)) {
            content.symbols_hash = store.store_symbols(encode_symbols(read_function_symbols(*debug_file)));
        }
    }
    return content;
}

}  // namespace

ImportedPerfData import_perf_data(PerfFile file, const BuildIdSearch& search, bool by_cpu,
                                  const std::shared_ptr<BlockSink>& session, const ImageSink& images) {
    const ResourceGuard guard(file);
    Survey survey = take_survey(file, guard);
    const RecordedMachine machine(file, survey);
    const ImportPlan plan = plan_import(file, survey, machine, by_cpu);
    RecordedHost host(file, survey, machine, search, guard);
    ImportDriver driver(file, survey, plan, machine, guard, host, session);

    Counters counters;
    counters.add(Counter::lost_ring_full, survey.lost_at_end);
    counters.add(Counter::late_records,
                 replay(file, survey, guard, [&](Nanoseconds time, ReplayedRecord record) {
                     driver.add(time, std::move(record));
                 }));

    const std::vector<KeepRequest> requests = driver.take_images();
    ImportedPerfData imported{.images = requests.size()};
    std::vector<ImageContent> contents;
    std::map<FileStamp, std::size_t> by_stamp;
    Progress progress = Progress::nested("copying images", requests.size());
    for (const KeepRequest& request : requests) {
        // One file may stand for any number of paths.
        const FileStamp& stamp = request.image->info.stamp;
        const auto [same, is_new] = by_stamp.try_emplace(stamp, contents.size());
        contents.push_back(is_new || !request.image->file ? keep_recorded_image(request, search, images)
                                                          : contents[same->second]);
        contents.back().image = request.id;
        imported.found_images += request.image->problem.empty() ? 1 : 0;
        progress.advance();
    }
    RecordingTotals totals = driver.finish(counters, std::move(contents));
    const Accounts accounts = accounts_of({&totals.recording, 1});
    imported.samples = accounts.stored;
    imported.lost = accounts.count(counter_group::lost);
    imported.warnings = std::move(totals.warnings);
    return imported;
}

}  // namespace op

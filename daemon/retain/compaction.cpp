#include "daemon/retain/compaction.h"

#include "daemon/retain/generation_swap.h"
#include "daemon/retain/generation_writer.h"
#include "daemon/retain/other_sessions.h"
#include "daemon/retain/size_budget.h"
#include "libop/base/content_hash.h"
#include "libop/store/disk_use.h"
#include "libop/store/layout.h"

namespace op {
namespace {

/// The files of the image store that are `current`'s to keep or drop.
std::vector<FileLength> own_images(const Directory& root, const std::stop_token& stop, Compacted& result) {
    const std::optional<std::set<std::string>> others = images_of_other_sessions(root, stop);
    std::vector<FileLength> own;
    for (FileLength& file : files_in(root.make_folder(layout::images))) {
        if (others && !others->contains(file.name) &&
            is_content_hash(file.name.substr(0, file.name.find('.')))) {
            own.push_back(std::move(file));
        } else if (!file.name.starts_with('.')) {
            result.others_images += room_taken(file.length);
        }
    }
    return own;
}

}  // namespace

Compacted compact(const Directory& root, const CompactionRequest& request, const std::stop_token& stop) {
    const RetentionOptions& options = request.options;
    const Directory sessions = root.make_folder(layout::sessions);
    OldGeneration old(sessions.make_folder(layout::current_session), request.files, stop);
    SessionPlan plan(old, request);

    Compacted result;
    const std::vector<FileLength> images =
        options.is_bounded() ? own_images(root, stop, result) : std::vector<FileLength>{};
    result.rest = options.max_size != 0 ? room_of_the_rest(root) : 0;
    const SizeBudget budget(options.max_size, result.rest + result.others_images);
    const std::uint64_t wanted = budget.room_to_make(request.refused_image);
    const bool is_large =
        options.max_size != 0 &&
        budget.is_above_target(SizeBudget::cost(room_of(request.files), room_of(images)) + wanted);
    WindowRank horizon = options.max_age != 0 ? plan.first_within(options.max_age) : 1;
    result.oldest_age = plan.age_of(horizon);
    if (!is_large && horizon == 1 && !plan.merges_windows()) {
        return result;
    }

    const CostByWindow session_costs = plan.survey();
    std::map<std::string, WindowRank> last_uses = plan.kept_files();
    if (is_large) {
        CostByWindow image_costs(plan.window_count());
        for (const FileLength& file : images) {
            image_costs.add(last_uses[file.name], room_taken(file.length));
        }
        const WindowRank for_size = budget.horizon(session_costs, image_costs, plan.window_count(), wanted);
        result.dropped.for_size = for_size > horizon;
        horizon = std::max(horizon, for_size);
        result.oldest_age = plan.age_of(horizon);
    }
    for (const FileLength& file : images) {
        if (last_uses[file.name] < horizon) {
            result.unused_images.push_back(file.name);
        }
    }
    result.generation = write_generation(make_spare_generation(sessions), old, plan, request.recording,
                                         horizon, result.dropped);
    return result;
}

}  // namespace op

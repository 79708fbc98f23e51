#include "daemon/retain/compaction.h"

#include "daemon/retain/generation_swap.h"
#include "daemon/retain/generation_writer.h"
#include "libop/format/layout.h"
#include "libop/images/disk_use.h"

namespace op {

Compacted compact(const Directory& root, const CompactionRequest& request, ImagesOfOthers& others,
                  const std::stop_token& stop) {
    const RetentionOptions& options = request.options;
    const Directory sessions = root.make_directory(layout::sessions);
    OldGeneration old(sessions.make_directory(layout::current_session), request.files, stop);
    SessionPlan plan(old, request);

    const auto [images, others_images] =
        options.is_bounded() ? classify_images(root, others.find(root, stop)) : StoredImages{};
    const SizeBudget budget(options.max_size, others_images,
                            options.max_size != 0 ? space_of_other_files(root) : 0);
    const std::uint64_t wanted = budget.space_to_free(request.refused_image);
    const bool is_large = budget.is_above_target(
        budget.cost(total_disk_usage(request.files), total_disk_usage(images) + others_images) + wanted);
    Compacted result{.budget = budget};
    WindowRank first_kept = options.max_age != 0 ? plan.first_within(options.max_age) : 1;
    result.oldest_age = plan.age_of(first_kept);
    if (!is_large && first_kept == 1 && !plan.merges_windows()) {
        return result;
    }

    const CostByWindow session_costs = plan.find_last_uses();
    std::map<std::string, WindowRank> last_uses = plan.kept_files();
    if (is_large) {
        CostByWindow image_costs(plan.window_count());
        for (const FileLength& file : images) {
            image_costs.add(last_uses[file.name], disk_usage(file.length));
        }
        const WindowRank for_size =
            budget.first_kept(session_costs, image_costs, plan.window_count(), wanted);
        result.dropped.for_size = for_size > first_kept;
        first_kept = std::max(first_kept, for_size);
        result.oldest_age = plan.age_of(first_kept);
    }
    for (const FileLength& file : images) {
        if (last_uses[file.name] < first_kept) {
            result.unused_images.push_back(file.name);
        }
    }
    result.generation = write_generation(make_spare_generation(sessions), old, plan, request.recording,
                                         first_kept, result.dropped);
    return result;
}

}  // namespace op

#include "daemon/retain/retention.h"

#include "daemon/output/log_line.h"
#include "daemon/retain/generation_swap.h"
#include "daemon/system/priority.h"
#include "libop/base/error.h"
#include "libop/files/free_space.h"
#include "libop/format/layout.h"
#include "libop/images/disk_use.h"

#include <fmt/format.h>
#include <malloc.h>

namespace op {
namespace {

template <class Future>
bool is_ready(const Future& future, Nanoseconds wait = 0) {
    return future.valid() && future.wait_for(std::chrono::nanoseconds(wait)) == std::future_status::ready;
}

std::string megabytes(std::uint64_t bytes) {
    return fmt::format("{:.1f} MiB", static_cast<double>(bytes) / (1U << 20U));
}

void log_dropped(const Dropped& dropped, const RetentionOptions& options) {
    if (dropped.windows != 0 || dropped.samples != 0) {
        log_line(fmt::format("dropped all before {} to keep within --{}: {} samples and {} tasks",
                             local_time_text(dropped.until),
                             dropped.for_size ? "max-size=" + format_size(options.max_size)
                                              : "max-age=" + format_duration(options.max_age),
                             dropped.samples, dropped.tasks));
    }
}

/// Lowers --max-size on a nearly full disk: pruning must begin before writes are refused, and a compaction
/// needs space for two generations. It never goes so low that existing data would be dropped.
RetentionOptions fitted_to_disk(RetentionOptions options, const Directory& root) {
    const std::uint64_t third_of_free = free_space_at(root.fd()).bytes / 3;
    if (options.max_size <= third_of_free) {
        return options;
    }
    const std::uint64_t held = disk_usage(root, layout::sessions) + disk_usage(root, layout::images);
    const std::uint64_t bound = (std::max({third_of_free, 3 * held, 8 * mebibyte}) / mebibyte) * mebibyte;
    if (bound < options.max_size) {
        log_line(fmt::format("the disk has little free space, so --max-size={} is lowered to {}",
                             format_size(options.max_size), format_size(bound)));
        options.max_size = bound;
    }
    return options;
}

}  // namespace

Retention::Retention(const RetentionOptions& options, Directory root, std::shared_ptr<SessionFolder> current,
                     const ImageStore& images, ImageKeeper& keeper)
    : options_(fitted_to_disk(options, root)),
      root_(std::move(root)),
      sessions_(root_.make_directory(layout::sessions)),
      current_(std::move(current)),
      images_(&images),
      keeper_(&keeper),
      earlier_space_(total_disk_usage(files_in(current_->folder()))) {
    if (options_.max_size != 0) {
        const std::uint64_t rest = space_of_other_files(root_);
        const std::uint64_t store = images.room().taken = total_disk_usage(files_in(images.folder()));
        // Only a compaction can tell whose the stored images are. Assume that they are ours to decide whether
        // one is needed, and other sessions' for the budget, so that they do not block new images.
        const SizeBudget if_all_own(options_.max_size, 0, rest);
        needs_initial_scan_ = if_all_own.is_above_target(if_all_own.cost(earlier_space_, store));
        budget_ = SizeBudget(options_.max_size, store, rest);
    }
    needs_initial_scan_ |= earlier_space_ != 0 && options_.is_bounded();
    limit_images();
}

Retention::~Retention() {
    stop_.request_stop();
    reader_timeout_ = second;
    if (compaction_.valid()) {
        compaction_.wait();
        start_cleanup({}, {});
    }
}

void Retention::limit_images() const {
    if (options_.max_size != 0) {
        images_->room().limit = budget_.image_store_limit(session_space());
    }
}

bool Retention::is_too_large() const {
    const std::uint64_t wanted = budget_.space_to_free(images_->room().refused);
    return cost() + wanted >= cost_after_last_ + budget_.min_growth() &&
           (budget_.needs_pruning(cost()) || (wanted != 0 && budget_.is_above_target(cost() + wanted)));
}

bool Retention::is_too_old(Nanoseconds elapsed) const {
    const Nanoseconds slack = std::max(second, options_.max_age / 20);
    return options_.max_age != 0 && oldest_age_ + (elapsed - succeeded_at_) > options_.max_age + slack;
}

/// Each compaction rewrites all that stays, so wait until the session has grown by a quarter.
bool Retention::needs_coarsening(Nanoseconds elapsed) const {
    const Nanoseconds age = options_.coarsening.minutes_from;
    return age != 0 && elapsed >= std::max(age, began_at_) + age / 2 &&
           session_space() >= space_after_last_ + space_after_last_ / 4;
}

bool Retention::is_due(Nanoseconds elapsed) const {
    return !compaction_.valid() && !cleanup_.valid() && elapsed >= not_before_ &&
           (needs_initial_scan_ || is_too_large() || is_too_old(elapsed) || needs_coarsening(elapsed));
}

void Retention::begin(const SessionOutput& output, Nanoseconds elapsed, RememberedTasks remembered) {
    began_at_ = elapsed;
    is_for_limit_ = needs_initial_scan_ || is_too_large() || is_too_old(elapsed);
    try {
        request_ = {options_, files_in(current_->folder()), output.recording_number(),
                    elapsed,  std::move(remembered),        images_->room().refused.exchange(0)};
        compaction_ = std::async(std::launch::async, [this] {
            lower_priority();
            return compact(root_, request_, images_of_others_, stop_.get_token());
        });
    } catch (const std::exception& error) {
        fail(error, elapsed);
    }
}

void Retention::fail(const std::exception& error, Nanoseconds elapsed) {
    if (std::exchange(last_failure_, error.what()) != error.what()) {
        log_line(fmt::format("cannot compact the session for now: {}", error.what()));
    }
    not_before_ = elapsed + std::max(5 * second, 10 * (elapsed - began_at_));
    start_cleanup({}, {});
}

void Retention::commit_if_ready(SessionOutput& output, Nanoseconds elapsed) {
    if (is_ready(compaction_)) {
        try {
            commit(output, compaction_.get());
        } catch (const std::exception& error) {
            fail(error, elapsed);
        }
    }
    if (is_ready(cleanup_)) {
        cleanup_ = {};
        cost_after_last_ = std::min(cost_after_last_, cost());
        if (budget_.is_exceeded(cost_after_last_) && !std::exchange(has_logged_excess_, true)) {
            log_line(fmt::format(
                "--max-size={} cannot be kept: the session takes {}, and living tasks and the names of "
                "their JIT code cannot be dropped",
                format_size(options_.max_size), megabytes(session_space())));
        }
    }
    if (cleanup_.valid() && (is_too_large() || is_too_old(elapsed))) {
        reader_timeout_ = 10 * second;
    }
    limit_images();
}

void Retention::wait_for_compaction(SessionOutput& output, Nanoseconds elapsed) {
    if (is_for_limit_ && is_ready(compaction_, 8 * second)) {
        commit_if_ready(output, elapsed);
    }
    reader_timeout_ = second;
    if (is_ready(cleanup_, 3 * second)) {
        commit_if_ready(output, elapsed);
    }
}

void Retention::commit(SessionOutput& output, Compacted result) {
    std::shared_ptr<SessionFolder> old;
    if (result.generation) {
        swap_generations(sessions_, current_->folder(), request_.files, *result.generation);
        old = std::exchange(current_, result.generation->folder);
        earlier_space_ = 0;
        output.switch_to(std::move(result.generation->writer));
        log_dropped(result.dropped, options_);
    }
    budget_ = result.budget;
    space_after_last_ = session_space();
    cost_after_last_ = cost();
    succeeded_at_ = began_at_;
    oldest_age_ = result.oldest_age;
    needs_initial_scan_ = false;
    last_failure_.clear();
    if (budget_.is_mostly_reserved() && !std::exchange(has_logged_reserved_, true)) {
        log_line(
            fmt::format("saved sessions and other files take {} of --max-size={}, and are never dropped; the "
                        "current session may take a quarter of the bound on top of them",
                        megabytes(budget_.reserved()), format_size(options_.max_size)));
    }
    start_cleanup(std::move(old), std::move(result.unused_images));
}

/// Removes the old generation in the background. `old` stays open until then, or a report that is reading it
/// would conclude that the recorder had been killed.
void Retention::start_cleanup(std::shared_ptr<SessionFolder> old, std::vector<std::string> unused_images) {
    reader_timeout_ = stop_.stop_requested() ? second : 10 * minute;
    const auto clean_up = [this, old = std::move(old), names = std::move(unused_images)] {
        try {
            for (const Nanoseconds start = monotonic_now();
                 is_spare_generation_read(sessions_) && monotonic_now() < start + reader_timeout_;) {
                std::this_thread::sleep_for(std::chrono::milliseconds(50));
            }
            remove_spare_generation(sessions_);
            remove_images(names);
        } catch (const Error& error) {
            log_line(error.what());
        }
        malloc_trim(0);
    };
    try {
        cleanup_ = std::async(std::launch::async, clean_up);
    } catch (const std::system_error&) {  // No thread could be started.
        reader_timeout_ = 0;
        clean_up();
    }
}

void Retention::remove_images(const std::vector<std::string>& names) const {
    std::uint64_t count = 0;
    std::uint64_t bytes = 0;
    keeper_->remove_unused(names, [&](const std::string& name) {
        bytes += images_->remove(name);
        ++count;
    });
    if (count != 0) {
        log_line(fmt::format("dropped {} kept images ({}) that no session needs any more", count,
                             megabytes(bytes)));
    }
}

}  // namespace op

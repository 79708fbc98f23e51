#include "daemon/tasks/mapping_checks.h"

#include "daemon/host/image_catalog.h"
#include "daemon/images/file_finder.h"
#include "daemon/system/proc_scan.h"
#include "libop/base/file_io.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

namespace op {
namespace {

constexpr std::uint64_t page_size = 4096;

RuntimeAddress page_of(RuntimeAddress address) {
    return {address.value & ~(page_size - 1)};
}

UniqueFd open_memory(const Sample& sample) {
    return proc_shows_our_pids() ? open_regular_file(fmt::format("/proc/{}/mem", sample.task.tid))
                                 : UniqueFd{};
}

enum class Likeness : std::uint8_t { same, patched, different, unknown };

Likeness compare_page(int memory, const Mapping& mapping, RuntimeAddress page) {
    const std::string stored = read_at(mapping.image->file.get(), mapping.offset_of(page).value, page_size);
    const std::string running = read_at(memory, page.value, stored.size());
    if (stored.empty() || running.size() != stored.size()) {
        return Likeness::unknown;
    }
    // Zeros are alike in any two pages, and prove nothing.
    std::size_t telling = 0;
    std::size_t equal = 0;
    for (std::size_t i = 0; i < stored.size(); ++i) {
        telling += stored[i] != 0 || running[i] != 0 ? 1 : 0;
        equal += stored[i] != 0 && stored[i] == running[i] ? 1 : 0;
    }
    if (telling != 0 && equal == telling) {
        return Likeness::same;
    }
    return equal > telling / 10 * 9 ? Likeness::patched : Likeness::different;
}

/// Whether the memory that can be read now may be a later mapping's, which a record will tell of.
bool is_about_to_change(const Sample& sample, Upcoming upcoming) {
    return std::ranges::any_of(upcoming, [&](const Change& change) {
        const auto* mapped = std::get_if<CodeMapped>(&change.what);
        const auto* exec = std::get_if<ExecBegan>(&change.what);
        return (exec != nullptr && exec->pid == sample.task.pid) ||
               (mapped != nullptr && mapped->task.pid == sample.task.pid && mapped->start <= sample.address &&
                sample.address < mapped->end);
    });
}

/// Gives the file back every page that holds its bytes. All at once, as the process may soon be gone.
void restore_copied_pages(AddressSpace& space, const Sample& sample) {
    const Mapping displaced = *space.displaced().find(sample.address);  // A copy, as `space` changes.
    const UniqueFd memory = open_memory(sample);
    const RuntimeAddress sampled = page_of(sample.address);
    if (compare_page(memory.get(), displaced, sampled) != Likeness::same) {
        space.displaced().erase(sampled, sampled + page_size);
        return;
    }
    RuntimeAddress run = displaced.start;
    for (RuntimeAddress page = displaced.start; run < displaced.end; page = page + page_size) {
        if (page >= displaced.end || compare_page(memory.get(), displaced, page) != Likeness::same) {
            space.add(displaced.part(run, page));
            run = page + page_size;
        }
    }
}

bool was_replaced(const Mapping& mapping, const Sample& sample) {
    if (read_link(fmt::format("/proc/{}/map_files/{:x}-{:x}", sample.task.tid, mapping.start.value,
                              mapping.end.value))) {
        return false;
    }
    // It may only have been split or closed since, or have breakpoints in it.
    return compare_page(open_memory(sample).get(), mapping, page_of(sample.address)) == Likeness::different;
}

void follow_rewrite(AddressSpace& space, const Mapping& mapping, const Sample& sample) {
    Mapping rewritten{mapping.start, mapping.end, mapping.offset, image_as_rewritten(*mapping.image)};
    const auto changed = static_cast<Nanoseconds>(
        std::max<SignedTime>(record_time_of(rewritten.image->info.stamp.changed).value_or(INT64_MAX), 0));
    if (sample.time < changed && changed <= record_clock_now()) {
        mapping.confirmed_at = changed - 1;
        return;
    }
    // A copy of the old code on anonymous pages is not touched by it.
    if (compare_page(open_memory(sample).get(), rewritten, page_of(sample.address)) != Likeness::different ||
        !space.has_had_anonymous_code()) {
        rewritten.since = std::min(changed + file_time_error, record_clock_now());
        space.add(std::move(rewritten));
    }
}

/// Once for all the samples that are waiting.
void confirm(AddressSpace& space, const Mapping& mapping, const Sample& sample, Upcoming upcoming) {
    TrackedImage& image = *mapping.image;
    if (sample.time <= image.unchanged_at && !space.has_had_anonymous_code()) {  // Seen for another process.
        mapping.confirmed_at = image.unchanged_at;
        return;
    }
    mapping.confirmed_at = record_clock_now();
    if (!is_unchanged(image) && !was_copied_up(image)) {
        follow_rewrite(space, mapping, sample);
        return;
    }
    image.unchanged_at = mapping.confirmed_at;
    if (space.has_had_anonymous_code() && was_replaced(mapping, sample) &&
        !is_about_to_change(sample, upcoming)) {
        const CodeMapped anonymous{sample.task, mapping.start, mapping.end};
        space.add({anonymous.start, anonymous.end, {}, anonymous_image(anonymous)});
    }
}

}  // namespace

const Mapping* find_true_mapping(AddressSpace& space, const Sample& sample, Upcoming upcoming) {
    const Mapping* mapping = space.find(sample.address);
    if (mapping == nullptr) {
        return nullptr;
    }
    if (space.has_had_anonymous_code() && space.displaced().find(sample.address) != nullptr) {
        restore_copied_pages(space, sample);
    } else if (mapping->confirmed_at < sample.time && mapping->image->info.kind == ImageKind::file &&
               mapping->image->file) {
        confirm(space, *mapping, sample, upcoming);
    } else {
        return mapping;
    }
    return space.find(sample.address);
}

}  // namespace op

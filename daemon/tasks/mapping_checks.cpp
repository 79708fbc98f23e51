#include "daemon/tasks/mapping_checks.h"

#include <algorithm>

namespace op {
namespace {

constexpr std::uint64_t page_size = 4096;

enum class PageMatch : std::uint8_t { same, patched, different, unknown };

PageMatch compare_bytes(std::string_view stored, std::string_view running) {
    if (stored.empty() || running.size() < stored.size()) {
        return PageMatch::unknown;
    }
    // Zeros are alike in any two pages, and prove nothing.
    std::size_t nonzero = 0;
    std::size_t equal = 0;
    for (std::size_t i = 0; i < stored.size(); ++i) {
        nonzero += stored[i] != 0 || running[i] != 0 ? 1 : 0;
        equal += stored[i] != 0 && stored[i] == running[i] ? 1 : 0;
    }
    if (nonzero != 0 && equal == nonzero) {
        return PageMatch::same;
    }
    return equal > nonzero / 10 * 9 ? PageMatch::patched : PageMatch::different;
}

std::string_view page_at(std::string_view bytes, std::uint64_t offset) {
    return bytes.substr(std::min(offset, bytes.size()), page_size);
}

struct MappingCheck {
    Host& host;
    AddressSpace& space;
    RuntimeAddress address;
    const Sample& sample;
    Upcoming upcoming;

    [[nodiscard]] RuntimeAddress page() const { return {address.value & ~(page_size - 1)}; }

    [[nodiscard]] PageMatch compare_page(const Mapping& mapping) const {
        return compare_bytes(host.read_file(mapping.image, mapping.offset_of(page()), page_size),
                             host.read_memory(sample.task, page(), page_size));
    }

    /// Whether the memory that can be read now may belong to a later mapping, whose record is on its way.
    [[nodiscard]] bool is_about_to_change() const {
        return std::ranges::any_of(upcoming, [&](const ResolvedChange& change) {
            const auto* mapped = std::get_if<MappingOpened>(&change.what);
            const auto* exec = std::get_if<ExecBegan>(&change.what);
            return (exec != nullptr && exec->pid == sample.task.pid) ||
                   (mapped != nullptr && mapped->task.pid == sample.task.pid &&
                    mapped->mapping.start <= address && address < mapped->mapping.end);
        });
    }

    /// Gives the file back every page that holds its bytes. All at once, as the process may soon be gone.
    void restore_copied_pages() const {
        const Mapping displaced = *space.displaced().find(address);  // A copy, as `space` changes.
        if (compare_page(displaced) != PageMatch::same) {
            space.displaced().erase(page(), page() + page_size);
            return;
        }
        constexpr std::uint64_t chunk_size = 256 * page_size;
        RuntimeAddress run = displaced.start;
        for (RuntimeAddress chunk = displaced.start; chunk < displaced.end; chunk = chunk + chunk_size) {
            const std::uint64_t size = std::min(chunk_size, displaced.end - chunk);
            const std::string stored = host.read_file(displaced.image, displaced.offset_of(chunk), size);
            const std::string running = host.read_memory(sample.task, chunk, size);
            for (std::uint64_t offset = 0; offset < size; offset += page_size) {
                if (compare_bytes(page_at(stored, offset), page_at(running, offset)) != PageMatch::same) {
                    space.add(displaced.part(run, chunk + offset));
                    run = chunk + offset + page_size;
                }
            }
        }
        space.add(displaced.part(run, displaced.end));
    }

    void open_pending(const Mapping& mapping, MappingReport pending) const {
        mapping.confirmed_at = record_clock_now();
        pending.mapped.task = sample.task;
        pending.time = pending.is_from_proc ? sample.time : pending.time;
        Mapping opened = host.open_mapping(pending).part(mapping.start, mapping.end);
        if (!opened.image->pending) {
            opened.since = mapping.since;
            space.add(std::move(opened));
        }
    }

    void follow_rewrite(const Mapping& mapping, ImageRef image) const {
        Mapping rewritten{mapping.start, mapping.end, mapping.offset, std::move(image)};
        const auto changed = static_cast<Nanoseconds>(
            std::max<SignedTime>(record_time_of(rewritten.image->info.stamp.changed).value_or(INT64_MAX), 0));
        if (sample.time < changed && changed <= record_clock_now()) {
            mapping.confirmed_at = changed - 1;
            return;
        }
        // A copy of the old code on anonymous pages is not touched by it.
        if (!space.has_had_anonymous_code() || compare_page(rewritten) != PageMatch::different) {
            rewritten.since = std::min(changed + file_time_error, record_clock_now());
            space.add(std::move(rewritten));
        }
    }

    /// Checks that the file is unchanged and still mapped. One check covers all the samples that are waiting.
    void confirm(const Mapping& mapping) const {
        FileCheck check = host.check_file(mapping, sample.task, sample.time);
        mapping.confirmed_at = check.time;
        if (check.rewritten) {
            follow_rewrite(mapping, std::move(check.rewritten));
            return;
        }
        // The mapping may only have been split or closed since, or have breakpoints in it.
        if (space.has_had_anonymous_code() &&
            !host.has_file_mapped({sample.task, mapping.start, mapping.end}) &&
            compare_page(mapping) == PageMatch::different && !is_about_to_change()) {
            space.add({mapping.start,
                       mapping.end,
                       {},
                       share_image(anonymous_image(sample.task.pid, mapping.start, mapping.end))});
        }
    }
};

}  // namespace

const Mapping* check_mapping(Host& host, AddressSpace& space, RuntimeAddress address, const Sample& sample,
                             Upcoming upcoming) {
    const Mapping* mapping = space.find(address);
    if (mapping == nullptr) {
        return nullptr;
    }
    const MappingCheck check{host, space, address, sample, upcoming};
    const MappedImage& image = *mapping->image;
    const bool is_due = mapping->confirmed_at < sample.time && image.info.kind == ImageKind::file;
    if (space.has_had_anonymous_code() && space.displaced().find(address) != nullptr) {
        check.restore_copied_pages();
    } else if (is_due && image.pending) {
        check.open_pending(*mapping, *image.pending);
    } else if (is_due && image.file) {
        check.confirm(*mapping);
    } else {
        return mapping;
    }
    return space.find(address);
}

}  // namespace op

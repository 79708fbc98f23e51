#include "pp/query/image_cache.h"

#include <sys/resource.h>

#include <algorithm>
#include <tuple>

namespace op {
namespace {

std::size_t max_images_for_fd_limit() {
    // An image holds up to four, with its debug files. That leaves three quarters of the limit free.
    constexpr rlim_t fds_per_image = 16;
    rlimit limit{};
    getrlimit(RLIMIT_NOFILE, &limit);
    return limit.rlim_cur / fds_per_image;
}

/// Everything that ImageNames reads of an image. Its id differs from one query to the next.
auto cache_key(const Image& image) {
    static const ImageContent no_content;
    const ImageContent& content = image.content ? *image.content : no_content;
    return std::tuple_cat(std::tie(image.path, image.kind, image.build_id, image.stamp, image.load_address,
                                   image.required_time, image.store_path, content.hash, content.kept,
                                   content.symbols_hash, content.functions_hash, content.problem),
                          std::tuple(image.content.has_value()));
}

/// Of its open file, or 0.
Nanoseconds modification_time(ImageNames& names) {
    return names.elf() != nullptr ? stamp_of(names.elf()->image().fd()).value_or(FileStamp{}).modified : 0;
}

}  // namespace

ImageCache::ImageCache(std::size_t max_images, Announce announce_download)
    : max_images_(std::min(max_images, max_images_for_fd_limit())),
      announce_download_(std::move(announce_download)) {}

void ImageCache::reserve(const Session& session, std::span<const ImageId> most_wanted_first) {
    reserved_.clear();
    std::list<KeptImage> wanted;
    for (const ImageId id : most_wanted_first) {
        const Image& image = session.images[id];
        // Generated code and a fleet's have no file, and their offsets mean something else in each query.
        if (wanted.size() == max_images_ || !image.generated.empty() || image.named) {
            continue;
        }
        const auto found = std::ranges::find_if(
            kept_, [&](const KeptImage& kept) { return cache_key(kept.image) == cache_key(image); });
        if (found != kept_.end()) {
            wanted.splice(wanted.end(), kept_, found);
        } else {
            wanted.push_back({image});
        }
        reserved_[id] = &wanted.back();
    }
    kept_.splice(kept_.begin(), wanted);
    kept_.resize(std::min(kept_.size(), max_images_));
}

std::shared_ptr<ImageNames> ImageCache::open(const Image& image, std::span<const FileOffset> offsets) {
    const auto found = reserved_.find(image.id);
    if (found == reserved_.end()) {
        // The kernel has 100,000 functions, which never overlap. The first is kept to show that the table is
        // not empty.
        return std::make_shared<ImageNames>(
            image, [offsets, is_first = true](const ElfRange& function) mutable {
                const auto next = std::ranges::lower_bound(offsets, FileOffset{function.start.value});
                return std::exchange(is_first, false) ||
                       (next != offsets.end() && covers(function, {next->value}));
            });
    }
    KeptImage& kept = *found->second;
    if (!kept.names) {
        kept.names = std::make_shared<ImageNames>(kept.image);
        kept.modified = modification_time(*kept.names);
    }
    return kept.names;
}

void ImageCache::drop_changed() {
    reserved_.clear();
    kept_.remove_if(
        [](const KeptImage& kept) { return kept.names && modification_time(*kept.names) != kept.modified; });
}

}  // namespace op

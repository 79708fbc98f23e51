#include "pp/annotate/omissions.h"

#include "libop/base/text.h"
#include "libop/base/tool.h"

#include <fmt/format.h>

#include <algorithm>

namespace op {

void OmittedSamples::add(ImageId image, std::uint64_t samples) {
    by_image_[profile_->image_paths[image]] += samples;
    samples_ += samples;
}

std::string OmittedSamples::images() const {
    constexpr std::size_t max_shown = 5;
    std::vector<std::pair<TextId, std::uint64_t>> images(by_image_.begin(), by_image_.end());
    std::ranges::stable_sort(images, std::greater{}, &std::pair<TextId, std::uint64_t>::second);
    std::vector<std::string> names;
    for (std::size_t i = 0; i < std::min(max_shown, images.size()); ++i) {
        names.push_back(
            fmt::format("{} ({})", printable(profile_->texts[images[i].first]), images[i].second));
    }
    return join(names, ", ") +
           (images.size() > max_shown ? fmt::format(" and {} more", images.size() - max_shown) : "");
}

void OmittedSamples::announce(std::string_view reason) const {
    if (samples_ > 0) {
        const std::uint64_t all = profile_->total().samples;
        notice(fmt::format("{} of the {} samples ({:.1f}%) {} and are not shown; they are in {}", samples_,
                           all, 100 * static_cast<double>(samples_) / static_cast<double>(all), reason,
                           images()));
    }
}

}  // namespace op

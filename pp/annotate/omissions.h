// Counts the samples that a listing cannot show.
#pragma once

#include "pp/profile/profile.h"

#include <map>

namespace op {

class OmittedSamples {
public:
    explicit OmittedSamples(const Profile& profile) : profile_(&profile) {}

    void add(ImageId image, std::uint64_t samples);

    [[nodiscard]] std::uint64_t samples() const { return samples_; }
    /// The images with the most, as "PATH (12), PATH (3) and 4 more".
    [[nodiscard]] std::string images() const;
    /// Prints a notice, if there are any. `reason` is a phrase such as "have no line data".
    void announce(std::string_view reason) const;

private:
    const Profile* profile_;
    std::map<TextId, std::uint64_t> by_image_;
    std::uint64_t samples_ = 0;
};

}  // namespace op

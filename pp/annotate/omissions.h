// Samples that a listing has no place for.
#pragma once

#include "pp/profile/profile.h"

#include <map>

namespace op {

class Omissions {
public:
    explicit Omissions(const Profile& profile) : profile_(&profile) {}

    void add(ImageId image, std::uint64_t samples);

    [[nodiscard]] std::uint64_t samples() const { return samples_; }
    /// The costliest few, as "PATH (12), PATH (3) and 4 more".
    [[nodiscard]] std::string images() const;
    /// Says on standard error how many there are and where, if any. `reason` is as "have no line data".
    void announce(std::string_view reason) const;

private:
    const Profile* profile_;
    std::map<TextId, std::uint64_t> by_image_;
    std::uint64_t samples_ = 0;
};

}  // namespace op

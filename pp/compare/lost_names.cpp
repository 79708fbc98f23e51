#include "pp/compare/lost_names.h"

#include "pp/compare/matching.h"

namespace op {
namespace {

struct SampledFunction {
    const Function* function;
    std::uint64_t samples;
};

struct SampledImage {
    const Image* image = nullptr;
    std::set<std::string> paths;
    std::vector<SampledFunction> functions;
};

/// By place. With callers, a sample counts for each frame of its stack.
std::vector<std::uint64_t> samples_by_place(const Profile& profile, bool with_callers) {
    std::vector<std::uint64_t> samples(profile.places.id_limit());
    if (!with_callers) {
        for (const Entry& entry : profile.entries) {
            samples[number_of(entry.place)] += entry.count.samples;
        }
        return samples;
    }
    std::vector<std::uint64_t> beneath(profile.calls.id_limit());
    for (const StackEntry& stack : profile.stacks) {
        beneath[number_of(stack.innermost)] += stack.count.samples;
    }
    for (auto id = static_cast<std::uint32_t>(beneath.size() - 1); id != 0; --id) {
        const Call& call = profile.calls[CallId{id}];
        samples[number_of(profile.frames[call.frame].function)] += beneath[id];
        beneath[number_of(call.caller)] += beneath[id];
    }
    return samples;
}

/// By the images' keys.
std::map<std::string, SampledImage> sampled_images(const Profile& profile, const ImageMatcher& images,
                                                   bool with_callers) {
    const std::vector<std::uint64_t> samples = samples_by_place(profile, with_callers);
    std::map<std::string, SampledImage> found;
    std::vector<SampledImage*> by_id(profile.session.images.id_limit());
    for (std::uint32_t id = 1; id < samples.size(); ++id) {
        const Place& place = profile.places[PlaceId{id}];
        const Function& function = profile.functions[place.function];
        if (samples[id] == 0 || function.is_mark) {
            continue;
        }
        SampledImage*& sampled = by_id[number_of(place.image)];
        if (sampled == nullptr) {
            const Image& image = profile.session.images[place.image];
            sampled = &found[images.key(image.path)];
            sampled->image = &image;
            sampled->paths.insert(image.path);
        }
        sampled->functions.push_back({&function, samples[id]});
    }
    return found;
}

struct NameCoverage {
    std::uint64_t all = 0;
    std::uint64_t unknown = 0;    ///< In no function at all.
    std::uint64_t unmatched = 0;  ///< Those, plus those under a made-up name that the other side lacks.

    [[nodiscard]] double unmatched_share() const {
        return static_cast<double>(unmatched) / static_cast<double>(all);
    }
};

NameCoverage coverage_of_names(const SampledImage& image, const SampledImage& counterpart,
                               bool is_identical) {
    std::set<std::uint64_t> named_there;
    for (const auto& [function, samples] : counterpart.functions) {
        if (!is_nameless(*function) && !function->inlined) {
            named_there.insert(function->address);
        }
    }
    NameCoverage coverage;
    for (const auto& [function, samples] : image.functions) {
        coverage.all += samples;
        coverage.unknown += function->name.empty() ? samples : 0;
        if (function->name.empty() ||
            (is_nameless(*function) && (!is_identical || named_there.contains(function->address)))) {
            coverage.unmatched += samples;
        }
    }
    return coverage;
}

/// `total` is all the samples of the profile that `own` is in.
bool lacks_names(const SampledImage& own, const SampledImage& other, bool is_identical, std::uint64_t total) {
    constexpr std::uint64_t min_samples = 10;  // Fewer may just have hit padding between functions.
    const NameCoverage here = coverage_of_names(own, other, is_identical);
    const NameCoverage there = coverage_of_names(other, own, is_identical);
    if (here.unknown == here.all) {
        return there.unmatched < there.all && (here.all >= min_samples || 100 * here.all >= total);
    }
    if (here.unmatched < min_samples) {
        return false;
    }
    // A runtime leaves a little of its code unnamed in any run.
    return (there.unmatched == 0 && own.image->kind != ImageKind::anonymous) ||
           (here.unmatched_share() >= 0.2 && there.unmatched_share() <= here.unmatched_share() / 4);
}

}  // namespace

ImagesWithLostNames find_lost_names(const Profile& before, const Profile& after) {
    const ImageMatcher images(before, after);
    const bool with_callers =
        all_have_stacks(before.session) && all_have_stacks(after.session) && !after.stacks.empty();
    const std::map<std::string, SampledImage> old_images = sampled_images(before, images, with_callers);
    ImagesWithLostNames lost;
    for (const auto& [key, now] : sampled_images(after, images, with_callers)) {
        const auto then = old_images.find(key);
        if (then == old_images.end()) {
            continue;
        }
        const bool is_identical = images.is_identical(now.image->path);
        const bool old_lacks = lacks_names(then->second, now, is_identical, before.total().samples);
        if (!old_lacks && !lacks_names(now, then->second, is_identical, after.total().samples)) {
            continue;
        }
        for (const SampledImage* side : {&then->second, &now}) {
            for (const std::string& path : side->paths) {
                lost[path] = old_lacks ? LostNames{then->second.image->path, "old"}
                                       : LostNames{now.image->path, "new"};
            }
        }
    }
    return lost;
}

}  // namespace op

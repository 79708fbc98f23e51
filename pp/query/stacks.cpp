#include "pp/query/stacks.h"

#include "pp/query/places.h"

#include <fmt/core.h>

#include <algorithm>

namespace op {
namespace {

constexpr Site truncation{.kind = Site::Kind::truncation};

Site site_of(const StackFrame& frame) {
    if (!frame.cut_reason.empty()) {
        return truncation;
    }
    return frame.is_signal_frame ? Site{{}, frame.image, Site::Kind::signal_frame}
                                 : Site{frame.offset, frame.image};
}

class StackPlacer {
public:
    StackPlacer(Tally& tally, const Query& query, Profile& profile)
        : tally_(&tally),
          query_(&query),
          profile_(&profile),
          some_have_stacks_(has_stacks(profile.session)) {}

    std::vector<Entry> place() {
        const std::vector<bool> used = find_sites();
        named_ = name_sites(sites_, *tally_, *query_, *profile_);
        const std::vector<Path> callers = add_callers(used);
        const bool some_included = std::ranges::any_of(named_, [&](const NamedSite& site) {
            return std::ranges::any_of(site.frames,
                                       [&](FrameId frame) { return function_of(frame).included; });
        });
        FlatMap<EntryKey, Count> sums;
        for (const auto& [key, count] : tally_->stacks) {
            const Site site{key.offset, key.image};
            if (is_excluded(named(site))) {
                continue;
            }
            const Path path =
                extend(needs_mark(key) ? extend({}, truncation) : callers[number_of(key.callers)], site);
            if (path.included || (some_included && uses_arcs(key))) {
                sums[{key.owner, named(site).place, key.event}] += count;
                const TextId comm = profile_->texts.add(profile_->session.contexts[key.context].comm);
                profile_->stacks.push_back({{owner_of(key, path), comm, path.innermost, key.event,
                                             static_cast<std::uint32_t>(key.slot)},
                                            count});
            }
        }
        std::vector<Entry> entries;
        for (const auto& [key, count] : sums) {
            entries.push_back({key, count});
        }
        profile_->slots = tally_->timeline.slots();
        add_arcs();
        warn_of_missing_stacks();
        return entries;
    }

private:
    /// A stack from its root to some frame.
    struct Path {
        CallId innermost{};
        ImageId outermost_image{};
        bool included = false;  ///< It holds a function that the query includes.
    };

    /// Pairs make a call graph, but never a stack. Nor can they tell which samples lay beneath a function.
    [[nodiscard]] bool uses_arcs(const StackTallyKey& key) const {
        return query_->stacks == Stacks::real_frames && profile_->session.recordings[key.recording].has_arcs;
    }

    [[nodiscard]] bool lacks_stack(const StackTallyKey& key) const {
        return key.callers == StackId::none && !uses_arcs(key) &&
               !has_stacks(profile_->session.recordings[key.recording]);
    }

    /// Beside real stacks, a lone frame would pass for a whole one.
    [[nodiscard]] bool needs_mark(const StackTallyKey& key) const {
        return some_have_stacks_ && lacks_stack(key);
    }

    void note(const Site& site) {
        std::size_t& position = positions_[site];
        if (position == 0) {
            sites_.push_back(site);
            position = sites_.size();
        }
    }

    const NamedSite& named(const Site& site) { return named_[positions_[site] - 1]; }

    /// Returns which of the session's stack frames the tally uses.
    std::vector<bool> find_sites() {
        const auto& stored = profile_->session.stacks;
        std::vector<bool> used(stored.id_limit());
        for (const auto& [key, count] : tally_->stacks) {
            note({key.offset, key.image});
            samples_without_stacks_ += lacks_stack(key) ? count.samples : 0;
            if (needs_mark(key)) {
                note(truncation);
            }
            for (StackId id = key.callers; id != StackId::none && !used[number_of(id)];
                 id = stored[id].caller) {
                used[number_of(id)] = true;
                note(site_of(stored[id]));
            }
        }
        for (const auto& [key, count] : tally_->arcs) {
            note({key.offset, key.image});
            note(site_of(stored[key.callers]));
        }
        return used;
    }

    void add_arcs() {
        for (const auto& [key, count] : tally_->arcs) {
            const Site callee{key.offset, key.image};
            if (!is_excluded(named(callee))) {
                profile_->arcs.push_back({arc_end(key, site_of(profile_->session.stacks[key.callers])),
                                          arc_end(key, callee), count});
            }
        }
    }

    /// It must have the owner of the samples in it, which OProfile may have filed under the image itself.
    EntryKey arc_end(const StackTallyKey& key, const Site& site) {
        const Separation& recorded = profile_->session.recordings[key.recording].separation;
        const bool is_kernel = profile_->session.images[site.image].kind == ImageKind::kernel;
        Owner owner = tally_->owners[owner_of(key, {})];
        if (!query_->merge.applications && !(is_kernel ? recorded.kernel : recorded.library)) {
            owner.application = profile_->image_paths[site.image];
        }
        return {owners_(owner), profile_->frames[named(site).frames.front()].function, key.event};
    }

    /// By StackId.
    std::vector<Path> add_callers(const std::vector<bool>& used) {
        std::vector<Path> paths(used.size());
        for (std::uint32_t id = 1; id < used.size(); ++id) {
            if (used[id]) {
                const StackFrame& frame = profile_->session.stacks[StackId{id}];
                paths[id] = extend(paths[number_of(frame.caller)], site_of(frame));
            }
        }
        return paths;
    }

    Path extend(Path path, const Site& site) {
        if (path.outermost_image == ImageId::none) {
            path.outermost_image = site.image;
        }
        for (const FrameId frame : named(site).frames) {
            const Call call{path.innermost, frame};
            CallId& id = calls_[call];
            if (id == CallId::none) {
                id = profile_->calls.add(call);
            }
            path.innermost = id;
            path.included |= function_of(frame).included;
        }
        return path;
    }

    [[nodiscard]] const Function& function_of(FrameId frame) const {
        return profile_->functions[profile_->places[profile_->frames[frame].function].function];
    }

    [[nodiscard]] bool is_excluded(const NamedSite& site) const {
        return std::ranges::any_of(site.frames, [&](FrameId frame) { return function_of(frame).excluded; });
    }

    /// A row's application can depend on the image that was sampled, which would tear a caller in pieces.
    OwnerId owner_of(const StackTallyKey& key, const Path& path) {
        const std::string& program = profile_->session.contexts[key.context].executable;
        Owner owner = tally_->owners[key.owner];
        if (!query_->merge.applications) {
            owner.application =
                program.empty() ? profile_->image_paths[path.outermost_image] : profile_->texts.add(program);
        }
        return owners_(owner);
    }

    void warn_of_missing_stacks() {
        if (samples_without_stacks_ == 0) {
            return;
        }
        if (!some_have_stacks_ && std::ranges::any_of(profile_->session.recordings, &Recording::has_arcs)) {
            profile_->session.warn(
                {"no-stacks",
                 "OProfile recorded only pairs of caller and callee, not call stacks, so no "
                 "callers are shown; 'opreport --callgraph' shows the pairs"});
            return;
        }
        const std::string what =
            some_have_stacks_
                ? fmt::format("{} samples were recorded without call stacks, and are shown under [truncated]",
                              samples_without_stacks_)
                : "the session has no call stacks, so no callers are shown";
        profile_->session.warn(
            {"no-stacks", what + "; record them with 'operf -g' or 'opcontrol --callgraph=DEPTH'"});
    }

    Tally* tally_;
    const Query* query_;
    Profile* profile_;
    bool some_have_stacks_;
    std::uint64_t samples_without_stacks_ = 0;
    OwnerIndex owners_{tally_->owners};
    std::vector<Site> sites_;
    std::vector<NamedSite> named_;
    FlatMap<Site, std::size_t> positions_;  ///< One more than a position in `sites_` and `named_`.
    FlatMap<Call, CallId> calls_;
};

}  // namespace

std::vector<Entry> place_stacks(Tally& tally, const Query& query, Profile& profile) {
    return StackPlacer(tally, query, profile).place();
}

}  // namespace op

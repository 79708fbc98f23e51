#include "pp/query/stacks.h"

#include "libop/session/cut_stacks.h"
#include "pp/profile/heap.h"
#include "pp/query/places.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

namespace op {
namespace {

constexpr std::size_t min_sums_to_flush = 4096;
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
          some_have_stacks_(has_stacks(profile.session)),
          comms_(profile.session.contexts.id_limit()),
          programs_(comms_.size()) {
        sites_.by_image.resize(profile.session.images.id_limit());
    }

    std::vector<Entry> place(ImageCache& images) {
        const std::vector<bool> used = find_sites();
        name_sites(sites_, *tally_, *query_, images, *profile_);
        const std::vector<Path> callers = add_callers(used);
        const bool some_included = std::ranges::any_of(profile_->frames, [&](const Frame& frame) {
            return profile_->functions[profile_->places[frame.function].function].included;
        });
        reserve_large(entries_, tally_->stacks.size());
        reserve_large(profile_->stacks, tally_->stacks.size());
        ImageId image{};
        std::exchange(tally_->stacks, {}).for_each([&](const StackTallyKey& key, const Count& count) {
            if (std::exchange(image, key.image) != key.image && stack_sums_.size() >= min_sums_to_flush) {
                flush_sums();
            }
            const NamedSite& site = named({key.offset, key.image});
            if (is_excluded(site)) {
                return;
            }
            const Path path = path_of(key, site, callers);
            if (path.included || (some_included && uses_arcs(key))) {
                add_stack(key, count, site, path);
            }
        });
        flush_sums();
        profile_->slots = tally_->timeline.slots();
        add_arcs();
        add_wakers_and_spans(callers);
        warn_of_missing_stacks();
        warn_of_cut_stacks(cpu_stacks_, "the", profile_->session);
        warn_of_cut_stacks(wait_stacks_, "the waits'", profile_->session);
        return std::move(entries_);
    }

private:
    /// A stack from its root to some frame.
    struct Path {
        CallId innermost{};
        ImageId outermost_image{};
        StackId cut_mark{};
        bool included = false;  ///< It holds a function that the query includes.
    };

    /// Pairs of caller and callee give a call graph, but no stacks, and not the samples beneath a function.
    [[nodiscard]] bool uses_arcs(const StackTallyKey& key) const {
        return query_->has_only_real_frames() && profile_->session.recordings[key.recording].has_arcs;
    }

    [[nodiscard]] bool lacks_stack(const StackTallyKey& key) const {
        return key.callers == StackId::none && !uses_arcs(key) &&
               !has_stacks(profile_->session.recordings[key.recording]);
    }

    /// Next to real stacks, a single frame would look like a complete stack.
    [[nodiscard]] bool needs_mark(const StackTallyKey& key) const {
        return some_have_stacks_ && lacks_stack(key);
    }

    Path path_of(const StackTallyKey& key, const NamedSite& site, const std::vector<Path>& callers) {
        const Path& stored = callers[number_of(key.callers)];
        if (key.cause != CauseId::none && find_asker(stored, site) != CallId::none) {
            return stored;
        }
        return extend(needs_mark(key) ? extend({}, truncation) : stored, key.image, site.innermost);
    }

    /// Where in a wait's stack its site is.
    [[nodiscard]] CallId find_asker(const Path& path, const NamedSite& site) const {
        CallId call = path.innermost;
        while (call != CallId::none && profile_->calls[call].frame != site.innermost) {
            call = profile_->calls[call].caller;
        }
        return call;
    }

    WaitEntry wait_entry(const StackTallyKey& key, const Count& count, const NamedSite& site,
                         const Path& path) {
        return {tally_->owners[key.owner].task,
                text_of(comms_, key.context, &Context::comm),
                {find_asker(path, site), path.innermost},
                key.cause,
                count.weight,
                tally_->owners[key.owner].host,
                key.callers};
    }

    void add_stack(const StackTallyKey& key, const Count& count, const NamedSite& site, const Path& path) {
        const bool is_wait = key.cause != CauseId::none;
        StackCounts& selected = is_wait ? wait_stacks_ : cpu_stacks_;
        selected.all += count.samples;
        if (path.cut_mark != StackId::none) {
            selected.cut[profile_->session.stacks[path.cut_mark].cut_reason] += count.samples;
        }
        entry_sums_[{key.owner, site.place, key.event}] += count;
        const CallId innermost = is_wait && !wanted_.whole_waits ? find_asker(path, site) : path.innermost;
        const TextId comm = text_of(comms_, key.context, &Context::comm);
        stack_sums_[{owner_of(key, path), comm, innermost, key.event, key.slot}] += count;
        if (is_wait && wanted_.causes) {
            profile_->waits.entries.push_back(wait_entry(key, count, site, path));
        }
    }

    void add_wakers_and_spans(const std::vector<Path>& callers) {
        WaitProfile& waits = profile_->waits;
        const auto call_of = [&](StackId stack) { return callers[number_of(stack)].innermost; };
        for (const auto& [key, count] : tally_->late_wakes) {
            const NamedSite& site = named({key.offset, key.image});
            waits.late_wakes.push_back(wait_entry(key, count, site, path_of(key, site, callers)));
        }
        for (const WaitCause& cause : profile_->session.causes.with_none()) {
            waits.wakers.push_back({call_of(cause.site), call_of(cause.stack)});
        }
        for (const auto& [span, stack] : std::exchange(tally_->spans, {})) {
            waits.spans.emplace_back(span).asker = call_of(stack);
        }
    }

    /// The next image's samples have other keys, so the hash maps can stay small.
    void flush_sums() {
        for (const auto& [key, count] : entry_sums_) {
            entries_.push_back({key, count});
        }
        for (const auto& [key, count] : stack_sums_) {
            profile_->stacks.push_back({key, count});
        }
        entry_sums_.clear();
        stack_sums_.clear();
    }

    TextId text_of(std::vector<TextId>& known, ContextId context, std::string Context::* field) {
        TextId& text = known[number_of(context)];
        return text = text != TextId::none ? text
                                           : profile_->texts.add(profile_->session.contexts[context].*field);
    }

    void note(const Site& site) { named(site); }

    const NamedSite& named(const Site& site) { return sites_.by_image[number_of(site.image)][site]; }

    /// Returns which of the session's stack frames the tally uses.
    std::vector<bool> find_sites() {
        const auto& stored = profile_->session.stacks;
        std::vector<bool> used(stored.id_limit());
        const auto use = [&](StackId id) {
            for (; id != StackId::none && !used[number_of(id)]; id = stored[id].caller) {
                used[number_of(id)] = true;
                note(site_of(stored[id]));
            }
        };
        tally_->stacks.for_each([&](const StackTallyKey& key, const Count& count) {
            note({key.offset, key.image});
            samples_without_stacks_ += lacks_stack(key) ? count.samples : 0;
            if (needs_mark(key)) {
                note(truncation);
            }
            use(key.callers);
        });
        for (const auto& [key, count] : tally_->late_wakes) {
            note({key.offset, key.image});
            use(key.callers);
        }
        std::ranges::for_each(std::views::values(tally_->spans), use);
        if (wanted_.causes || wanted_.spans) {
            for (const WaitCause& cause : profile_->session.causes) {
                use(cause.stack);
                use(cause.site);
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

    /// An arc's end must have the same owner as its function's samples, which may be filed under the image
    /// itself.
    EntryKey arc_end(const StackTallyKey& key, const Site& site) {
        const Separation& recorded = profile_->session.recordings[key.recording].separation;
        const bool is_kernel = profile_->session.images[site.image].kind == ImageKind::kernel;
        Owner owner = tally_->owners[owner_of(key, {})];
        if (!query_->merge.applications && !(is_kernel ? recorded.kernel : recorded.library)) {
            owner.application = profile_->image_paths[site.image];
        }
        return {owners_(owner), profile_->frames[frames_from(named(site).innermost).back()].function,
                key.event};
    }

    /// By StackId.
    std::vector<Path> add_callers(const std::vector<bool>& used) {
        std::vector<Path> paths(used.size());
        for (std::uint32_t id = 1; id < used.size(); ++id) {
            if (used[id]) {
                const StackFrame& frame = profile_->session.stacks[StackId{id}];
                paths[id] = extend(paths[number_of(frame.caller)], site_of(frame));
                paths[id].cut_mark = frame.cut_reason.empty() ? paths[id].cut_mark : StackId{id};
            }
        }
        return paths;
    }

    Path extend(const Path& path, const Site& site) {
        return extend(path, site.image, named(site).innermost);
    }

    Path extend(Path path, ImageId image, FrameId innermost) {
        if (path.outermost_image == ImageId::none) {
            path.outermost_image = image;
        }
        for (const FrameId frame : std::views::reverse(frames_from(innermost))) {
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

    /// From an inlined frame out to the real function. The result is valid until the next call.
    const std::vector<FrameId>& frames_from(FrameId frame) {
        for (frames_.clear(); frame != FrameId::none; frame = sites_.hosts[frame]) {
            frames_.push_back(frame);
        }
        return frames_;
    }

    [[nodiscard]] const Function& function_of(FrameId frame) const {
        return profile_->functions[profile_->places[profile_->frames[frame].function].function];
    }

    [[nodiscard]] bool is_excluded(const NamedSite& site) {
        return !query_->excluded_symbols.empty() &&
               std::ranges::any_of(frames_from(site.innermost),
                                   [&](FrameId frame) { return function_of(frame).excluded; });
    }

    /// Uses the program, since a row's application can depend on the sampled image, and that would split
    /// callers.
    OwnerId owner_of(const StackTallyKey& key, const Path& path) {
        Owner owner = tally_->owners[key.owner];
        if (!query_->merge.applications) {
            const TextId program = text_of(programs_, key.context, &Context::executable);
            owner.application =
                program == TextId::none ? profile_->image_paths[path.outermost_image] : program;
        }
        return owners_(owner);
    }

    void warn_of_missing_stacks() {
        if (samples_without_stacks_ == 0 || (wanted_.spans && !wanted_.timeline)) {
            return;
        }
        for (const StoredRecording& recording : profile_->session.recordings) {
            if (!some_have_stacks_ && !recording.limits.why_no_stacks.empty()) {
                profile_->session.warn({"no-stacks", std::string(recording.limits.why_no_stacks)});
                return;
            }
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
    StackQuery wanted_ = query_->stacks.value_or(StackQuery{});
    bool some_have_stacks_;
    std::uint64_t samples_without_stacks_ = 0;
    StackCounts cpu_stacks_;
    StackCounts wait_stacks_;  ///< Apart, since a few sleepers would outnumber all CPU samples.
    OwnerIndex owners_{tally_->owners};
    std::vector<TextId> comms_;  ///< This and the next: by context, once they are needed.
    std::vector<TextId> programs_;
    Sites sites_;
    std::vector<FrameId> frames_;
    OrderedMap<EntryKey, Count> entry_sums_;
    OrderedMap<StackKey, Count> stack_sums_;
    std::vector<Entry> entries_;
    HashMap<Call, CallId> calls_;
};

}  // namespace

std::vector<Entry> place_stacks(Tally& tally, const Query& query, ImageCache& images, Profile& profile) {
    return StackPlacer(tally, query, profile).place(images);
}

}  // namespace op

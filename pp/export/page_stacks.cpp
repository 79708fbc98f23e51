#include "pp/export/page_stacks.h"

#include "pp/export/page_programs.h"
#include "pp/profile/ordered_map.h"
#include "pp/rows/intern.h"
#include "pp/text/text_parts.h"

#include <algorithm>
#include <ranges>
#include <set>
#include <tuple>

namespace op {
namespace {

class PageStackBuilder {
public:
    PageStackBuilder(const Profile& profile, const Grouping& grouping)
        : profile_(&profile),
          grouping_(grouping),
          programs_(profile),
          has_stacks_(has_stacks(profile.session)),
          functions_(profile.places.id_limit()) {}

    PageStacks build() {
        OrderedMap<PageStackKey, Count> sums;
        for (const StackEntry& stack : profile_->stacks) {
            const CallId innermost = beneath(heading_of(stack), stack.innermost);
            sums[{innermost, profile_->owners[stack.owner].task, stack.slot, stack.column}] += stack.count;
        }
        page_.stacks.assign(sums.begin(), sums.end());
        return std::move(page_);
    }

private:
    CallId heading_of(const StackEntry& stack) {
        CallId& heading = headings_[{stack.owner, stack.comm}];
        if (heading == CallId::none) {
            std::vector<std::string> names = stack_heading(*profile_, grouping_, stack.owner, stack.comm);
            const TaskId process = process_of_owner(profile_->session, profile_->owners[stack.owner]);
            const ProgramName program = grouping_.process ? programs_.last_of(process) : programs_.of(stack);
            const PageFunction task{
                .name = grouping_.process || program.name.empty() ? names.back() : std::string(program.name),
                .role = PageRole::program,
                .program = std::string(program.file)};
            names.pop_back();
            for (const std::string& name : names) {
                heading = add_heading(heading, {name});
            }
            heading = add_heading(heading, task);
        }
        return heading;
    }

    CallId add_heading(CallId parent, const PageFunction& heading) {
        FunctionId& function = heading_names_[{heading.name, heading.role, heading.program}];
        if (function == FunctionId::none) {
            function = page_.functions.add(heading);
        }
        return add_call(parent, {function});
    }

    /// Copies one of the profile's calls, and those of its callers that are not yet there.
    CallId beneath(CallId heading, CallId original) {
        std::vector<CallId> missing;
        for (; original != CallId::none && copies_[{heading, original}] == CallId::none;
             original = profile_->calls[original].caller) {
            missing.push_back(original);
        }
        CallId copy = original == CallId::none ? heading : copies_[{heading, original}];
        for (const CallId id : std::views::reverse(missing)) {
            const Frame& frame = profile_->frames[profile_->calls[id].frame];
            if (copy == heading && !has_stacks_) {
                const Image& image = profile_->session.images[profile_->places[frame.function].image];
                copy = add_heading(copy, {path_label(image.path, false), image.id});
            }
            copy = copies_[{heading, id}] = add_call(copy, {function_at(frame.function), frame.line});
        }
        return copy;
    }

    FunctionId function_at(PlaceId id) {
        FunctionId& known = functions_[number_of(id)];
        if (known == FunctionId::none) {
            const Place& place = profile_->places[id];
            const Function& function = profile_->functions[place.function];
            const PageRole code = function.inlined ? PageRole::inlined : PageRole::code;
            known = page_.functions.add({std::string(symbol_name(*profile_, place)), place.image,
                                         function.entry, function.is_mark ? PageRole::mark : code});
        }
        return known;
    }

    CallId add_call(CallId caller, const PageFrame& frame) {
        FrameId& frame_id = frames_[frame];
        if (frame_id == FrameId::none) {
            frame_id = page_.frames.add(frame);
        }
        CallId& call = calls_[{caller, frame_id}];
        if (call == CallId::none) {
            call = page_.calls.add({caller, frame_id});
        }
        return call;
    }

    const Profile* profile_;
    Grouping grouping_;
    ProgramNames programs_;
    bool has_stacks_;
    PageStacks page_;
    std::vector<FunctionId> functions_;  ///< By the profile's place.
    std::map<std::tuple<std::string, PageRole, std::string>, FunctionId> heading_names_;
    HashMap<KeyPair<OwnerId, TextId>, CallId> headings_;  ///< By owner and comm.
    HashMap<KeyPair<CallId>, CallId> copies_;             ///< By heading and the profile's call.
    HashMap<PageFrame, FrameId> frames_;
    HashMap<Call, CallId> calls_;
};

}  // namespace

std::vector<std::string_view> code_kinds_of(const Session& session) {
    std::set<std::string_view> programs;
    for (const Context& context : session.contexts) {
        programs.insert(context.executable);
    }
    std::vector<std::string_view> kinds;
    for (const Image& image : session.images.with_none()) {
        if (image.kind == ImageKind::file || image.kind == ImageKind::vdso) {
            kinds.emplace_back(programs.contains(image.path) ? "program" : "library");
        } else if (image.kind == ImageKind::kernel) {
            kinds.emplace_back("kernel");
        } else {
            kinds.emplace_back(image.kind == ImageKind::unknown ? "unknown" : "generated");
        }
    }
    return kinds;
}

PageStacks page_stacks_of(const Profile& profile, const Grouping& grouping) {
    return PageStackBuilder(profile, grouping).build();
}

}  // namespace op

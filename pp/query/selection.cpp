#include "pp/query/selection.h"

#include "libop/base/error.h"
#include "libop/base/text.h"
#include "libop/base/tool.h"
#include "pp/query/path_pattern.h"

#include <fmt/core.h>

#include <algorithm>

namespace op {
namespace {

std::vector<bool> match_events(const Specification& specification, const std::vector<EventInfo>& events) {
    std::vector<bool> kept;
    std::vector<std::string> recorded;
    for (const EventInfo& event : events) {
        const auto is_it = [&](const std::string& name) { return to_lower(name) == to_lower(event.name); };
        kept.push_back((specification.events.empty() || std::ranges::any_of(specification.events, is_it)) &&
                       allows(specification.counts, event.count) &&
                       allows(specification.unit_masks, event.unit_mask));
        recorded.push_back(
            fmt::format("event:{} count:{} unit-mask:{}", event.name, event.count, event.unit_mask));
    }
    if (!kept.empty() && std::ranges::count(kept, true) == 0) {
        throw Error(fmt::format("no recorded event matches '{}'", specification.text),
                    fmt::format("The session has: {}.", join(recorded, "; ")));
    }
    return kept;
}

}  // namespace

Selection::Selection(const Query& query, const Separation& separation, const Session& session,
                     TextTable& paths)
    : query_(&query),
      tasks_(query.specification, session),
      events_(match_events(query.specification, session.events)) {
    if (query.one_event && std::ranges::count(events_, true) > 1) {
        const auto first = static_cast<std::size_t>(
            std::ranges::distance(events_.begin(), std::ranges::find(events_, true)));
        events_.assign(events_.size(), false);
        events_[first] = true;
        notice(fmt::format("showing {}; choose another event with event:NAME", session.events[first].name));
    }
    const Specification& specification = query.specification;
    const auto context_facts = [&](const Context& context) {
        return ContextFacts{tasks_.keeps(context), paths.add(context.executable)};
    };
    contexts_[ContextId::none] = context_facts(session.contexts[ContextId::none]);
    for (const Context& context : session.contexts) {
        contexts_.add(context_facts(context));
    }
    const auto image_facts = [&](const Image& image) {
        return ImageFacts{paths.add(image.path),
                          image.kind == ImageKind::kernel ? separation.kernel : separation.library};
    };
    images_[ImageId::none] = image_facts(session.images[ImageId::none]);
    for (const Image& image : session.images) {
        images_.add(image_facts(image));
    }
    named_ = match_paths(specification.names, paths, true);
    named_as_application_ = match_paths(specification.applications, paths, true);
    named_as_image_ = match_paths(specification.images, paths, true);
    excluded_ = match_paths(specification.excluded_names, paths, false);
}

std::vector<bool> Selection::match_paths(const std::vector<std::string>& words, const TextTable& paths,
                                         bool otherwise) {
    std::vector<bool> matched(paths.id_limit(), words.empty() && otherwise);
    for (const std::string& word : words) {
        const PathPattern pattern(word);
        const auto mark = [&](auto test) {
            bool found = false;
            for (std::uint32_t id = 1; id < matched.size(); ++id) {
                if ((pattern.*test)(paths[TextId{id}])) {
                    matched[id] = found = true;
                }
            }
            return found;
        };
        if (!mark(&PathPattern::matches) && !mark(&PathPattern::matches_base_name)) {
            unmatched_names_.push_back(word);
        }
    }
    return matched;
}

bool Selection::keeps_cpu(std::uint32_t cpu) const {
    return allows(query_->specification.cpus, cpu);
}

bool Selection::keeps_paths(TextId application, TextId image) const {
    const std::uint32_t outer = number_of(application);
    const std::uint32_t inner = number_of(image);
    return (named_[outer] || named_[inner]) && named_as_application_[outer] && named_as_image_[inner] &&
           !excluded_[outer] && !excluded_[inner] && (!query_->exclude_dependent || outer == inner);
}

Selection::Filing Selection::file(ContextId context, ImageId image) const {
    const auto [kept, executable] = contexts_[context];
    const auto [path, under_program] = images_[image];
    if (!kept) {
        return {};
    }
    const TextId program = executable == TextId::none ? path : executable;
    const TextId application = under_program ? program : path;
    if (keeps_paths(application, path)) {
        return {Verdict::kept,
                application == path || query_->merge.applications ? TextId::none : application};
    }
    return {keeps_paths(program, path) ? Verdict::filed_elsewhere : Verdict::dropped};
}

}  // namespace op

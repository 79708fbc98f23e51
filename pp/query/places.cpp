#include "pp/query/places.h"

#include "libop/base/progress.h"
#include "libop/base/text.h"
#include "libop/symbols/short_types.h"
#include "pp/query/image_queue.h"
#include "pp/query/symbol_pattern.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <ranges>
#include <set>

namespace op {
namespace {

/// --include-symbols and --exclude-symbols.
class SymbolFilter {
public:
    explicit SymbolFilter(const Query& query)
        : included_(query.included_symbols.begin(), query.included_symbols.end()),
          excluded_(query.excluded_symbols.begin(), query.excluded_symbols.end()) {}

    void judge(const std::string& mangled, const Image& image, Function& function) {
        if (included_.empty() && excluded_.empty()) {
            return;
        }
        const std::array names{mangled, function.name, demangle(mangled, Demangle::normal)};
        const auto is_in = [&](const std::vector<SymbolPattern>& patterns) {
            bool found = false;
            for (const SymbolPattern& pattern : patterns) {
                if (mangled.empty() ? pattern.matches_nameless(image.path) : pattern.matches(names)) {
                    matched_.insert(pattern.word());
                    found = true;
                }
            }
            return found;
        };
        if (!mangled.empty()) {
            seen_.push_back(function.name);
        }
        function.included = included_.empty() || is_in(included_);
        function.excluded = is_in(excluded_);
    }

    /// Of each name that was given and never met.
    void warn(Session& session) const {
        for (const auto* patterns : {&included_, &excluded_}) {
            for (const SymbolPattern& pattern : *patterns) {
                if (!matched_.contains(pattern.word())) {
                    session.warn(unmatched(pattern.word()));
                }
            }
        }
    }

private:
    [[nodiscard]] Warning unmatched(const std::string& name) const {
        const std::optional<std::string> nearest = nearest_word(name, seen_);
        return {"unmatched-filter",
                fmt::format("no sampled function is named '{}'{}", name,
                            nearest ? fmt::format("; the nearest is '{}'", *nearest) : "")};
    }

    std::vector<SymbolPattern> included_;
    std::vector<SymbolPattern> excluded_;
    std::set<std::string> matched_;
    std::vector<std::string> seen_;
};

/// Whether all code of this name is one function. Elsewhere two static functions can share a name.
bool comes_in_pieces(const Image& image, std::string_view name) {
    return image.kind == ImageKind::vdso || (image.kind == ImageKind::file && name.ends_with("@plt"));
}

std::optional<Warning> check_generated_names(const Image& image, const ImageTally& counts) {
    if (image.generated.empty() || image.content) {
        return std::nullopt;
    }
    std::uint64_t all = 0;
    std::uint64_t nameless = 0;
    for (const auto& [key, count] : counts) {
        all += count.samples;
        nameless += image.generated.function_at(key.offset) == nullptr ? count.samples : 0;
    }
    if (nameless * 20 < all) {
        return std::nullopt;
    }
    return Warning{
        "no-names",
        fmt::format("{} of the {} samples in {} have no name: the runtime gave none, the code came from "
                    "a parent process, or two functions had the address at about that time",
                    nameless, all, image.path)};
}

/// Null if the query goes no deeper than images.
std::unique_ptr<ImageNames> open_names(const Image& image, std::vector<FileOffset> offsets,
                                       const Query& query) {
    if (query.depth == Depth::images) {
        return nullptr;
    }
    std::ranges::sort(offsets);
    offsets.erase(std::ranges::unique(offsets).begin(), offsets.end());
    const DebugNeeds needs{.lines = query.lines,
                           .inlines = query.inlines || query.stacks == Stacks::with_inlined_frames};
    return std::make_unique<ImageNames>(image, query.inlined_at, offsets, needs);
}

std::vector<FileOffset> offsets_in(const ImageTally& counts) {
    std::vector<FileOffset> offsets;
    offsets.reserve(counts.size());
    for (const auto& [key, count] : counts) {
        offsets.push_back(key.offset);
    }
    return offsets;
}

/// The places in one image. None stands for code that the filter drops.
class ImagePlaces {
public:
    ImagePlaces(ImageId image, std::unique_ptr<ImageNames> names, const Query& query, SymbolFilter& filter,
                Profile& profile)
        : image_(image), query_(&query), filter_(&filter), profile_(&profile), names_(std::move(names)) {}

    PlaceId at(FileOffset offset) {
        std::optional<PlaceId>& place = by_offset_[offset];
        if (!place) {
            place = names_ ? locate(offset) : profile_->places.add({image_});
        }
        return *place;
    }

    void note_checksum(TextId file) {
        if (file != TextId::none && !profile_->source_checksums.contains({image_, file})) {
            profile_->source_checksums[{image_, file}] =
                names_->elf()->source_checksum(profile_->texts[file]).value_or("");
        }
    }

    NamedSite name(const Site& site) {
        if (site.kind == Site::Kind::code) {
            return {at(site.offset), frames_at(site.offset)};
        }
        const std::string label = site.kind == Site::Kind::truncation ? "[truncated]" : "<signal frame>";
        const PlaceId mark = add_function(label, {.is_mark = true});
        return {mark, {profile_->frames.add({mark})}};
    }

    void warn_of_damage() const {
        if (const std::optional<Warning> damage = names_ ? names_->damage() : std::nullopt) {
            profile_->session.warn(*damage);
        }
    }

    [[nodiscard]] std::optional<Warning> warning(const ImageTally& counts) const {
        if (!names_) {
            return std::nullopt;
        }
        return names_->warning() ? names_->warning()
                                 : check_generated_names(profile_->session.images[image_], counts);
    }

private:
    std::vector<FrameId> frames_at(FileOffset offset) {
        const ImageNames::Code code = names_->code_at(offset);
        const std::vector<InlinedCall> calls =
            query_->stacks == Stacks::with_inlined_frames ? inlines_at(offset) : std::vector<InlinedCall>{};
        std::vector<FrameId> frames;
        PlaceId function = function_of(code);
        for (const InlinedCall& call : std::views::reverse(calls)) {
            frames.push_back(profile_->frames.add({function, code.address, line_of(call.call_site)}));
            function = inlined_function(call, code.address);
        }
        const Line line = query_->lines ? names_->line_at(offset, profile_->texts) : Line{};
        frames.push_back(profile_->frames.add({function, code.address, line}));
        return frames;
    }

    Line line_of(const SourceLine& source) {
        return query_->lines && source.line != 0 ? Line{profile_->texts.add(source.file), source.line}
                                                 : Line{};
    }

    PlaceId locate(FileOffset offset) {
        const ImageNames::Code code = names_->code_at(offset);
        const std::vector<InlinedCall> calls =
            query_->inlines ? inlines_at(offset) : std::vector<InlinedCall>{};
        const PlaceId whole =
            calls.empty() ? function_of(code) : inlined_function(calls.front(), code.address);
        if (whole == PlaceId::none || query_->depth == Depth::functions) {
            return whole;
        }
        return profile_->places.add({image_, profile_->places[whole].function, code.address,
                                     query_->lines ? names_->line_at(offset, profile_->texts) : Line{}});
    }

    /// Innermost first.
    std::vector<InlinedCall> inlines_at(FileOffset offset) {
        const std::optional<ElfAddress> address = names_->address_of(offset);
        return address ? names_->elf()->inlines_at(*address) : std::vector<InlinedCall>{};
    }

    PlaceId function_of(const ImageNames::Code& code) {
        std::optional<PlaceId>& whole = by_function_[reinterpret_cast<std::uintptr_t>(code.function)];
        if (whole) {
            return *whole;
        }
        Function function{.address = start_of(code)};
        if (code.function == nullptr) {
            return whole.emplace(add_function("", function));
        }
        if (query_->lines) {
            function.entry = names_->entry_line(*code.function, profile_->texts);
        }
        const std::string& name = code.function->name;
        return whole.emplace(comes_in_pieces(profile_->session.images[image_], name)
                                 ? add_piece(by_name_[name], name, function)
                                 : add_function(name, function));
    }

    PlaceId inlined_function(const InlinedCall& call, std::uint64_t address) {
        const SourceLine& source = call.declaration;
        const Function function{.address = address, .entry = line_of(source), .inlined = true};
        // Units can reach one header by different paths.
        return add_piece(inlined_[{call.name, std::string(base_name(source.file)), source.line}], call.name,
                         function);
    }

    PlaceId add_piece(std::optional<PlaceId>& whole, const std::string& mangled, const Function& piece) {
        if (!whole) {
            return whole.emplace(add_function(mangled, piece));
        }
        if (*whole != PlaceId::none) {
            Place& place = profile_->places[*whole];
            place.address = std::min(place.address, piece.address);
            profile_->functions[place.function].address = place.address;
        }
        return *whole;
    }

    PlaceId add_function(const std::string& mangled, Function function) {
        function.name = demangle(mangled, query_->demangling);
        if (function.inlined && function.name == mangled && query_->demangling == Demangle::smart) {
            function.name =
                shorten_standard_types(mangled);  // It has no linkage name, and is as the compiler spelt it.
        }
        filter_->judge(mangled, profile_->session.images[image_], function);
        if (!function.passes_filters() && query_->stacks == Stacks::none) {
            return PlaceId::none;
        }
        const FunctionId id = profile_->functions.add(function);
        return profile_->places.add({image_, id, function.address, function.entry});
    }

    [[nodiscard]] std::uint64_t start_of(const ImageNames::Code& code) const {
        return names_->base() + (code.function != nullptr ? code.function->start.value : 0);
    }

    ImageId image_;
    const Query* query_;
    SymbolFilter* filter_;
    Profile* profile_;
    std::unique_ptr<ImageNames> names_;  ///< Null if the query goes no deeper than images.
    FlatMap<FileOffset, std::optional<PlaceId>> by_offset_;
    /// By the symbol itself, as generated code has had several functions at one address.
    FlatMap<std::uintptr_t, std::optional<PlaceId>> by_function_;
    std::map<std::string, std::optional<PlaceId>> by_name_;  // For functions that come in pieces.
    /// By name, and the file and line of the definition.
    std::map<std::tuple<std::string, std::string, unsigned>, std::optional<PlaceId>> inlined_;
};

}  // namespace

std::vector<Entry> place_samples(Tally& tally, const Query& query, Profile& profile) {
    SymbolFilter filter(query);
    std::vector<Entry> entries;
    std::vector<Warning> unreported;  // About images that the filter leaves out altogether.
    std::size_t all_offsets = 0;
    std::vector<ImageQueue::Opener> openers;
    for (std::uint32_t image = 0; image < tally.images.size(); ++image) {
        all_offsets += tally.images[image].size();
        if (tally.images[image].size() != 0) {
            openers.emplace_back([&, image] {
                return open_names(profile.session.images[ImageId{image}], offsets_in(tally.images[image]),
                                  query);
            });
        }
    }
    Progress progress("naming images", all_offsets);
    ImageQueue opened(std::move(openers));
    for (std::uint32_t image = 0; image < tally.images.size(); ++image) {
        if (tally.images[image].size() == 0) {
            continue;
        }
        ImagePlaces places(ImageId{image}, opened.take(), query, filter, profile);
        const ImageTally counts = std::exchange(tally.images[image], {});
        FlatMap<EntryKey, Count> sums;
        for (const auto& [key, count] : counts) {
            progress.advance();
            if (const PlaceId place = places.at(key.offset); place != PlaceId::none) {
                sums[{key.owner, place, key.event}] += count;
            }
        }
        for (const auto& [key, count] : sums) {
            entries.push_back({key, count});
            places.note_checksum(profile.places[key.place].line.file);
        }
        places.warn_of_damage();
        const std::optional<Warning> warning = places.warning(counts);
        if (warning && sums.size() > 0) {
            profile.session.warn(*warning);
        } else if (warning) {
            unreported.push_back(*warning);
        }
    }
    if (entries.empty()) {  // The functions that were asked for may be among those without names.
        std::ranges::for_each(unreported, [&](const Warning& warning) { profile.session.warn(warning); });
    }
    filter.warn(profile.session);
    return entries;
}

std::vector<NamedSite> name_sites(const std::vector<Site>& sites, const Tally& tally, const Query& query,
                                  Profile& profile) {
    std::map<ImageId, std::vector<std::size_t>> by_image;
    std::map<ImageId, std::vector<FileOffset>> code;
    for (std::size_t i = 0; i < sites.size(); ++i) {
        by_image[sites[i].image].push_back(i);
        std::vector<FileOffset>& offsets = code[sites[i].image];
        if (sites[i].kind == Site::Kind::code) {
            offsets.push_back(sites[i].offset);
        }
    }
    std::vector<ImageQueue::Opener> openers;
    openers.reserve(code.size());
    for (auto& image : code) {
        openers.emplace_back(
            [&] { return open_names(profile.session.images[image.first], std::move(image.second), query); });
    }
    SymbolFilter filter(query);
    std::vector<NamedSite> named(sites.size());
    Progress progress("naming images", sites.size());
    ImageQueue opened(std::move(openers));
    for (const auto& [image, positions] : by_image) {
        ImagePlaces places(image, opened.take(), query, filter, profile);
        for (const std::size_t i : positions) {
            named[i] = places.name(sites[i]);
            progress.advance();
            for (const FrameId frame : named[i].frames) {
                places.note_checksum(profile.frames[frame].line.file);
            }
        }
        places.warn_of_damage();
        if (const std::optional<Warning> warning = places.warning(tally.images[number_of(image)])) {
            profile.session.warn(*warning);
        }
    }
    filter.warn(profile.session);
    return named;
}

}  // namespace op

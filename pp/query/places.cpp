#include "pp/query/places.h"

#include "libop/base/parallel.h"
#include "libop/base/progress.h"
#include "libop/base/text.h"
#include "libop/elf/debuginfod.h"
#include "libop/symbols/short_types.h"
#include "pp/profile/heap.h"
#include "pp/query/image_names.h"
#include "pp/select/symbol_pattern.h"

#include <fmt/format.h>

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

    /// `mangled_aliases` are in the order of the function's own.
    void judge(const std::string& mangled, std::span<const std::string> mangled_aliases, const Image& image,
               Function& function) {
        if (included_.empty() && excluded_.empty()) {
            return;
        }
        function.included = judge_name(mangled, function.name, image, function.excluded);
        auto first_unasked = function.aliases.begin();
        for (std::size_t i = 0; i < mangled_aliases.size(); ++i) {
            if (judge_name(mangled_aliases[i], function.aliases[i], image, function.excluded)) {
                function.included = true;
                // A row has room for only the first few.
                std::swap(*first_unasked++, function.aliases[i]);
            }
        }
    }

    /// Takes over what another, of the same query, has met.
    void add(SymbolFilter other) {
        matched_.merge(other.matched_);
        std::ranges::move(other.seen_, std::back_inserter(seen_));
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
    /// Returns whether it is included, and sets `excluded` if it is that.
    bool judge_name(const std::string& mangled, const std::string& shown, const Image& image,
                    bool& excluded) {
        const std::array names{mangled, shown, demangle(mangled, Demangle::normal)};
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
            seen_.push_back(shown);
        }
        excluded |= is_in(excluded_);
        return included_.empty() || is_in(included_);
    }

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

DebugNeed debug_need_of(const Query& query) {
    if (query.lines || query.inlines) {
        return DebugNeed::all;
    }
    return query.stacks == Stacks::with_inlined_frames ? DebugNeed::known_inlines : DebugNeed::none;
}

void warn_of_servers(Session& session) {
    for (const std::string& problem : debuginfod_problems()) {
        session.warn({"debuginfod", problem});
    }
}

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
    counts.for_each([&](const TallyKey& key, const Count& count) {
        all += count.samples;
        nameless += image.generated.function_at(key.offset) == nullptr ? count.samples : 0;
    });
    if (nameless == 0 || nameless * 20 < all) {  // Code that is only a caller has no samples.
        return std::nullopt;
    }
    return Warning{
        "no-names",
        fmt::format("{} of the {} samples in {} have no name: the runtime gave none, the code came from "
                    "a parent process, or two functions had the address at about that time",
                    nameless, all, image.path)};
}

/// One image's part of a profile's tables, with ids of its own.
struct NamedImage {
    ImageId image{};
    SymbolFilter filter;
    TextTable texts;
    IdTable<FunctionId, Function> functions;
    IdTable<PlaceId, Place> places;
    IdTable<FrameId, Frame> frames;
    IdTable<FrameId, FrameId> hosts;
    std::map<TextId, std::string> source_checksums;
    std::optional<BinaryOrigin> origin;
    std::optional<Warning> damage;
    std::optional<Warning> warning;
    std::vector<Warning> debug_warnings;
};

/// What to add to the ids of an image's own, to have the profile's.
struct Renumbering {
    std::size_t functions = 0;
    std::size_t places = 0;
    std::size_t frames = 0;

    FunctionId operator()(FunctionId id) const { return shifted(id, functions); }
    PlaceId operator()(PlaceId id) const { return shifted(id, places); }
    FrameId operator()(FrameId id) const { return shifted(id, frames); }

    template <class Id>
    static Id shifted(Id id, std::size_t by) {
        return id == Id::none ? id : static_cast<Id>(number_of(id) + by);
    }
};

Renumbering move_to_profile(NamedImage& named, SymbolFilter& filter, Profile& profile) {
    const Renumbering renumber{profile.functions.id_limit() - 1, profile.places.id_limit() - 1,
                               profile.frames.id_limit() - 1};
    IdTable<TextId, TextId> texts;
    for (std::uint32_t id = 1; id < named.texts.id_limit(); ++id) {
        texts.add(profile.texts.add(named.texts[TextId{id}]));
    }
    for (std::uint32_t id = 1; id < named.functions.id_limit(); ++id) {
        Function& function = named.functions[FunctionId{id}];
        function.entry.file = texts[function.entry.file];
        profile.functions.add(std::move(function));
    }
    for (const auto& [image, function, address, line] : named.places) {
        profile.places.add({image, renumber(function), address, {texts[line.file], line.number}});
    }
    for (const auto& [function, address, line] : named.frames) {
        profile.frames.add({renumber(function), address, {texts[line.file], line.number}});
    }
    for (auto& [file, checksum] : named.source_checksums) {
        profile.source_checksums[{named.image, texts[file]}] = std::move(checksum);
    }
    if (named.origin) {
        profile.origins[named.image] = *named.origin;
    }
    filter.add(std::move(named.filter));
    if (named.damage) {
        profile.session.warn(*named.damage);
    }
    for (const Warning& warning : named.debug_warnings) {
        profile.session.warn(warning);
    }
    return renumber;
}

/// The places in one image. None stands for code that the filter drops.
class ImagePlaces {
public:
    /// `list_offsets` gives all that will be asked about, if that is of use.
    ImagePlaces(ImageId id, const Image& image, const Query& query,
                const std::function<void(std::vector<FileOffset>&)>& list_offsets)
        : image_(&image), query_(&query), named_{id, SymbolFilter(query)} {
        if (query.depth == Depth::images) {
            return;
        }
        std::vector<FileOffset> offsets;
        const bool may_fetch = has_debuginfod_servers() && has_file(image);
        if (image.kind == ImageKind::kernel || may_fetch) {
            list_offsets(offsets);
            std::ranges::sort(offsets);
        }
        names_ = std::make_unique<ImageNames>(image, query.inlined_at, offsets);
        if (may_fetch && may_show_any(offsets)) {
            names_->fetch_missing(offsets, debug_need_of(query));
        }
    }

    PlaceId at(FileOffset offset) {
        std::optional<PlaceId>& place = by_offset_[offset];
        if (!place) {
            place = names_ ? locate(offset) : named_.places.add({named_.image});
        }
        return *place;
    }

    NamedSite name(const Site& site) {
        if (site.kind == Site::Kind::code) {
            return {locate(site.offset), frames_at(site.offset)};
        }
        const std::string label = site.kind == Site::Kind::truncation ? "[truncated]" : "<signal frame>";
        const PlaceId mark = add_function(label, {.is_mark = true});
        return {mark, add_frame({}, {mark})};
    }

    NamedImage finish(const ImageTally& counts) {
        if (names_) {
            named_.damage = names_->damage();
            named_.warning = names_->warning() ? names_->warning() : check_generated_names(*image_, counts);
            named_.debug_warnings = names_->debug_warnings(debug_need_of(*query_), has_nameless_code_);
        }
        if (const ImageSymbols* elf = names_ && query_->lines ? names_->elf() : nullptr) {
            named_.origin = binary_origin(elf->image().fd(), elf->debug_fds());
        }
        return std::move(named_);
    }

    void note_checksum_at(PlaceId place) { note_checksum(named_.places[place].line.file); }

private:
    struct FrameKey {
        FrameId host{};
        PlaceId function{};
        TextId file{};
        std::uint32_t line = 0;

        friend bool operator==(const FrameKey&, const FrameKey&) = default;
    };

    /// False if the symbol filters are sure to drop them all.
    bool may_show_any(std::span<const FileOffset> offsets) {
        if (query_->stacks != Stacks::none || query_->inlines) {
            return true;
        }
        SymbolFilter filter(*query_);
        const Symbol* last = nullptr;
        return std::ranges::any_of(offsets, [&](FileOffset offset) {
            const Symbol* symbol = names_->code_at(offset).function;
            if (symbol == nullptr || names_->lacks_name_at(offset)) {
                return true;
            }
            return std::exchange(last, symbol) != symbol &&
                   describe(symbol->name, names_->aliases_of(*symbol), {}, filter).passes_filters();
        });
    }

    void note_checksum(TextId file) {
        if (file != TextId::none && !named_.source_checksums.contains(file)) {
            named_.source_checksums[file] = names_->elf()->source_checksum(named_.texts[file]).value_or("");
        }
    }

    /// Returns the innermost.
    FrameId frames_at(FileOffset offset) {
        const ImageNames::Code code = names_->code_at(offset);
        const std::vector<InlinedCall> calls =
            query_->stacks == Stacks::with_inlined_frames ? inlines_at(offset) : std::vector<InlinedCall>{};
        const std::uint64_t address = query_->frame_addresses ? code.address : 0;
        FrameId host{};
        PlaceId function = function_of(code, offset);
        for (const InlinedCall& call : std::views::reverse(calls)) {
            host = add_frame(host, {function, address, line_of(call.call_site)});
            function = inlined_function(call, code.address);
        }
        const Line line = query_->lines ? names_->line_at(offset, named_.texts) : Line{};
        return add_frame(host, {function, address, line});
    }

    FrameId add_frame(FrameId host, const Frame& frame) {
        const auto add = [&] {
            note_checksum(frame.line.file);
            named_.hosts.add(host);
            return named_.frames.add(frame);
        };
        if (query_->frame_addresses) {
            return add();
        }
        FrameId& id = frames_[{host, frame.function, frame.line.file, frame.line.number}];
        return id = id != FrameId::none ? id : add();
    }

    Line line_of(const SourceLine& source) {
        return query_->lines && source.line != 0 ? Line{named_.texts.add(source.file), source.line} : Line{};
    }

    PlaceId locate(FileOffset offset) {
        const ImageNames::Code code = names_->code_at(offset);
        const std::vector<InlinedCall> calls =
            query_->inlines ? inlines_at(offset) : std::vector<InlinedCall>{};
        const PlaceId whole =
            calls.empty() ? function_of(code, offset) : inlined_function(calls.front(), code.address);
        if (whole == PlaceId::none || query_->depth == Depth::functions) {
            return whole;
        }
        return named_.places.add({named_.image, named_.places[whole].function, code.address,
                                  query_->lines ? names_->line_at(offset, named_.texts) : Line{}});
    }

    /// Innermost first.
    std::vector<InlinedCall> inlines_at(FileOffset offset) {
        const std::optional<ElfAddress> address = names_->address_of(offset);
        return address ? names_->elf()->inlines_at(*address) : std::vector<InlinedCall>{};
    }

    PlaceId function_of(const ImageNames::Code& code, FileOffset offset) {
        std::optional<PlaceId>& whole = by_function_[reinterpret_cast<std::uintptr_t>(code.function)];
        if (whole) {
            return *whole;
        }
        has_nameless_code_ = has_nameless_code_ || names_->lacks_name_at(offset);
        Function function{.address = start_of(code)};
        if (code.function == nullptr) {
            return whole.emplace(add_function("", function));
        }
        if (query_->lines) {
            function.entry = names_->entry_line(*code.function, named_.texts);
        }
        const std::string& name = code.function->name;
        return whole.emplace(comes_in_pieces(*image_, name)
                                 ? add_piece(by_name_[name], name, function)
                                 : add_function(name, function, names_->aliases_of(*code.function)));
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
            Place& place = named_.places[*whole];
            place.address = std::min(place.address, piece.address);
            named_.functions[place.function].address = place.address;
        }
        return *whole;
    }

    /// Gives `function` its names, and the filter's verdict.
    Function describe(const std::string& mangled, std::span<const std::string> aliases, Function function,
                      SymbolFilter& filter) const {
        function.name = demangle(mangled, query_->demangling);
        if (function.inlined && function.name == mangled && query_->demangling == Demangle::smart) {
            function.name =
                shorten_standard_types(mangled);  // It has no linkage name, and is as the compiler spelt it.
        }
        for (const std::string& alias : aliases) {
            function.aliases.push_back(demangle(alias, query_->demangling));
        }
        filter.judge(mangled, aliases, *image_, function);
        if (!aliases.empty()) {
            function.shared_name = shared_name_of(function);
        }
        return function;
    }

    PlaceId add_function(const std::string& mangled, Function function,
                         std::span<const std::string> aliases = {}) {
        function = describe(mangled, aliases, std::move(function), named_.filter);
        if (!function.passes_filters() && query_->stacks == Stacks::none) {
            return PlaceId::none;
        }
        const FunctionId id = named_.functions.add(std::move(function));
        return named_.places.add(
            {named_.image, id, named_.functions[id].address, named_.functions[id].entry});
    }

    [[nodiscard]] std::uint64_t start_of(const ImageNames::Code& code) const {
        return names_->base() + (code.function != nullptr ? code.function->start.value : 0);
    }

    const Image* image_;
    const Query* query_;
    NamedImage named_;
    std::unique_ptr<ImageNames> names_;  ///< Null if the query goes no deeper than images.
    bool has_nameless_code_ = false;
    FlatMap<FileOffset, std::optional<PlaceId>> by_offset_;
    FlatMap<FrameKey, FrameId> frames_;
    /// By the symbol itself, as generated code has had several functions at one address.
    FlatMap<std::uintptr_t, std::optional<PlaceId>> by_function_;
    std::map<std::string, std::optional<PlaceId>> by_name_;  // For functions that come in pieces.
    /// By name, and the file and line of the definition.
    std::map<std::tuple<std::string, std::string, unsigned>, std::optional<PlaceId>> inlined_;
};

using EntrySums = FlatMap<EntryKey, Count>;

EntrySums sum_by_place(const ImageTally& counts, ImagePlaces& places) {
    EntrySums sums;
    std::vector<std::pair<EntryKey, Count>> placed;
    counts.for_each_batch([&](std::span<const ImageTally::Item> items) {
        placed.clear();
        for (const auto& [key, count] : items) {
            if (const PlaceId place = places.at(key.offset); place != PlaceId::none) {
                placed.emplace_back(EntryKey{key.owner, place, key.event}, count);
            }
        }
        sums.add_all(placed);
    });
    for (const auto& [key, count] : sums) {
        places.note_checksum_at(key.place);
    }
    return sums;
}

/// The images that have any items, and how many those are in all.
template <class Items>
std::pair<std::vector<ImageId>, std::size_t> survey(const std::vector<Items>& by_image) {
    std::vector<ImageId> images;
    std::size_t items = 0;
    for (std::uint32_t image = 0; image < by_image.size(); ++image) {
        if (by_image[image].size() != 0) {
            images.push_back(ImageId{image});
            items += by_image[image].size();
        }
    }
    return {images, items};
}

}  // namespace

std::string shared_name_of(const Function& function) {
    constexpr std::size_t max_listed = 3;
    const std::span listed = std::span(function.aliases).first(std::min(function.aliases.size(), max_listed));
    const std::size_t unlisted = function.aliases.size() - listed.size();
    return fmt::format("{} [shared with {}{}]", function.name, join(listed, ", "),
                       unlisted == 0 ? "" : fmt::format(" and {} more", unlisted));
}

std::vector<Entry> place_samples(Tally& tally, const Query& query, Profile& profile) {
    constexpr std::size_t offsets_worth_returning = 4'000'000;
    SymbolFilter filter(query);
    std::vector<Warning> unreported;  // About images that the filter leaves out altogether.
    std::vector<ImageId> images;
    std::size_t all_offsets = 0;
    std::tie(images, all_offsets) = survey(tally.images);
    std::vector<Entry> entries;
    reserve_large(entries, all_offsets);
    std::size_t freed_offsets = 0;
    Progress progress("naming images", all_offsets);
    run_in_order(images.size(), [&](std::size_t index) -> LastStep {
        const ImageId image = images[index];
        const ImageTally counts = std::exchange(tally.images[number_of(image)], {});
        ImagePlaces places(
            image, profile.session.images[image], query, [&](std::vector<FileOffset>& offsets) {
                counts.for_each([&](const TallyKey& key, const Count&) { offsets.push_back(key.offset); });
            });
        EntrySums sums = sum_by_place(counts, places);
        return [&, named = places.finish(counts), sums = std::move(sums), offsets = counts.size()]() mutable {
            const Renumbering renumber = move_to_profile(named, filter, profile);
            for (const auto& [key, count] : sums) {
                entries.push_back({{key.owner, renumber(key.place), key.column}, count});
            }
            if (named.warning && sums.size() > 0) {
                profile.session.warn(*named.warning);
            } else if (named.warning) {
                unreported.push_back(*named.warning);
            }
            progress.advance(offsets);
            if (freed_offsets += offsets; freed_offsets >= offsets_worth_returning) {
                freed_offsets = 0;
                return_freed_memory();
            }
        };
    });
    if (entries.empty()) {  // The functions that were asked for may be among those without names.
        std::ranges::for_each(unreported, [&](const Warning& warning) { profile.session.warn(warning); });
    }
    filter.warn(profile.session);
    warn_of_servers(profile.session);
    return entries;
}

void name_sites(Sites& sites, const Tally& tally, const Query& query, Profile& profile) {
    SymbolFilter filter(query);
    std::vector<ImageId> images;
    std::size_t all_sites = 0;
    std::tie(images, all_sites) = survey(sites.by_image);
    Progress progress("naming images", all_sites);
    run_in_order(images.size(), [&](std::size_t index) -> LastStep {
        const ImageId image = images[index];
        FlatMap<Site, NamedSite>& own = sites.by_image[number_of(image)];
        ImagePlaces places(image, profile.session.images[image], query,
                           [&](std::vector<FileOffset>& offsets) {
                               for (const auto& [site, name] : own) {
                                   if (site.kind == Site::Kind::code) {
                                       offsets.push_back(site.offset);
                                   }
                               }
                           });
        for (auto& [site, name] : own) {
            name = places.name(site);
        }
        return [&, named = places.finish(tally.images[number_of(image)])]() mutable {
            const Renumbering renumber = move_to_profile(named, filter, profile);
            for (auto& [site, name] : own) {
                name = {renumber(name.place), renumber(name.innermost)};
            }
            for (const FrameId host : named.hosts) {
                sites.hosts.add(renumber(host));
            }
            if (named.warning) {
                profile.session.warn(*named.warning);
            }
            progress.advance(own.size());
        };
    });
    filter.warn(profile.session);
    warn_of_servers(profile.session);
}

}  // namespace op

#include "pp/query/places.h"

#include "libop/base/text.h"
#include "libop/symbols/short_types.h"
#include "pp/query/image_names.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

namespace op {
namespace {

/// --include-symbols and --exclude-symbols, by mangled or demangled name.
class SymbolFilter {
public:
    explicit SymbolFilter(const Query& query)
        : query_(&query), unseen_(query.included_symbols.begin(), query.included_symbols.end()) {
        unseen_.insert(query.excluded_symbols.begin(), query.excluded_symbols.end());
    }

    bool keeps(const std::string& mangled, const std::string& shown) {
        const auto is_in = [&](const std::vector<std::string>& names) {
            return std::ranges::count(names, mangled) + std::ranges::count(names, shown) > 0;
        };
        unseen_.erase(mangled);
        unseen_.erase(shown);
        if (!query_->included_symbols.empty() && !shown.empty()) {
            seen_.push_back(shown);
        }
        return (query_->included_symbols.empty() || is_in(query_->included_symbols)) &&
               !is_in(query_->excluded_symbols);
    }

    /// A line for each name that was given and never met.
    [[nodiscard]] std::vector<std::string> complaints() const {
        std::vector<std::string> lines;
        for (const std::string& name : unseen_) {
            const std::optional<std::string> nearest = nearest_word(name, seen_);
            lines.push_back(fmt::format("no sampled function is named '{}'{}", name,
                                        nearest ? fmt::format("; the nearest is '{}'", *nearest) : ""));
        }
        return lines;
    }

private:
    const Query* query_;
    std::set<std::string> unseen_;
    std::vector<std::string> seen_;
};

/// Whether all code of this name is one function. Elsewhere two static functions can share a name.
bool comes_in_pieces(const Image& image, std::string_view name) {
    return image.kind == ImageKind::vdso || (image.kind == ImageKind::file && name.ends_with("@plt"));
}

/// The places in one image. None stands for code that the filter drops.
class ImagePlaces {
public:
    ImagePlaces(ImageId image, const Query& query, SymbolFilter& filter, Profile& profile)
        : image_(image), query_(&query), filter_(&filter), profile_(&profile) {
        if (query.depth != Depth::images) {
            names_ = std::make_unique<ImageNames>(profile.session.images[image], query.inlined_at);
        }
    }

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

    [[nodiscard]] std::optional<Warning> warning() const { return names_ ? names_->warning() : std::nullopt; }

private:
    PlaceId locate(FileOffset offset) {
        const ImageNames::Code code = names_->code_at(offset);
        const std::optional<InlinedCall> call = query_->inlines ? innermost_inline_at(offset) : std::nullopt;
        const PlaceId whole = call ? inlined_function(*call, code.address) : function_of(code);
        if (whole == PlaceId::none || query_->depth == Depth::functions) {
            return whole;
        }
        return profile_->places.add({image_, profile_->places[whole].function, code.address,
                                     query_->lines ? names_->line_at(offset, profile_->texts) : Line{}});
    }

    std::optional<InlinedCall> innermost_inline_at(FileOffset offset) {
        ImageSymbols* elf = names_->elf();
        const std::optional<ElfAddress> address = elf != nullptr ? elf->address_of(offset) : std::nullopt;
        std::vector<InlinedCall> calls = address ? elf->inlines_at(*address) : std::vector<InlinedCall>{};
        return calls.empty() ? std::nullopt : std::optional(std::move(calls.front()));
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
        Function function{.address = address, .inlined = true};
        if (query_->lines && source.line != 0) {
            function.entry = {profile_->texts.add(source.file), source.line};
        }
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
        if (!filter_->keeps(mangled, function.name)) {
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

}  // namespace

std::vector<Entry> place_samples(Tally& tally, const Query& query, Profile& profile) {
    SymbolFilter filter(query);
    std::vector<Entry> entries;
    std::vector<Warning> unreported;  // About images that the filter leaves out altogether.
    for (std::uint32_t image = 0; image < tally.images.size(); ++image) {
        const ImageTally counts = std::exchange(tally.images[image], {});
        if (counts.size() == 0) {
            continue;
        }
        ImagePlaces places(ImageId{image}, query, filter, profile);
        FlatMap<EntryKey, Count> sums;
        for (const auto& [key, count] : counts) {
            if (const PlaceId place = places.at(key.offset); place != PlaceId::none) {
                sums[{key.owner, place, key.event}] += count;
            }
        }
        for (const auto& [key, count] : sums) {
            entries.push_back({key, count});
            places.note_checksum(profile.places[key.place].line.file);
        }
        std::optional<Warning> warning = places.warning();
        if (!warning && query.depth != Depth::images) {
            warning = check_generated_names(profile.session.images[ImageId{image}], counts);
        }
        if (warning && sums.size() > 0) {
            profile.session.warn(*warning);
        } else if (warning) {
            unreported.push_back(*warning);
        }
    }
    if (entries.empty()) {  // The functions that were asked for may be among those without names.
        std::ranges::for_each(unreported, [&](const Warning& warning) { profile.session.warn(warning); });
    }
    for (std::string& complaint : filter.complaints()) {
        profile.session.warn({"unmatched-filter", std::move(complaint)});
    }
    return entries;
}

}  // namespace op

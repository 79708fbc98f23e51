#include "pp/query/image_places.h"

#include "libop/base/text.h"
#include "libop/symbols/short_types.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

namespace op {
namespace {

DebugNeed debug_need_of(const Query& query) {
    if (query.lines != Lines::none || query.inlines) {
        return DebugNeed::all;
    }
    return query.has_inlined_frames() ? DebugNeed::known_inlines : DebugNeed::none;
}

/// Whether all code with this name is one function. Otherwise two static functions can share a name.
bool comes_in_pieces(const Image& image, std::string_view name) {
    return image.kind == ImageKind::vdso || (image.kind == ImageKind::file && name.ends_with("@plt"));
}

std::optional<Warning> check_generated_names(const Image& image, ImageNames& names,
                                             const ImageTally& counts) {
    if ((image.generated.empty() && !image.named) || image.content || image.kind != ImageKind::anonymous) {
        return std::nullopt;
    }
    std::uint64_t all = 0;
    std::uint64_t nameless = 0;
    counts.for_each([&](const TallyKey& key, const Count& count) {
        all += count.samples;
        nameless += names.code_at(key.offset).function == nullptr ? count.samples : 0;
    });
    if (nameless == 0 || nameless * 20 < all) {  // Code that is only a caller has no samples.
        return std::nullopt;
    }
    return Warning{
        "no-names",
        fmt::format("{} of the {} samples in {} have no name: the runtime gave none, the code came from "
                    "a parent process, or other code had the address at about that time{}{}",
                    nameless, all, image.path, image.runtime->if_some_names.empty() ? "" : "; ",
                    image.runtime->if_some_names)};
}

}  // namespace

ImagePlaces::ImagePlaces(const Image& image, const Query& query, ImageCache& cache,
                         const std::function<void(std::vector<FileOffset>&)>& list_offsets)
    : image_(&image),
      query_(&query),
      named_{image.id, SymbolFilter(query.included_symbols, query.excluded_symbols)} {
    if (query.depth == Depth::images) {
        return;
    }
    std::vector<FileOffset> offsets;
    const bool may_fetch = has_debuginfod_servers() && has_file(image) && !image.named;
    if (image.kind == ImageKind::kernel || may_fetch) {
        list_offsets(offsets);
        std::ranges::sort(offsets);
    }
    names_ = cache.open(image, offsets);
    if (may_fetch && may_show_any(offsets)) {
        names_->fetch_missing(offsets, debug_need_of(query), cache.announce_download());
    }
}

PlaceId ImagePlaces::at(FileOffset offset) {
    std::optional<PlaceId>& place = by_offset_[offset];
    if (!place) {
        place = names_ ? locate(offset) : named_.places.add({named_.image});
    }
    return *place;
}

NamedSite ImagePlaces::name(const Site& site) {
    if (site.kind == Site::Kind::code) {
        return {locate(site.offset), frames_at(site.offset)};
    }
    const std::string label = site.kind == Site::Kind::truncation ? "[truncated]" : "<signal frame>";
    const PlaceId mark = add_function(label, {.is_mark = true});
    return {mark, add_frame({}, {mark})};
}

NamedImage ImagePlaces::finish(const ImageTally& counts) {
    if (names_) {
        named_.warning =
            names_->warning() ? names_->warning() : check_generated_names(*image_, *names_, counts);
        named_.warnings = names_->file_warnings(debug_need_of(*query_), has_nameless_code_);
        // An image that stayed open remembers what earlier queries lacked.
        const bool wants_inlines =
            query_->inlines || query_->has_inlined_frames() || query_->lines == Lines::inlined_at;
        if (const std::optional<Warning> warning = names_->inlines_warning(); warning && wants_inlines) {
            named_.warnings.push_back(*warning);
        }
    }
    if (const ImageSymbols* elf = names_ && wants_lines() ? names_->elf() : nullptr) {
        named_.origin = binary_origin(elf->image().fd(), elf->debug_fds());
    }
    return std::move(named_);
}

bool ImagePlaces::may_show_any(std::span<const FileOffset> offsets) {
    if (query_->stacks || query_->inlines) {
        return true;
    }
    SymbolFilter filter(query_->included_symbols, query_->excluded_symbols);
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

void ImagePlaces::note_checksum(TextId file) {
    if (file != TextId::none && names_->elf() != nullptr && !named_.source_checksums.contains(file)) {
        named_.source_checksums[file] = names_->elf()->source_checksum(named_.texts[file]).value_or("");
    }
}

FrameId ImagePlaces::frames_at(FileOffset offset) {
    const ImageNames::Code code = names_->code_at(offset);
    const std::vector<InlinedCall> calls =
        query_->has_inlined_frames() ? inlines_at(offset) : std::vector<InlinedCall>{};
    const std::uint64_t address = keeps_addresses() ? code.address : 0;
    FrameId host{};
    PlaceId function = function_of(code, offset);
    for (const InlinedCall& call : std::views::reverse(calls)) {
        host = add_frame(host, {function, address, line_of(call.call_site)});
        function = inlined_function(call, code.address);
    }
    const Line line = line_at(offset);
    return add_frame(host, {function, address, line});
}

FrameId ImagePlaces::add_frame(FrameId host, const Frame& frame) {
    const auto add = [&] {
        note_checksum(frame.line.file);
        named_.hosts.add(host);
        return named_.frames.add(frame);
    };
    if (keeps_addresses()) {
        return add();
    }
    FrameId& id = frames_[{host, frame.function, frame.line.file, frame.line.number}];
    return id = id != FrameId::none ? id : add();
}

Line ImagePlaces::line_at(FileOffset offset) {
    return wants_lines()
               ? line_of(names_->line_at(offset, query_->lines == Lines::inlined_at).value_or(SourceLine{}))
               : Line{};
}

Line ImagePlaces::line_of(const SourceLine& source) {
    return wants_lines() && source.line != 0 ? Line{named_.texts.add(source.file), source.line} : Line{};
}

PlaceId ImagePlaces::locate(FileOffset offset) {
    const ImageNames::Code code = names_->code_at(offset);
    const std::vector<InlinedCall> calls = query_->inlines ? inlines_at(offset) : std::vector<InlinedCall>{};
    const PlaceId whole =
        calls.empty() ? function_of(code, offset) : inlined_function(calls.front(), code.address);
    if (whole == PlaceId::none || query_->depth == Depth::functions) {
        return whole;
    }
    return named_.places.add({named_.image, named_.places[whole].function, code.address, line_at(offset)});
}

std::vector<InlinedCall> ImagePlaces::inlines_at(FileOffset offset) {
    if (image_->is_interpreter && !query_->interpreter_frames) {
        return {};
    }
    return names_->inlines_at(offset);
}

PlaceId ImagePlaces::function_of(ImageNames::Code code, FileOffset offset) {
    if (query_->stacks) {
        code.function = names_->whole_of(code.function);
    }
    std::optional<PlaceId>& whole = by_function_[reinterpret_cast<std::uintptr_t>(code.function)];
    if (whole) {
        return *whole;
    }
    has_nameless_code_ = has_nameless_code_ || names_->lacks_name_at(offset);
    Function function{.address =
                          names_->base() + (code.function != nullptr ? code.function->start.value : 0)};
    if (code.function == nullptr) {
        return whole.emplace(add_function("", function));
    }
    if (wants_lines()) {
        function.entry = line_of(names_->entry_line(*code.function));
    }
    const std::string& name = code.function->name;
    return whole.emplace(comes_in_pieces(*image_, name)
                             ? add_piece(by_name_[name], name, function)
                             : add_function(name, function, names_->aliases_of(*code.function)));
}

PlaceId ImagePlaces::inlined_function(const InlinedCall& call, std::uint64_t address) {
    const SourceLine& source = call.declaration;
    const Function function{.address = address, .entry = line_of(source), .inlined = true};
    // Compile units can reach one header by different paths.
    return add_piece(inlined_[{call.name, std::string(base_name(source.file)), source.line}], call.name,
                     function);
}

PlaceId ImagePlaces::add_piece(std::optional<PlaceId>& whole, const std::string& mangled,
                               const Function& piece) {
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

Function ImagePlaces::describe(const std::string& mangled, std::span<const std::string> aliases,
                               Function function, SymbolFilter& filter) const {
    function.name = demangle(mangled, query_->demangling);
    if (function.inlined && function.name == mangled && query_->demangling == Demangle::smart) {
        // It has no linkage name, only the compiler's spelling.
        function.name = shorten_standard_types(mangled);
    }
    for (const std::string& alias : aliases) {
        function.aliases.push_back(demangle(alias, query_->demangling));
    }
    filter.apply(mangled, aliases, *image_, function);
    if (!aliases.empty()) {
        function.shared_name = shared_name_of(function);
    }
    return function;
}

PlaceId ImagePlaces::add_function(const std::string& mangled, Function function,
                                  std::span<const std::string> aliases) {
    function = describe(mangled, aliases, std::move(function), named_.filter);
    if (!function.passes_filters() && !query_->stacks) {
        return PlaceId::none;
    }
    const FunctionId id = named_.functions.add(std::move(function));
    return named_.places.add({named_.image, id, named_.functions[id].address, named_.functions[id].entry});
}

}  // namespace op

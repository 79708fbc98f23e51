// Names the offsets of one image. It touches nothing shared, so several images can be named at once.
#pragma once

#include "pp/query/image_cache.h"
#include "pp/query/tally.h"
#include "pp/select/symbol_filter.h"

namespace op {

/// A point that stacks pass through.
struct Site {
    enum class Kind : std::uint32_t { code, signal_frame, truncation };

    FileOffset offset;
    ImageId image{};
    Kind kind = Kind::code;

    friend bool operator==(const Site&, const Site&) = default;
};

struct NamedSite {
    PlaceId place{};  ///< The place of a sample at this site.
    FrameId innermost{};
};

/// One image's part of a profile's tables, with its own ids.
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
    std::optional<Warning> warning;  ///< About its names. It matters only if the image is shown.
    std::vector<Warning> warnings;   ///< About its kept copy and debug files.
};

/// PlaceId::none stands for code that the symbol filters drop.
class ImagePlaces {
public:
    /// `list_offsets` gives every offset that will be asked about. It is called only if that is useful.
    ImagePlaces(const Image& image, const Query& query, ImageCache& cache,
                const std::function<void(std::vector<FileOffset>&)>& list_offsets);
    PlaceId at(FileOffset offset);
    NamedSite name(const Site& site);
    NamedImage finish(const ImageTally& counts);

    void note_checksum_at(PlaceId place) { note_checksum(named_.places[place].line.file); }

private:
    struct FrameKey {
        FrameId host{};
        PlaceId function{};
        TextId file{};
        std::uint32_t line = 0;

        friend bool operator==(const FrameKey&, const FrameKey&) = default;
    };

    [[nodiscard]] bool wants_lines() const { return query_->lines != Lines::none; }
    [[nodiscard]] bool keeps_addresses() const { return query_->stacks && query_->stacks->addresses; }

    /// False if the symbol filters are sure to drop them all.
    bool may_show_any(std::span<const FileOffset> offsets);
    void note_checksum(TextId file);

    /// Returns the innermost.
    FrameId frames_at(FileOffset offset);
    FrameId add_frame(FrameId host, const Frame& frame);
    Line line_at(FileOffset offset);
    Line line_of(const SourceLine& source);
    PlaceId locate(FileOffset offset);

    /// Innermost first.
    std::vector<InlinedCall> inlines_at(FileOffset offset);
    PlaceId function_of(ImageNames::Code code, FileOffset offset);
    PlaceId inlined_function(const InlinedCall& call, std::uint64_t address);
    PlaceId add_piece(std::optional<PlaceId>& whole, const std::string& mangled, const Function& piece);

    /// Fills in the names of `function`, and the filter's verdict.
    Function describe(const std::string& mangled, std::span<const std::string> aliases, Function function,
                      SymbolFilter& filter) const;

    PlaceId add_function(const std::string& mangled, Function function,
                         std::span<const std::string> aliases = {});

    const Image* image_;
    const Query* query_;
    NamedImage named_;
    std::shared_ptr<ImageNames> names_;  ///< Null if the query goes no deeper than images.
    bool has_nameless_code_ = false;
    HashMap<FileOffset, std::optional<PlaceId>> by_offset_;
    HashMap<FrameKey, FrameId> frames_;
    /// Keyed by the Symbol pointer, since generated code can have several functions at one address.
    HashMap<std::uintptr_t, std::optional<PlaceId>> by_function_;
    std::map<std::string, std::optional<PlaceId>> by_name_;  // For functions that come in pieces.
    /// By name, and the file and line of the definition.
    std::map<std::tuple<std::string, std::string, unsigned>, std::optional<PlaceId>> inlined_;
};

}  // namespace op

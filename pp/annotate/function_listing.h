// The functions of one image as annotated assembly.
#pragma once

#include "libop/symbols/image_symbols.h"
#include "pp/annotate/annotate_options.h"
#include "pp/annotate/layout.h"
#include "pp/source/source_reader.h"

#include <map>

namespace op {

struct SampledFunction {
    FunctionId id{};
    ImageId image{};
    Counts total;
    std::map<ElfAddress, Counts> addresses;
    std::string image_title;
    std::string text;  ///< Its listing. Empty if it has no code to show.
};

/// The sum over all columns.
[[nodiscard]] std::uint64_t samples_in(const Counts& counts);

class FunctionLister {
public:
    /// Decoder::supports() must hold for the image.
    FunctionLister(const Layout& layout, const AnnotateOptions& options, const Image& image,
                   ImageSymbols& symbols, SourceReader& reader);

    /// The function's title and annotated instructions. `code` is all of its bytes.
    [[nodiscard]] std::string list(const SampledFunction& function, ElfAddress start, std::string_view code);

    /// How many of the samples so far fell on bytes that could not be decoded.
    [[nodiscard]] std::uint64_t undecoded_samples() const { return undecoded_samples_; }

private:
    [[nodiscard]] std::set<ElfAddress> anchors(const SampledFunction& function, ElfRange range);
    [[nodiscard]] std::string title(const SampledFunction& function, ElfAddress start) const;
    [[nodiscard]] std::string text_of(const Instruction& instruction, ElfAddress start);
    [[nodiscard]] std::string target_text(ElfAddress address, ElfAddress function_start);
    [[nodiscard]] ListingLine caption(const SourceLine& source);
    [[nodiscard]] const std::vector<std::string>& lines_of(const SourceLine& source);

    const Layout* layout_;
    const AnnotateOptions* options_;
    const Image* image_;
    ImageSymbols* symbols_;
    SourceReader* reader_;
    Decoder decoder_;
    std::vector<Symbol> variables_;  ///< Sorted.
    std::map<const Symbol*, std::string> shown_names_;
    std::map<std::string, std::vector<std::string>> sources_;  ///< By recorded path.
    std::uint64_t undecoded_samples_ = 0;
};

}  // namespace op

// The --assembly listing: chooses the functions to disassemble, and reports samples that cannot be shown.
#include "libop/base/text.h"
#include "pp/annotate/file_filter.h"
#include "pp/annotate/function_listing.h"
#include "pp/annotate/listings.h"
#include "pp/annotate/omissions.h"
#include "pp/query/image_names.h"

#include <elf.h>
#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace op {
namespace {

/// The named functions of ELF images, costliest first, without `addresses`. Other samples go to `omitted`.
std::vector<SampledFunction> sampled_functions(const Profile& profile, OmittedSamples& omitted) {
    std::vector<SampledFunction> functions(profile.functions.id_limit());
    for (const Entry& entry : profile.entries) {
        const Place& place = profile.places[entry.place];
        if (!has_file(profile.session.images[place.image]) ||
            profile.functions[place.function].name.empty()) {
            omitted.add(place.image, entry.count.samples);
            continue;
        }
        SampledFunction& function = functions[number_of(place.function)];
        function.id = place.function;
        function.image = place.image;
        function.total.resize(profile.columns.size());
        function.total[entry.column] += entry.count;
    }
    std::erase_if(functions, [](const SampledFunction& function) { return function.total.empty(); });
    std::ranges::stable_sort(functions, [](const SampledFunction& left, const SampledFunction& right) {
        return std::is_gt(compare_cost(left.total, right.total));
    });
    return functions;
}

void choose_functions(std::vector<SampledFunction>& functions, const Profile& profile,
                      const AnnotateOptions& options) {
    if (functions.empty()) {
        return;
    }
    const Counts totals = profile.column_wholes();
    FileFilter filter(options);
    const std::string costliest = fmt::format("The costliest is {}, with {:.1f}%.",
                                              profile.functions[functions.front().id].shown_name(),
                                              percent(functions.front().total[0], totals[0]));
    std::vector<std::optional<bool>> kept_files(profile.texts.id_limit());
    std::erase_if(functions, [&](const SampledFunction& function) {
        const TextId file = profile.functions[function.id].entry.file;
        std::optional<bool>& is_kept = kept_files[number_of(file)];
        if (!is_kept) {
            const std::string& path = profile.texts[file];
            is_kept = filter.keeps(path, find_source(path, options.search).path);
        }
        return !*is_kept || !reaches(function.total, totals, options.threshold);
    });
    filter.warn();
    if (functions.empty()) {
        throw Error(
            "no function that can be disassembled passes --include-file, --exclude-file and --threshold",
            costliest);
    }
}

void add_addresses(std::vector<SampledFunction>& functions, const Profile& profile) {
    std::vector<SampledFunction*> by_id(profile.functions.id_limit());
    for (SampledFunction& function : functions) {
        by_id[number_of(function.id)] = &function;
    }
    for (const Entry& entry : profile.entries) {
        const Place& place = profile.places[entry.place];
        if (SampledFunction* function = by_id[number_of(place.function)]) {
            Counts& counts = function->addresses[ElfAddress{place.address}];
            counts.resize(profile.columns.size());
            counts[entry.column] += entry.count;
        }
    }
}

/// Splits a function by start address. One name can cover several ranges, such as the halves of a PLT stub.
std::map<ElfAddress, SampledFunction> pieces_of(const SampledFunction& function, ImageSymbols& symbols) {
    std::map<ElfAddress, SampledFunction> pieces;
    for (const auto& [address, counts] : function.addresses) {
        const Symbol* symbol = symbols.function_at(address);
        SampledFunction& piece = pieces[symbol != nullptr ? symbol->start : address];
        piece.id = function.id;
        piece.image = function.image;
        piece.addresses[address] = counts;
        add_counts(piece.total, counts);
    }
    return pieces;
}

/// The function's machine code. Empty unless the file has the bytes of every sampled address.
std::string code_of(const SampledFunction& piece, ImageSymbols& symbols) {
    const Symbol* symbol = symbols.function_at(piece.addresses.begin()->first);
    if (symbol == nullptr) {
        return {};
    }
    const std::string code = symbols.image().bytes_at(symbol->start, symbol->size);
    return piece.addresses.rbegin()->first - symbol->start < code.size() ? code : "";
}

std::string image_title(const Layout& layout, const Image& image, const ElfFile& file) {
    if (layout.appearance().compact()) {
        return {};
    }
    const char* x86_name = file.machine() == EM_386 ? "i386" : "x86-64";
    return layout.line({}) +
           layout.line(
               {fmt::format("{}:     file format elf{}-{}", printable(image.path), 8 * file.address_size(),
                            file.machine() == EM_AARCH64 ? "littleaarch64" : x86_name)});
}

/// Fills in the text of each of one image's functions that has code. Returns the number of samples on
/// instructions that could not be decoded.
std::uint64_t list_image(const std::vector<SampledFunction*>& functions, const Layout& layout,
                         const AnnotateOptions& options, SourceReader& reader, OmittedSamples& omitted) {
    const ImageId id = functions.front()->image;
    const Image& image = layout.profile().session.images[id];
    ImageNames names(image);
    ImageSymbols* symbols = names.elf();
    if (symbols == nullptr || !Decoder::supports(symbols->image())) {
        for (const SampledFunction* function : functions) {
            omitted.add(id, samples_in(function->total));
        }
        return 0;
    }
    FunctionLister lister(layout, options, image, *symbols, reader);
    for (SampledFunction* function : functions) {
        function->image_title = image_title(layout, image, symbols->image());
        for (const auto& [start, piece] : pieces_of(*function, *symbols)) {
            if (const std::string code = code_of(piece, *symbols); code.empty()) {
                omitted.add(id, samples_in(piece.total));
            } else {
                function->text += lister.list(piece, start, code);
            }
        }
    }
    return lister.undecoded_samples();
}

}  // namespace

void annotate_assembly(Layout layout, const AnnotateOptions& options, const std::string& heading,
                       Output& output) {
    OmittedSamples omitted(layout.profile());
    std::vector<SampledFunction> functions = sampled_functions(layout.profile(), omitted);
    choose_functions(functions, layout.profile(), options);
    add_addresses(functions, layout.profile());
    for (const SampledFunction& function : functions) {
        for (const auto& [address, counts] : function.addresses) {
            layout.observe_line(counts);
        }
    }
    const std::string remainder = layout.drop_cold(functions, "function");

    std::map<ImageId, std::vector<SampledFunction*>> by_image;  // So that each is opened once.
    for (SampledFunction& function : functions) {
        by_image[function.image].push_back(&function);
    }
    SourceReader reader;
    std::uint64_t undecoded_samples = 0;
    for (const auto& [image, members] : by_image) {
        undecoded_samples += list_image(members, layout, options, reader, omitted);
    }
    std::erase_if(functions, [](const SampledFunction& function) { return function.text.empty(); });
    if (functions.empty()) {
        throw Error("there is no machine code to show for the samples in " + omitted.images(),
                    "A session has no bytes for JIT code or, without --vmlinux, for the kernel, and no "
                    "bounds for code without a name.\n"
                    "opreport --details lists their sampled addresses.");
    }
    omitted.announce("have no machine code in the session, or lie in no known function,");
    if (undecoded_samples > 0) {
        notice(
            fmt::format("{} samples are on instructions that could not be decoded, which are shown as .byte",
                        undecoded_samples));
    }
    output.write(heading);
    const std::string space = layout.appearance().compact() ? "" : layout.line({});
    for (ImageId last{}; const SampledFunction& function : functions) {
        output.write(std::exchange(last, function.image) != function.image ? function.image_title : "");
        output.write(space + function.text);
    }
    output.write(remainder);
}

}  // namespace op

// One function's source or assembly, with its own samples.
#include "libop/base/text.h"
#include "libop/symbols/demangle.h"
#include "pp/annotate/disassembly.h"
#include "pp/output/plain_text.h"
#include "pp/query/image_names.h"
#include "pp/source/source_reader.h"
#include "pp/view/pages.h"

#include <fmt/format.h>

namespace op {
namespace {

struct FunctionSamples {
    std::uint64_t whole = 0;
    bool has_waits = false;  ///< The address of a wait is the last byte of its call.
    ImageId image{};         ///< Of several builds at one path, the costliest.
    std::vector<std::pair<Place, std::uint64_t>> places;
};

template <class Key>
Key costliest(const std::map<Key, std::uint64_t>& weights) {
    return std::ranges::max_element(weights, {}, &std::pair<const Key, std::uint64_t>::second)->first;
}

FunctionSamples samples_of(const Profile& profile, const PageRequest& request) {
    const Choice choice = request.picks.choice_in(profile);
    const std::string& event = request.picks.event;
    FunctionSamples samples;
    std::map<ImageId, std::uint64_t> images;
    for (const Entry& entry : profile.entries) {
        const Place& place = profile.places[entry.place];
        const EventInfo& counted = profile.session.events[profile.columns[entry.column].event];
        if (counted.name == event && choice.has(profile.owners[entry.owner].task) &&
            request.function.is(profile, place)) {
            samples.places.emplace_back(place, entry.count.weight);
            samples.has_waits |= counted.is_wait;
            images[place.image] += entry.count.weight;
        }
    }
    if (images.empty()) {
        throw Error(fmt::format("{} has no samples of its own", request.function.name),
                    "Press c for the functions that it calls.");
    }
    samples.image = costliest(images);
    samples.whole = images[samples.image];
    std::erase_if(samples.places, [&](const auto& one) { return one.first.image != samples.image; });
    return samples;
}

/// The page starts at the hottest of those.
void add_code_line(Page& page, std::uint64_t weight, std::uint64_t whole, std::uint64_t& most,
                   std::string_view text) {
    page.start = weight > most ? page.lines.size() : page.start;
    most = std::max(most, weight);
    page.lines.push_back({fmt::format("{} {}", share_cell(weight, whole), text), 20 * weight >= whole});
}

Page source_page(const Profile& profile, const FunctionSamples& samples, const SourceSearch& search) {
    std::map<TextId, std::uint64_t> files;
    for (const auto& [place, weight] : samples.places) {
        files[place.line.file] += weight;
    }
    files.erase(TextId::none);
    if (files.empty()) {
        throw Error("it has no source lines",
                    "Build it with -g, or install its debug file. Press a for its assembly.");
    }
    const TextId file = costliest(files);
    const FoundSource found = find_source(profile.texts[file], search);
    const SourceContent content = read_source(found, {source_use(profile, samples.image, file)});
    std::map<std::uint32_t, std::uint64_t> lines;
    for (const auto& [place, weight] : samples.places) {
        lines[place.line.number] += place.line.file == file ? weight : 0;
    }

    Page page{.heading = printable(found.path)};
    if (files[file] != samples.whole) {
        page.heading += fmt::format(", which has {} of it", trim(share_cell(files[file], samples.whole)));
    }
    std::uint64_t most = 0;
    if (!content.text) {
        page.add_text(content.problem);
        for (const auto& [number, weight] : lines) {
            add_code_line(page, weight, samples.whole, most, fmt::format("{:5}", number));
        }
        return page;
    }
    page.heading = (content.problem.empty() ? "" : "It has changed, so lines may be wrong: ") + page.heading;
    for (std::uint32_t number = 0; const std::string_view line : split_lines(*content.text)) {
        const auto sampled = lines.find(++number);
        add_code_line(page, sampled != lines.end() ? sampled->second : 0, samples.whole, most,
                      fmt::format("{:5}  {}", number, printable(replaced(line, "\t", "    "))));
    }
    return page;
}

Page assembly_page(const Profile& profile, const FunctionSamples& samples) {
    const Image& image = profile.session.images[samples.image];
    ImageNames names(image);
    ImageSymbols* symbols = names.elf();
    std::map<ElfAddress, std::uint64_t> weights;
    for (const auto& [place, weight] : samples.places) {
        weights[{place.address}] += weight;
    }
    const Symbol* function = symbols != nullptr && Decoder::supports(symbols->image())
                                 ? symbols->function_at(costliest(weights))
                                 : nullptr;
    const std::string code =
        function != nullptr ? symbols->image().bytes_at(function->start, function->size) : "";
    if (code.empty()) {
        throw Error("the session has no machine code for it",
                    "The kernel needs --vmlinux when recording, and generated code is not kept.");
    }
    std::set<ElfAddress> anchors;
    for (const auto& [address, weight] : weights) {
        if (!samples.has_waits) {
            anchors.insert(address);
        }
    }
    Decoder decoder(symbols->image(), Syntax::att);
    Page page{.heading = printable(image.path)};
    std::uint64_t most = 0;
    for (const Instruction& instruction : disassemble(decoder, code, function->start, anchors)) {
        std::string text = fmt::format("{:8x}:  {}", instruction.address.value, instruction.text);
        if (instruction.target) {
            const Symbol* callee = symbols->function_at(*instruction.target);
            text += fmt::format("{:x}", instruction.target->value);
            text += callee != nullptr && callee != function
                        ? " <" + demangle(callee->name, Demangle::normal) + ">"
                        : "";
        }
        std::uint64_t weight = 0;
        for (auto sampled = weights.lower_bound(instruction.address);
             sampled != weights.end() && sampled->first < instruction.address + instruction.size; ++sampled) {
            weight += sampled->second;
        }
        add_code_line(page, weight, samples.whole, most, printable(text));
    }
    return page;
}

}  // namespace

Page code_page(OpenSession& session, Query query, const PageRequest& request, const SourceSearch& sources) {
    const bool is_source = request.kind == PageRequest::Kind::source;
    query.specification.images = {request.function.image};
    query.depth = Depth::addresses;
    query.lines = query.inlines ? Lines::own : Lines::inlined_at;
    query.lines = is_source ? query.lines : Lines::none;
    query.group_by = {.process = true, .thread = true};
    const Profile profile = session.query(std::move(query));
    const FunctionSamples samples = samples_of(profile, request);
    return is_source ? source_page(profile, samples, sources) : assembly_page(profile, samples);
}

}  // namespace op

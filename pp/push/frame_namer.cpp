#include "pp/push/frame_namer.h"

#include "libop/session/generated_code.h"
#include "pp/output/plain_text.h"

#include <ranges>

namespace op::fleet {
namespace {

/// Leaves out what differs between hosts that run the same code: pids, inodes and load addresses.
ImageRow describe_image(const Image& image, const Recording& recording, const ImageNames& names) {
    const bool is_anonymous = image.kind == ImageKind::anonymous;
    ImageRow row{.path = is_anonymous ? name_in_label(image.path) : image.path,
                 .kind = static_cast<std::uint8_t>(image.kind),
                 .build_id = to_hex(image.build_id),
                 .runtime = std::string(image.runtime->name),
                 .hint = image.hint};
    if (image.kind == ImageKind::kernel) {
        row.version = recording.kernel_release;
    } else if (!is_anonymous && image.kind != ImageKind::source) {
        row.version = image.hash().empty() ? row.build_id : image.hash();
    }
    if (const std::optional<Warning>& warning = names.warning()) {
        row.problem_code = warning->code;
        row.problem = replaced(warning->message, image.path, row.path);
    }
    return row;
}

/// V8 names a regular expression by its pattern, and a script from a data: URL by its whole text.
std::string without_source_text(const std::string& name) {
    if (name.starts_with("RegExp") && name.find(':') != std::string::npos) {
        return "RegExp";
    }
    const std::size_t url = (" " + name).find(" data:");
    return url != std::string::npos ? name.substr(0, url) + "data:" : name;
}

FunctionName describe_function(const Symbol& function, const Image& image, ImageNames& names) {
    if (image.kind == ImageKind::anonymous) {
        return {without_source_text(function.name)};
    }
    const SourceLine entry = names.entry_line(function);
    return {function.name, names.aliases_of(function), function.start.value, entry.file, entry.line};
}

InlinedNames describe_inlined(const std::vector<InlinedCall>& calls) {
    InlinedNames names;
    for (const InlinedCall& call : calls) {
        names.symbols.push_back(call.name);
        names.call_files.push_back(call.call_site.file);
        names.call_lines.push_back(call.call_site.line);
        names.entry_files.push_back(call.declaration.file);
        names.entry_lines.push_back(call.declaration.line);
    }
    return names;
}

}  // namespace

void FrameNamer::note(StackId stack) {
    for (; stack != StackId::none && stack_frames_.try_emplace(stack).second;
         stack = session_->stacks[stack].caller) {
        note(session_->stacks[stack].image, session_->stacks[stack].offset);
    }
}

bool FrameNamer::awaits_images() const {
    return std::ranges::any_of(std::views::keys(sites_), [&](ImageId id) {
        const Image& image = session_->images[id];
        return (image.kind == ImageKind::file || image.kind == ImageKind::kernel) && !image.content;
    });
}

void FrameNamer::name_all(ImageCache& images) {
    std::vector<ImageId> ids;
    for (const ImageId id : std::views::keys(sites_)) {
        ids.push_back(id);
    }
    std::ranges::stable_sort(ids, std::greater(), [&](ImageId id) { return sites_[id].size(); });
    images.reserve(*session_, ids);
    for (const ImageId id : ids) {
        name_image(session_->images[id], images);
    }
}

void FrameNamer::name_image(const Image& image, ImageCache& images) {
    std::map<FileOffset, Ids>& sites = sites_[image.id];
    const auto offsets = std::views::keys(sites);
    const std::shared_ptr<ImageNames> names = images.open(image, std::vector(offsets.begin(), offsets.end()));
    FrameRow nameless;
    if (image.id != ImageId::none) {
        nameless.image = add_row(images_, describe_image(image, session_->recordings.front(), *names));
    }
    std::map<const Symbol*, Id> functions;
    for (auto& [offset, ids] : sites) {
        const Symbol* symbol = names->code_at(offset).function;
        const auto [function, is_new] = functions.try_emplace(symbol);
        if (is_new) {
            FrameRow row = nameless;
            if (symbol != nullptr) {
                row.own = describe_function(*symbol, image, *names);
                row.function = demangle(row.own.symbol, Demangle::normal);
                if (const Symbol* whole = names->whole_of(symbol); whole != symbol) {
                    row.whole = describe_function(*whole, image, *names);
                }
            }
            function->second = add_row(rows_, std::move(row));
        }
        FrameRow row = rows_[function->second];
        const SourceLine line = names->line_at(offset, false).value_or(SourceLine{});
        row.file = without_source_text(line.file);
        row.line = line.line;
        row.inlined = image.is_interpreter ? InlinedNames{} : describe_inlined(names->inlines_at(offset));
        ids = {add_row(rows_, std::move(row)), function->second};
    }
}

std::vector<Id> FrameNamer::frames_of(StackId stack) {
    std::vector<Id> frames;
    for (; stack != StackId::none; stack = session_->stacks[stack].caller) {
        const StackFrame& frame = session_->stacks[stack];
        Id& id = stack_frames_[stack];
        if (id == 0) {
            id = frame_at(frame.image, frame.offset);
            if (!frame.cut_reason.empty() || frame.is_signal_frame) {
                FrameRow mark = rows_[id];
                mark.cut_reason = frame.cut_reason;
                mark.is_signal_frame = frame.is_signal_frame;
                mark.function = frame.cut_reason.empty() ? "<signal frame>" : "[truncated]";
                id = add_row(rows_, std::move(mark));
            }
        }
        frames.push_back(id);
    }
    std::ranges::reverse(frames);
    return frames;
}

}  // namespace op::fleet

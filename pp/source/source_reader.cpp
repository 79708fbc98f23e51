#include "pp/source/source_reader.h"

#include "libop/base/content_hash.h"
#include "libop/base/encoding.h"
#include "libop/base/file_io.h"
#include "libop/base/text.h"
#include "libop/base/tool.h"
#include "pp/source/source_access.h"

#include <fmt/format.h>

namespace op {
namespace {

/// Also accepts a file whose line endings were converted, since that does not change line numbers.
bool has_checksum(std::string_view bytes, std::string_view text, const std::string& md5) {
    if (md5_of(bytes) == md5) {
        return true;
    }
    std::string with_lf;
    std::string with_crlf;
    for (const std::string_view line : split_lines(text)) {
        with_lf.append(line).append("\n");
        with_crlf.append(line).append("\r\n");
    }
    return md5_of(with_lf) == md5 || md5_of(with_crlf) == md5;
}

}  // namespace

SourceUse source_use(const Profile& profile, ImageId image, TextId file) {
    const auto checksum = profile.source_checksums.find({image, file});
    const auto origin = profile.origins.find(image);
    return {&profile.session.images[image],
            checksum != profile.source_checksums.end() ? checksum->second : "",
            origin != profile.origins.end() ? origin->second : BinaryOrigin{}};
}

SourceContent read_source(const FoundSource& source, const std::vector<SourceUse>& uses) {
    const std::string& path = source.path;
    OpenedSource opened{.error_number = ENOENT};
    for (auto use = uses.begin(); use != uses.end() && !opened.file; ++use) {
        opened = SourceAccess(*use->image, use->origin).open(source.with_links);
    }
    if (!opened.refusal.empty()) {
        return {std::nullopt, opened.refusal, true};
    }
    const UniqueFd& fd = opened.file;
    const std::optional<std::string> bytes = fd ? read_all(fd.get()) : std::nullopt;
    if (!bytes) {
        const int reason = fd ? errno : opened.error_number;
        return {std::nullopt,
                fmt::format(
                    "cannot read {}, so its lines are not shown: {}{}", printable(path), errno_text(reason),
                    reason == ENOENT ? "\nIf it has moved, give --base-dirs=OLD --search-dirs=NEW." : "")};
    }
    std::optional<std::string> text = decode_text(*bytes);
    if (!text) {
        return {std::nullopt,
                fmt::format("cannot read {}, so its lines are not shown: it is malformed UTF-16 "
                            "or UTF-32\nSave it as UTF-8.",
                            printable(path))};
    }
    const Nanoseconds modified = stamp_of(fd.get()).value_or(FileStamp{}).modified;
    for (const auto& [image, md5, origin] : uses) {
        if (!md5.empty() && !has_checksum(*bytes, *text, md5)) {
            return {std::move(text),
                    fmt::format("{} does not match the checksum in the debug data of {}: it has changed "
                                "since it was compiled, so samples may be shown on the wrong lines",
                                printable(path), printable(image->path))};
        }
        if (md5.empty() && image->stamp.modified != 0 && modified > image->stamp.modified) {
            return {
                std::move(text),
                fmt::format(
                    "{} is newer than {}, so samples may be shown on the wrong lines", printable(path),
                    image->kind == ImageKind::source ? "the code that was sampled" : printable(image->path))};
        }
    }
    return {std::move(text)};
}

std::optional<std::string> SourceReader::read(const FoundSource& source, const std::vector<SourceUse>& uses) {
    SourceContent content = read_source(source, uses);
    if (!content.problem.empty() && warned_.insert(source.path).second) {
        notice("warning: " + content.problem);
    }
    return std::move(content.text);
}

}  // namespace op

#include "pp/import/unknown_file.h"

#include "libop/base/file_io.h"
#include "libop/base/shell_word.h"
#include "libop/format/block.h"
#include "libop/stream/perf_magic.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace op {
namespace {

struct FileKind {
    std::string_view magic;
    std::string_view description;
    std::string_view cure;  ///< {0} is the file.
    std::size_t offset = 0;
};

constexpr std::string_view report_cure =
    "A report or an export cannot be imported. Give the stream or perf.data that it was made from.";

constexpr auto file_kinds = std::to_array<FileKind>({
    {"\x1f\x8b", "compressed with gzip",
     "If it is a stream or a recording of perf's: gzip -dc {0} | opimport -\n"
     "Unpack a tar file first. A pprof file cannot be imported."},
    {"\x28\xb5\x2f\xfd", "compressed with zstd", "Try: zstd -dc {0} | opimport -"},
    {"\xfd"
     "7zXZ",
     "compressed with xz", "Try: xz -dc {0} | opimport -"},
    {"BZh", "compressed with bzip2",
     "Try: bzip2 -dc {0} | opimport -\nUnpack what 'perf archive' made, and give --image-path its folder."},
    {"\x04\x22\x4d\x18", "compressed with lz4", "Try: lz4 -dc {0} | opimport -"},
    {"ustar", "a tar file",
     "Unpack it with 'tar xf {0}', and give the recording or the folder that is in it.", 257},
    {"PK\x03\x04", "a zip file",
     "Unpack it with 'unzip {0}', and give the recording or the folder that is in it."},
    {"\x7f"
     "ELF",
     "a program or a library",
     "To profile a program, run it with operf. To see its samples: opreport -l {0}"},
    {"#!", "a script", "To profile it, run it with operf."},
    {"gmon", "a profile for gprof", "Read it with gprof."},
    {"DTiJ", "a jitdump, which has names and no samples", "Give the perf.data that was recorded with it."},
    {"FLR", "a recording of Java's Flight Recorder", "Read it with jfr, or profile the JVM with operf."},
    {"{", "JSON", report_cure},
    {"<", "HTML, SVG or XML", report_cure},
});

bool is_text(std::string_view bytes) {
    return std::ranges::all_of(bytes, [](unsigned char byte) {
        return byte >= ' ' || byte == '\n' || byte == '\r' || byte == '\t';
    });
}

}  // namespace

std::optional<Error> explain_unknown_file(const std::string& path) {
    constexpr std::size_t bytes_examined = 4096;
    const UniqueFd file = open_regular_file(path);
    const std::string start = read_at(file.get(), 0, bytes_examined);
    const auto explain = [&](std::string_view description, std::string_view cure) {
        return Error(fmt::format("{} is not a stream or a recording of perf's: it is {}", path, description),
                     fmt::format(fmt::runtime(cure), shell_word(path)));
    };
    if (start.empty()) {
        return explain("empty", "The recorder or the copy failed. See its messages, and record again.");
    }
    // As when a login script prints something over ssh.
    if (const std::size_t at = std::min(start.find(file_header()), start.find(perf_magic));
        at != std::string::npos && is_text(std::string_view(start).substr(0, at))) {
        return explain(fmt::format("one with {} bytes of text before it", at),
                       fmt::format("Skip them: tail -c +{} {{0}} | opimport -", at + 1));
    }
    for (const FileKind& kind : file_kinds) {
        if (start.size() > kind.offset && start.compare(kind.offset, kind.magic.size(), kind.magic) == 0) {
            return explain(kind.description, kind.cure);
        }
    }
    if (is_text(start)) {
        return explain(
            "text", "If it is from perf script or another report, give the perf.data or the stream itself.");
    }
    return std::nullopt;
}

}  // namespace op

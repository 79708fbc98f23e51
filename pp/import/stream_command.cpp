#include "pp/import/stream_command.h"

#include "libop/base/file_io.h"
#include "libop/base/tool.h"
#include "libop/format/block.h"
#include "libop/format/layout.h"
#include "libop/stream/stream_import.h"

#include <fcntl.h>
#include <fmt/format.h>

namespace op {

bool is_stream(const std::string& source) {
    struct stat status{};
    if (source == "-" || (stat(source.c_str(), &status) == 0 && S_ISFIFO(status.st_mode))) {
        return true;
    }
    const UniqueFd file = open_regular_file(source);
    return file && is_file_header(read_at(file.get(), 0, file_header_size), source);
}

StreamInput open_stream(const std::string& source) {
    const std::string name = source == "-" ? "standard input" : source;
    UniqueFd input(source == "-" ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                 : open(source.c_str(), O_RDONLY | O_CLOEXEC));
    if (!input) {
        const int reason = errno;
        throw os_error("cannot read " + name, reason);
    }
    if (isatty(input.get()) != 0) {
        throw Error(name + " is a terminal",
                    "Pipe a stream into it, as in 'operf --stream=- ./program | opimport -'.");
    }
    outlast_interrupt(input.get());
    return {std::move(input), name};
}

void convert_stream(StreamInput& input, const Directory& dir, const std::string& session) {
    const ImportedStream imported = import_stream(input, dir, session);
    for (const Warning& warning : imported.warnings) {
        notice("warning: " + warning.message);
    }
    notice(fmt::format("wrote {} samples to {}, and kept {} of its images", imported.samples,
                       dir.make_directory(layout::sessions).path_of(session), imported.images));
}

}  // namespace op

#include "pp/archive/stream_command.h"

#include "libop/base/file_io.h"
#include "libop/base/tool.h"
#include "libop/format/block.h"
#include "libop/format/layout.h"
#include "libop/stream/stream_import.h"
#include "libop/writer/open_for_writing.h"
#include "pp/archive/import_lock.h"

#include <fcntl.h>
#include <fmt/format.h>

#include <csignal>

namespace op {

bool is_stream(const std::string& source) {
    struct stat status{};
    if (source == "-" || (stat(source.c_str(), &status) == 0 && S_ISFIFO(status.st_mode))) {
        return true;
    }
    const UniqueFd file = open_regular_file(source);
    return file && is_file_header(read_at(file.get(), 0, file_header_size), source);
}

void convert_stream(const std::string& source, const std::string& session_dir, const std::string& session) {
    const std::string name = source == "-" ? "standard input" : source;
    const UniqueFd input(source == "-" ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                       : open(source.c_str(), O_RDONLY | O_CLOEXEC));
    if (!input) {
        const int reason = errno;
        throw os_error("cannot read " + name, reason);
    }
    if (isatty(input.get()) != 0) {
        throw Error(name + " is a terminal",
                    "Pipe a stream into it, as in 'operf --stream=- ./program | opimport -'.");
    }
    // Ignore the first Ctrl-C: it reaches the whole pipeline, and the recorder still has data to send.
    struct sigaction once{};
    once.sa_handler = [](int) {};
    once.sa_flags = static_cast<int>(SA_RESETHAND | SA_RESTART);
    if (lseek(input.get(), 0, SEEK_CUR) < 0) {
        sigaction(SIGINT, &once, nullptr);
    }
    const Directory dir = open_for_writing(session_dir);
    const UniqueFd lock = lock_for_import(dir);
    const ImportedStream imported = import_stream(input.get(), name, dir, session);
    for (const Warning& warning : imported.warnings) {
        notice("warning: " + warning.message);
    }
    notice(fmt::format("wrote {} samples to {}, and kept {} images", imported.samples,
                       dir.make_directory(layout::sessions).path_of(session), imported.images));
}

}  // namespace op

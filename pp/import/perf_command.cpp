#include "pp/import/perf_command.h"

#include "libop/base/file_io.h"
#include "libop/stream/perf_magic.h"

#include <sys/stat.h>
#include <unistd.h>

namespace op {
namespace {

bool has_perf_magic(const std::string& path) {
    const UniqueFd file = open_regular_file(path);
    return file && is_perf_magic(read_at(file.get(), 0, perf_magic.size()));
}

bool is_open_on_directory(const StreamInput& input) {
    struct stat status{};
    return fstat(input.fd(), &status) == 0 && S_ISDIR(status.st_mode);
}

}  // namespace

bool is_perf_data(const std::string& source) {
    return has_perf_magic(source) || has_perf_magic(source + "/data");
}

bool is_from_perf(StreamInput& input) {
    return is_open_on_directory(input) ? is_perf_data(descriptor_path(input.fd()))
                                       : is_perf_magic(input.peek_exactly(perf_magic.size()));
}

void exec_perf_importer(StreamInput& input, PerfImportRequest request) {
    request.input_name = input.name();
    request.magic = is_open_on_directory(input) ? "" : input.peek_exactly(perf_magic.size());
    Arguments words = request.to_arguments();
    words.emplace(words.begin(), perf_importer_name);
    std::vector<char*> pointers(words.size() + 1);
    std::ranges::transform(words, pointers.begin(), [](std::string& word) { return word.data(); });
    const std::string program = sibling_program("oprofiled");
    if (dup2(input.fd(), STDIN_FILENO) == STDIN_FILENO) {
        execv(program.c_str(), pointers.data());
    }
    const int reason = errno;
    throw os_error("cannot run " + program, reason,
                   "Install opkin whole: oprofiled belongs beside opimport.");
}

}  // namespace op

#include "daemon/import/import_main.h"

#include "daemon/import/perf_import.h"
#include "libop/base/file_io.h"
#include "libop/base/progress.h"
#include "libop/base/quantity.h"
#include "libop/events/machine.h"
#include "libop/format/layout.h"
#include "libop/images/image_store.h"
#include "libop/stream/stream_import.h"
#include "libop/writer/draft_session.h"
#include "libop/writer/import_lock.h"
#include "libop/writer/open_for_writing.h"
#include "libop/writer/session_folder.h"

#include <fmt/format.h>
#include <sys/prctl.h>

namespace op {
namespace {

/// A recording is read twice, so what comes through a pipe is held in a file without a name.
UniqueFd spool(StreamInput input, std::string_view magic, const Directory& sessions) {
    const std::string name = fmt::format(".spool.{}", getpid());
    const std::string label = fmt::format("a copy of {} in {}", input.name(), sessions.path());
    UniqueFd file = sessions.open_file(name, O_RDWR | O_CREAT | O_EXCL);
    sessions.remove(name);
    write_all(file.get(), magic, label);
    SpaceBudget space(SpaceUse::essential);
    for (std::string_view piece; !(piece = input.peek(mebibyte)).empty(); input.skip(piece.size())) {
        space.check(file.get(), piece.size(), false, label);
        write_all(file.get(), piece, label);
        space.add(piece.size(), false);
    }
    return file;
}

UniqueFd open_input(const PerfImportRequest& request, const Directory& sessions) {
    UniqueFd input(fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0));
    struct stat status{};
    fstat(input.get(), &status);
    const bool is_whole_file =
        S_ISREG(status.st_mode) && lseek(input.get(), 0, SEEK_CUR) == std::ssize(request.magic);
    if (is_whole_file || S_ISDIR(status.st_mode)) {
        return input;
    }
    return spool({std::move(input), request.input_name}, request.magic, sessions);
}

}  // namespace

int run_perf_importer(const Arguments& arguments) {
    outlast_interrupt(STDIN_FILENO);
    prctl(PR_SET_NAME, "opimport");  // Or scripts that look for the daemon would find this.
    raise_open_file_limit();
    const PerfImportRequest request = PerfImportRequest::from_arguments(arguments);
    const Directory dir = open_for_writing(request.session_dir);
    const UniqueFd lock = lock_for_import(dir);
    const Directory sessions = dir.make_directory(layout::sessions);
    PerfFile file = PerfFile::open(open_input(request, sessions), request.input_name);

    const Progress progress("importing");
    const DraftSession draft(sessions.duplicate());
    const ImportedPerfData imported =
        import_perf_data(std::move(file), BuildIdSearch(request.search, default_perf_cache()), request.by_cpu,
                         std::make_shared<SessionFolder>(draft.folder()),
                         std::make_shared<ImageStore>(dir.make_directory(layout::images)));
    check_session_is_new(dir, request.session);
    draft.publish(request.session);

    for (const Warning& warning : imported.warnings) {
        print_warning(warning.message);
    }
    notice(fmt::format("wrote {} samples to {}{}, and found {} of its {} images", imported.samples,
                       sessions.path_of(request.session),
                       imported.lost != 0 ? fmt::format(" ({} were lost)", imported.lost) : "",
                       imported.found_images, imported.images));
    return 0;
}

}  // namespace op

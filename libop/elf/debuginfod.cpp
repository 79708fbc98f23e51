#include "libop/elf/debuginfod.h"

#include "libop/base/text.h"
#include "libop/base/tool.h"

#include <dlfcn.h>

#include <cstdlib>
#include <mutex>

namespace op {
namespace {

class Client {
public:
    Client() {
        void* library = dlopen("libdebuginfod.so.1", RTLD_NOW);
        if (library == nullptr) {
            notice(
                "warning: DEBUGINFOD_URLS is ignored: libdebuginfod.so.1 is not installed (Debian: "
                "libdebuginfod1)");
            return;
        }
        const auto begin = reinterpret_cast<void* (*)()>(dlsym(library, "debuginfod_begin"));
        find_ = reinterpret_cast<Find>(dlsym(library, "debuginfod_find_debuginfo"));
        handle_ = begin != nullptr && find_ != nullptr ? begin() : nullptr;
    }

    [[nodiscard]] UniqueFd find(std::string_view build_id) const {
        if (handle_ == nullptr) {
            return {};
        }
        const int fd = find_(handle_, reinterpret_cast<const unsigned char*>(build_id.data()),
                             static_cast<int>(build_id.size()), nullptr);
        return fd < 0 ? UniqueFd{} : UniqueFd{fd};
    }

private:
    using Find = int (*)(void* handle, const unsigned char* build_id, int size, char** path);

    Find find_ = nullptr;
    void* handle_ = nullptr;  // Lasts as long as the process, so that connections are reused.
};

constexpr std::size_t longest_build_id_to_ask_for = 64;

}  // namespace

std::unique_ptr<ElfFile> fetch_debug_file(std::string_view build_id) {
    const char* urls = secure_getenv("DEBUGINFOD_URLS");
    if (urls == nullptr || trim(urls).empty() || build_id.empty() ||
        build_id.size() > longest_build_id_to_ask_for) {
        return nullptr;
    }
    static const Client client;
    static std::mutex mutex;  // A client serves one thread at a time.
    const std::scoped_lock lock(mutex);
    std::unique_ptr<ElfFile> file = ElfFile::open(client.find(build_id));
    return file && file->build_id() == build_id ? std::move(file) : nullptr;
}

}  // namespace op

#include "libop/elf/debuginfod.h"

#include "libop/base/error.h"
#include "libop/base/text.h"
#include "libop/elf/debuginfod_request.h"

#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <map>
#include <mutex>
#include <random>

namespace op {
namespace {

constexpr std::size_t max_build_id_size = 64;
constexpr std::chrono::seconds default_timeout{15};
constexpr std::chrono::seconds probe_timeout{3};

std::string_view environment_value(const char* name) {
    const char* value = secure_getenv(name);
    return value != nullptr ? trim(value) : "";
}

/// As in libdebuginfod, 0 or less means no timeout.
std::chrono::seconds timeout_from_environment() {
    constexpr std::uint64_t day = 86400;
    const std::string_view text = environment_value("DEBUGINFOD_TIMEOUT");
    const std::optional<std::uint64_t> count = text.starts_with('-') ? 0 : parse_number(text);
    return count ? std::chrono::seconds(*count == 0 ? day : std::min(*count, day)) : default_timeout;
}

/// The URL, without any policy or password.
std::string server_label(const std::string& server) {
    std::string url = server.substr(server.rfind(' ') + 1);
    const std::size_t scheme_end = url.find("://");
    const std::size_t host = scheme_end == std::string::npos ? 0 : scheme_end + 3;
    const std::size_t at = url.rfind('@', url.find('/', host));
    return at == std::string::npos || at < host ? url : url.erase(host, at + 1 - host);
}

/// A build ID that no server has, and that is not in the cache of failed lookups.
std::string random_build_id() {
    std::random_device random;
    std::string id(20, '\0');
    std::ranges::generate(id, [&] { return static_cast<char>(random()); });
    return id;
}

bool is_failure(int error) {
    return error != 0 && error != ENOENT && error != EFBIG;
}

class Servers {
public:
    Servers() {
        std::string policy;  // Such as "ima:enforcing", which applies to the URLs after it.
        std::string_view words = environment_value("DEBUGINFOD_URLS");
        for (std::string_view word = take_word(words); !word.empty(); word = take_word(words)) {
            if (word.starts_with("ima:")) {
                policy = fmt::format("{} ", word);
            } else {
                servers_.push_back(policy + std::string(word));
            }
        }
    }

    void fetch(std::string_view build_id, std::string_view purpose, const Announce& announce) {
        const std::scoped_lock lock(mutex_);
        if (servers_.empty() || !paths_.try_emplace(std::string(build_id)).second) {
            return;
        }
        if (announce) {
            announce(printable(fmt::format("asking {} for {}", labels(), purpose)));
        }
        const DebuginfodReply reply = request_debug_file(join(servers_, " "), build_id, timeout_);
        paths_[std::string(build_id)] = reply.path;
        if (reply.error == ELIBACC) {
            problems_.emplace_back(
                "DEBUGINFOD_URLS is ignored: libdebuginfod.so.1 is not installed (Debian: libdebuginfod1)");
            servers_.clear();
        } else if (is_failure(reply.error)) {
            drop_failing_servers(reply.error);
        }
    }

    std::string path_of(std::string_view build_id) {
        const std::scoped_lock lock(mutex_);
        const auto found = paths_.find(std::string(build_id));
        return found != paths_.end() ? found->second : "";
    }

    std::vector<std::string> problems() {
        const std::scoped_lock lock(mutex_);
        return problems_;
    }

private:
    [[nodiscard]] std::string labels() const {
        std::vector<std::string> each;
        std::ranges::transform(servers_, std::back_inserter(each), server_label);
        return join(each, ", ");
    }

    // Finds the servers that fail, and drops them. libdebuginfod asks all servers at once and does not say
    // which failed. We cannot ask them one by one instead: it would cache the first one's miss for all.
    void drop_failing_servers(int error) {
        const auto fails_probe = [&](const std::string& server) {
            const int own_error =
                request_debug_file(server, random_build_id(), std::min(timeout_, probe_timeout)).error;
            if (is_failure(own_error)) {
                add_warning(server_label(server), own_error);
            }
            return is_failure(own_error);
        };
        if (servers_.size() == 1 || std::erase_if(servers_, fails_probe) == 0) {
            add_warning(labels(), error);
            servers_.clear();
        }
    }

    void add_warning(const std::string& label, int error) {
        const std::string reason =
            error == ETIME
                ? fmt::format("no answer in {} s (DEBUGINFOD_TIMEOUT sets the wait)", timeout_.count())
                : errno_text(error);
        problems_.push_back(fmt::format(
            "gave up on the debuginfod server {}, so names or lines may be missing: {}", label, reason));
    }

    std::mutex mutex_;
    std::chrono::seconds timeout_ = timeout_from_environment();
    std::vector<std::string> servers_;          // Each a URL, after its policy if it has one.
    std::map<std::string, std::string> paths_;  // By build ID. Empty if the fetch failed.
    std::vector<std::string> problems_;
};

Servers& servers() {
    static Servers all;
    return all;
}

}  // namespace

bool has_debuginfod_servers() {
    return !environment_value("DEBUGINFOD_URLS").empty();
}

bool fetch_debug_file(std::string_view build_id, std::string_view purpose, const Announce& announce) {
    if (build_id.empty() || build_id.size() > max_build_id_size) {
        return false;
    }
    servers().fetch(build_id, purpose, announce);
    return open_fetched_file(build_id) != nullptr;
}

std::unique_ptr<ElfFile> open_fetched_file(std::string_view build_id) {
    const std::string path = servers().path_of(build_id);
    std::unique_ptr<ElfFile> file = path.empty() ? nullptr : ElfFile::open(path);
    return file && file->build_id() == build_id ? std::move(file) : nullptr;
}

std::vector<std::string> debuginfod_problems() {
    return servers().problems();
}

}  // namespace op

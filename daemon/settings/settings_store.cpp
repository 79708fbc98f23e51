#include "daemon/settings/settings_store.h"

#include "daemon/output/leftovers.h"
#include "daemon/settings/daemonrc_text.h"
#include "libop/base/encoding.h"
#include "libop/base/file_io.h"
#include "libop/base/text.h"
#include "libop/events/machine.h"

#include <pwd.h>
#include <sys/file.h>

#include <cstdlib>
#include <cstring>

namespace op {
namespace {

constexpr const char* in_force_name = "daemonrc";
constexpr const char* deferred_name = "daemonrc_new";

std::string home_directory() {
    const char* home = std::getenv("HOME");
    if (home != nullptr && *home != '\0') {
        return home;
    }
    const passwd* user = getpwuid(geteuid());
    return user != nullptr ? user->pw_dir : "/root";
}

}  // namespace

SettingsStore::SettingsStore(bool will_write) : directory_({}, home_directory() + "/.oprofile") {
    if (will_write || access(directory_.path().c_str(), F_OK) == 0) {
        directory_ = Directory::create(directory_.path());
        TEMP_FAILURE_RETRY(flock(directory_.fd(), LOCK_EX));
        remove_drafts(directory_);
    }
}

std::optional<std::string> SettingsStore::read(const std::string& name) const {
    if (!directory_.contains(name)) {
        return std::nullopt;
    }
    constexpr std::size_t max_size = std::size_t{1} << 20U;
    const std::string path = directory_.path_of(name);
    std::optional<std::string> text = read_file(path, max_size);
    if (!text) {
        const int reason = errno;
        throw os_error("cannot read " + path, reason,
                       reason == EFBIG ? "It may have 1 MiB at most. Remove it." : "");
    }
    return text;
}

std::optional<Settings> SettingsStore::load(const std::string& name) const {
    const std::optional<std::string> text = read(name);
    return text ? std::optional(parse_settings(*text, directory_.path_of(name))) : std::nullopt;
}

void SettingsStore::check(const Settings& settings) const {
    const CaptureOptions& capture = settings.recorder.capture;
    try {
        std::ignore = plan_capture(capture, probe_counters());
    } catch (const Error&) {
        for (const char* name : {deferred_name, in_force_name}) {
            if (const std::optional<std::string> text = read(name)) {
                check_event_lines(*text, directory_.path_of(name), capture.events);
            }
        }
        throw;
    }
}

Settings SettingsStore::in_force() const {
    return load(in_force_name).value_or(Settings{});
}

std::optional<Settings> SettingsStore::deferred() const {
    return load(deferred_name);
}

std::optional<std::string> SettingsStore::salvage_session_dir() const {
    const std::string text = decode_text(read(in_force_name).value_or("")).value_or("");
    std::string lines;
    for (const std::string_view line : split_lines(text)) {
        if (strcasestr(std::string(line).c_str(), "SESSION_DIR") != nullptr) {
            lines.append(line) += '\n';
        }
    }
    try {
        return parse_settings(lines, in_force_name).session_dir;
    } catch (const Error&) {
        return std::nullopt;
    }
}

void SettingsStore::put_in_force(const Settings& settings) const {
    // A file that says the same already is left as its owner wrote it.
    if (load(in_force_name) != settings) {
        directory_.replace_file(
            in_force_name, update_assignments(read(in_force_name).value_or(""), format_settings(settings)));
    }
    directory_.remove(deferred_name);
}

void SettingsStore::defer(const Settings& settings) const {
    directory_.replace_file(deferred_name, format_settings(settings));
}

}  // namespace op

// $HOME/.oprofile: the settings in force, and those that wait for the daemon to end.
#pragma once

#include "daemon/settings/settings.h"
#include "libop/files/directory.h"

namespace op {

/// While one exists, other opcontrol commands of the same user wait.
class SettingsStore {
public:
    /// Creates the directory only if `will_write`.
    explicit SettingsStore(bool will_write);

    [[nodiscard]] Settings in_force() const;
    [[nodiscard]] std::optional<Settings> deferred() const;

    /// For a daemonrc with a bad line: the session directory that it names. Nothing if that is the bad line.
    [[nodiscard]] std::optional<std::string> salvage_session_dir() const;

    /// Throws if this machine cannot sample as `settings` say, naming the line of any stored event at fault.
    void check(const Settings& settings) const;

    /// Drops any that were deferred.
    void put_in_force(const Settings& settings) const;
    void defer(const Settings& settings) const;

private:
    [[nodiscard]] std::optional<std::string> read(const std::string& name) const;
    [[nodiscard]] std::optional<Settings> load(const std::string& name) const;

    Directory directory_;  ///< If it does not exist, it is not open, and contains nothing.
};

}  // namespace op

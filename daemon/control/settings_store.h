// $HOME/.oprofile: the settings in force, and those that wait for the daemon to end.
#pragma once

#include "daemon/control/settings.h"
#include "libop/base/directory.h"

namespace op {

/// While one exists, other opcontrol commands of the same user wait.
class SettingsStore {
public:
    /// Creates the folder only if `will_write`.
    explicit SettingsStore(bool will_write);

    [[nodiscard]] Settings in_force() const;
    [[nodiscard]] std::optional<Settings> deferred() const;

    /// Drops any that were deferred.
    void put_in_force(const Settings& settings) const;
    void defer(const Settings& settings) const;

private:
    [[nodiscard]] std::optional<Settings> load(const std::string& name) const;

    std::optional<Directory> folder_;
};

}  // namespace op

// The one table of the recorder's settings. It drives the flags of opcontrol, oprofiled and operf, daemonrc,
// the daemon's arguments and `opcontrol --status`. A new setting is a field of Settings and a row.
#pragma once

#include "daemon/settings/settings.h"
#include "libop/base/text.h"

#include <algorithm>
#include <functional>

namespace op {

/// A set of commands.
using Tools = unsigned;
inline constexpr Tools in_opcontrol = 1U;
inline constexpr Tools in_oprofiled = 2U;
inline constexpr Tools in_operf = 4U;
inline constexpr Tools in_all_tools = in_opcontrol | in_oprofiled | in_operf;

/// Parses `value` into `settings`. Throws if it is bad, calling the setting `name`.
using Setter = std::function<void(Settings& settings, std::string_view name, const std::string& value)>;

/// Access to one member of Settings. The text is as in daemonrc.
struct SettingField {
    Setter parse;
    std::function<std::string(const Settings&)> format;
    std::function<void(const Settings& from, Settings& to)> copy;
};

/// Becomes an Option of each of `tools`.
struct SettingFlag {
    Tools tools = 0;
    std::string name;
    char letter = 0;
    std::string value_name;
    std::string help;
    Setter parse;  ///< Null if the flag takes the same text as daemonrc.
    std::vector<std::string> choices;
};

struct Setting {
    std::string key;  ///< In daemonrc. Empty if it is not stored.
    SettingField field;
    /// opcontrol passes a value that is not the default to oprofiled with the first flag that oprofiled has.
    std::vector<SettingFlag> flags;
    std::string status;  ///< Its line in --status, with {} for the value. Empty for none.
    /// When that line is shown. If null, whenever the value is not the default.
    bool (*is_shown)(const Settings&) = nullptr;

    [[nodiscard]] const std::string& name() const { return flags.front().name; }
    [[nodiscard]] std::string default_value() const { return field.format({}); }
};

/// The events take a key each, which is this and a number.
inline constexpr const char* event_key_prefix = "CHOSEN_EVENTS_";

/// In the order of daemonrc.
[[nodiscard]] const std::vector<Setting>& setting_table();

/// --help and --status each have an order of their own. `names` gives it, separated by spaces. Items that it
/// leaves out, such as a new row's, come last.
template <class Item>
void order_by_name(std::vector<Item>& items, std::string_view names) {
    const std::vector<std::string_view> order = split(names, ' ');
    std::ranges::stable_sort(items, {}, [&](const Item& item) {
        return std::ranges::find(order, std::string_view(item.name)) - order.begin();
    });
}

}  // namespace op

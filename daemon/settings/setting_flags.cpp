#include "daemon/settings/setting_flags.h"

#include "libop/base/text.h"

#include <fmt/format.h>

namespace op {
namespace {

void check_kernel_range(const std::string& text) {
    const std::vector<std::string> ends = split_list(text);
    if (ends.size() != 2 ||
        parse_number(ends[0], 16).value_or(UINT64_MAX) >= parse_number(ends[1], 16).value_or(0)) {
        throw invalid_value("--kernel-range", text,
                            "Give START,END in hex, or leave it out: it is never needed.");
    }
}

}  // namespace

void GivenSettings::copy_to(Settings& settings) const {
    for (const Setting& row : setting_table()) {
        if (names.contains(row.name())) {
            row.field.copy(values, settings);
        }
    }
    for (const auto& [key, value] : values.other_keys) {
        settings.other_keys[key] = value;
    }
}

std::vector<Option> with_setting_flags(Tools tool, GivenSettings& given, const std::vector<Option>& own,
                                       std::string_view order) {
    std::vector<Option> options;
    for (const Setting& row : setting_table()) {
        for (const SettingFlag& flag : row.flags) {
            const auto apply = [&given, &row, &flag](const std::string& value) {
                (flag.parse ? flag.parse : row.field.parse)(given.values, "--" + flag.name, value);
                given.names.insert(row.name());
            };
            if ((flag.tools & tool) != 0) {
                options.push_back({flag.name, flag.letter, flag.value_name, flag.help, apply, flag.choices});
            }
        }
    }
    options.insert(options.end(), own.begin(), own.end());
    order_by_name(options, order);
    return options;
}

void check_stack_size(const GivenSettings& given, const std::string& stacks_flag) {
    if (given.names.contains("stack-size") && given.values.recorder.capture.depth() == 0) {
        throw Error("--stack-size was given, but no stacks are being recorded",
                    "Add " + stacks_flag + ", or leave out --stack-size.");
    }
}

Option obsolete_flag(const ObsoleteOption& option, GivenSettings& given) {
    const auto apply = [option, &given](const std::string& value) {
        if (option.name == kernel_range_option.name) {
            check_kernel_range(value);
        } else if (option.value_name == "N") {
            std::ignore = buffer_size_argument(fmt::format("--{}", option.name), value);
        }
        notice(fmt::format("--{} has no effect: {}", option.name, option.reason));
        given.names.emplace(option.name);
        if (!option.key.empty()) {
            given.values.other_keys[std::string(option.key)] = value;
        }
    };
    return {std::string(option.name), 0, std::string(option.value_name),
            "accepted for old scripts; has no effect", apply};
}

}  // namespace op

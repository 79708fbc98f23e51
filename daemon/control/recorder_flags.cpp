#include "daemon/control/recorder_flags.h"

namespace op {

std::vector<Option> recorder_flags(RecorderOptions& options) {
    const auto add_events = [&options](const std::string& list) {
        append_event_specs(list, options.capture.events);
    };
    return {
        {"events", 'e', "SPEC,...", "sample these: name[:count[:unitmask[:kernel[:user]]]]", add_events},
        {"event", 0, "SPEC,...", "", add_events},
        {"frequency", 0, "HZ", "samples a second on a busy CPU (default 1000)",
         [&options](const std::string& value) {
             options.capture.frequency = frequency_argument("--frequency", value);
         }},
        {"no-keep-images", 0, "", no_keep_help,
         [&options](const std::string&) { options.keep.copy = false; }},
        {"keep-images", 0, "", "", [&options](const std::string&) { options.keep.copy = true; }},
        {"max-image-size", 0, "MIB", image_size_help,
         [&options](const std::string& value) {
             options.keep.most_size = image_size_argument("--max-image-size", value);
         }},
        {"driver", 0, "NAME", driver_help,
         [&options](const std::string& value) {
             options.capture.driver = driver_argument("--driver", value);
         }},
        {"nmi-source", 0, "NAME", source_help,
         [&options](const std::string& value) {
             options.capture.source = source_argument("--nmi-source", value);
         }},
    };
}

Option stack_size_flag(CaptureOptions& options, bool& given) {
    return {"stack-size", 0, "BYTES", stack_size_help, [&options, &given](const std::string& value) {
                options.stack_size = stack_size_argument("--stack-size", value);
                given = true;
            }};
}

void check_stack_size(const CaptureOptions& options, bool given, const std::string& stacks_flag) {
    if (given && options.stack_depth == 0) {
        throw Error("--stack-size was given, but no stacks are being recorded",
                    "Add " + stacks_flag + ", or leave out --stack-size.");
    }
}

void announce(const DriverInfo& driver) {
    for (const std::string& text : driver.notices) {
        notice(text);
    }
    for (const Warning& warning : driver.warnings) {
        notice(warning.message);
    }
}

}  // namespace op

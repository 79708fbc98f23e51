// What --verbose tells of a recording, under OProfile's topics.
#pragma once

#include "daemon/drivers/driver.h"
#include "daemon/pipeline/pipeline.h"

namespace op {

/// Writes to standard error, which for the daemon is its log.
class VerboseLog {
public:
    explicit VerboseLog(std::vector<std::string> topics) : topics_(std::move(topics)) {}

    void tell_of(const DriverInfo& driver) const;
    void tell_of(const Harvest& harvest) const;

private:
    void tell_of_images(const TablesPage& tables) const;
    void say(std::string_view topic, std::string_view message) const;

    std::vector<std::string> topics_;
};

}  // namespace op

// What --verbose tells of a recording, under OProfile's topics.
#pragma once

#include "daemon/drivers/driver.h"
#include "daemon/pipeline/pipeline.h"

namespace op {

/// Writes to standard error, which for the daemon is its log.
class VerboseLog {
public:
    explicit VerboseLog(std::vector<std::string> topics) : topics_(std::move(topics)) {}

    void write(const DriverInfo& driver) const;
    void write(const WindowOutput& output) const;

private:
    void write_images(const TablesPage& tables) const;
    void write_line(std::string_view topic, std::string_view message) const;

    std::vector<std::string> topics_;
};

}  // namespace op

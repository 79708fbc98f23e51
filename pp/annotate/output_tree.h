// --output-dir: a folder that mirrors the paths of the source files.
//
// The paths come from debug data, which anyone can write. None of them leads out of the folder, and
// no source file is ever replaced by its annotation.
#pragma once

#include "libop/files/directory.h"
#include "pp/output/output.h"

namespace op {

class OutputTree {
public:
    /// Creates the folder. Throws, before any file is written, if one would take the place of a source.
    OutputTree(const std::string& folder, const std::vector<std::string>& sources);

    /// A new file in place of any earlier annotation. Follows no link.
    [[nodiscard]] Output create(const std::string& source) const;

private:
    Directory root_;
};

}  // namespace op

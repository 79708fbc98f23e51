// --output-dir: a directory that mirrors the paths of the source files.
//
// The paths come from untrusted debug data. None may lead out of the directory, and no source file is ever
// overwritten by its annotation.
#pragma once

#include "libop/files/directory.h"
#include "pp/output/output.h"

namespace op {

class OutputTree {
public:
    /// Creates the directory. Throws if any annotation would overwrite a source file.
    OutputTree(const std::string& dir, const std::vector<std::string>& sources);

    /// Creates the output file for `source`, replacing any earlier one. Follows no symbolic link.
    [[nodiscard]] Output create(const std::string& source) const;

private:
    Directory root_;
};

}  // namespace op

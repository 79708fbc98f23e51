// Builds small programs with the real compilers and linkers, and asks binutils where things are.
#pragma once

#include "libop/base/address.h"
#include "libop/elf/elf_file.h"
#include "tests/unit/support.h"

#include <memory>
#include <string>
#include <vector>

namespace op::test {

class Workshop : public ScratchFolder {
public:
    /// Runs a shell command in the folder and returns its output. Fails the test if it fails.
    std::string run(const std::string& command) const;

    [[nodiscard]] std::string read(const std::string& name) const;
    [[nodiscard]] std::unique_ptr<ElfFile> open(const std::string& name) const;

    /// According to nm.
    [[nodiscard]] ElfAddress address(const std::string& file, const std::string& symbol) const;

    /// The values for -fuse-ld: bfd, gold, lld and mold.
    [[nodiscard]] static std::vector<std::string> linkers();
};

}  // namespace op::test

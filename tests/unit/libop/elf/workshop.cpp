#include "tests/unit/libop/elf/workshop.h"

#include "libop/base/file_io.h"
#include "libop/base/text.h"

#include <fmt/format.h>
#include <spawn.h>
#include <sys/wait.h>

#include <array>

namespace op::test {

std::string Workshop::run(const std::string& command) const {
    std::string shell = "sh";
    std::string option = "-ec";
    std::string script = fmt::format("cd '{}'; exec >.output 2>&1; {}", path(), command);
    const std::array<char*, 4> arguments{shell.data(), option.data(), script.data(), nullptr};
    pid_t child = 0;
    int status = 0;
    CPPUNIT_ASSERT_EQUAL(0, posix_spawnp(&child, "sh", nullptr, nullptr, arguments.data(), environ));
    CPPUNIT_ASSERT_EQUAL(child, waitpid(child, &status, 0));
    std::string output = read(".output");
    CPPUNIT_ASSERT_EQUAL_MESSAGE(command + "\n" + output, 0, status);
    return output;
}

std::string Workshop::read(const std::string& name) const {
    return read_file(*this / name).value_or("");
}

std::unique_ptr<ElfFile> Workshop::open(const std::string& name) const {
    std::unique_ptr<ElfFile> file = ElfFile::open(*this / name);
    CPPUNIT_ASSERT_MESSAGE(name, file != nullptr);
    return file;
}

ElfAddress Workshop::address(const std::string& file, const std::string& symbol) const {
    const std::string found = run(fmt::format("nm {} | awk '$3 == \"{}\" {{ print $1 }}'", file, symbol));
    const std::uint64_t value = parse_number(trim(found), 16).value_or(0);
    CPPUNIT_ASSERT_MESSAGE(symbol + " is not in " + file, value != 0);
    return {value};
}

std::vector<std::string> Workshop::linkers() {
    return {"bfd", "gold", "lld", "mold"};
}

}  // namespace op::test

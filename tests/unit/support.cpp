#include "tests/unit/support.h"

#include "libop/base/error.h"

#include <fmt/format.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>

namespace op::test {

ScratchFolder::ScratchFolder() : path_(std::filesystem::temp_directory_path() / "opkin-unit-XXXXXX") {
    CPPUNIT_ASSERT(mkdtemp(path_.data()) != nullptr);
}

ScratchFolder::~ScratchFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
}

std::string ScratchFolder::operator/(std::string_view name) const {
    return fmt::format("{}/{}", path_, name);
}

std::string ScratchFolder::write(std::string_view name, std::string_view content) {
    const std::filesystem::path file = *this / name;
    std::filesystem::create_directories(file.parent_path());
    std::ofstream(file, std::ios::binary) << content;
    return file;
}

std::string error_from(const std::function<void()>& action) {
    try {
        action();
    } catch (const Error& error) {
        return fmt::format("{}\n{}", error.what(), error.cure());
    }
    CPPUNIT_FAIL("no error was thrown");
    return {};
}

void assert_contains(const std::string& text, std::string_view part) {
    CPPUNIT_ASSERT_MESSAGE("any text contains the empty string", !part.empty());
    CPPUNIT_ASSERT_MESSAGE(fmt::format("'{}' is not in: {}", part, text),
                           text.find(part) != std::string::npos);
}

}  // namespace op::test

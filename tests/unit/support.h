// What most unit tests need: CppUnit's macros, a scratch folder, and checks on messages.
#pragma once

#include <cppunit/TestFixture.h>
#include <cppunit/extensions/HelperMacros.h>

#include <functional>
#include <string>
#include <string_view>

// CppUnit's own macro makes a name of the line's number, which two files of a batch may share.
#define REGISTER_SUITE(Suite) const CppUnit::AutoRegisterSuite<Suite> registered_##Suite

namespace op::test {

/// A new empty folder, removed with all that is in it.
class ScratchFolder {
public:
    ScratchFolder();
    ~ScratchFolder();
    ScratchFolder(const ScratchFolder&) = delete;
    ScratchFolder& operator=(const ScratchFolder&) = delete;

    [[nodiscard]] const std::string& path() const { return path_; }
    [[nodiscard]] std::string operator/(std::string_view name) const;

    /// Creates or overwrites a file, and any folders above it. Returns its path.
    std::string write(std::string_view name, std::string_view content);

private:
    std::string path_;
};

/// The cause and the cure of the Error that `action` throws. Fails the test if it throws none.
std::string error_from(const std::function<void()>& action);

void assert_contains(const std::string& text, std::string_view part);

}  // namespace op::test

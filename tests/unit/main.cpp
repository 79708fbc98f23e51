// Runs the unit tests: all of them, or those named. `--list` prints their names, and `--replay` runs a fuzz
// target.
#include "tests/fuzz/target.h"

#include <cppunit/Test.h>
#include <cppunit/TestResultCollector.h>
#include <cppunit/extensions/TestFactoryRegistry.h>
#include <cppunit/ui/text/TestRunner.h>

#include <cstdlib>
#include <iostream>
#include <memory>
#include <string>
#include <vector>

namespace {

void list_tests(const CppUnit::Test& root) {
    for (int suite = 0; suite < root.getChildTestCount(); ++suite) {
        const CppUnit::Test& tests = *root.getChildTestAt(suite);
        for (int test = 0; test < tests.getChildTestCount(); ++test) {
            std::cout << tests.getChildTestAt(test)->getName() << '\n';
        }
    }
}

}  // namespace

int main(int argc, char** argv) {
    unsetenv("DEBUGINFOD_URLS");  // No test may depend on the network.
    std::vector<std::string> names(argv + 1, argv + argc);
    if (!names.empty() && names.front() == "--replay") {
        return op::fuzz::replay({names.begin() + 1, names.end()});
    }
    std::unique_ptr<CppUnit::Test> all{CppUnit::TestFactoryRegistry::getRegistry().makeTest()};
    if (names == std::vector<std::string>{"--list"}) {
        list_tests(*all);
        return 0;
    }
    if (names.empty()) {
        names.emplace_back();
    }
    CppUnit::TextUi::TestRunner runner;
    runner.addTest(all.release());
    bool passed = true;
    for (const std::string& name : names) {
        const std::size_t failures = runner.result().failures().size();
        passed = runner.run(name) && passed;
        if (runner.result().failures().size() == failures) {
            std::cout << "passed " << name << '\n' << std::flush;
        }
    }
    return passed ? 0 : 1;
}

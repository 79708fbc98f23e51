"""Makes a case of each CppUnit test, in each build.

A suite runs in one process, since starting one with a sanitizer takes longer than most tests do.
"""

import functools
import os
import subprocess

import pytest

from live.support.workloads import IS_X86

pytestmark = pytest.mark.sanitized

# They have x86's assembly or registers.
X86_SUITES = {"DamagedImageTest", "DisassemblyTest", "ElfFileTest", "FunctionNamesTest", "InlineChainTest",
              "SharedCodeTest", "SourceLinesTest", "SplitDwarfTest", "StackCaptureTest"}


def pytest_generate_tests(metafunc):
    cases = []
    for build in metafunc.config.getoption("unit_tests"):
        label, _, program = build.partition("=")
        program = os.path.abspath(program)
        names = subprocess.check_output([program, "--list"], text=True).splitlines()
        assert names, f"{program} has no tests"
        for name in names:
            suite, test = name.split("::")[-2:]
            if suite in X86_SUITES and not IS_X86:
                continue
            cases.append(pytest.param(program, name, id=f"{label}-{suite}.{test}",
                                      marks=pytest.mark.xdist_group(f"unit-{label}-{suite}")))
    metafunc.parametrize("program, name", cases)


def suite_of(name):
    return name.rpartition("::")[0]


@pytest.fixture(scope="session")
def run_suite(request, scale):
    """Runs those of a suite's tests that were selected, once."""
    selected = [item.callspec.params for item in request.session.items if item.originalname == "test_unit"]
    defaults = {"RC_PARAMS": f"seed=1 max_success={100 * scale}", "UBSAN_OPTIONS": "print_stacktrace=1"}

    @functools.cache
    def run(program, suite):
        names = [case["name"] for case in selected
                 if case["program"] == program and suite_of(case["name"]) == suite]
        result = subprocess.run([program, *names], env=defaults | os.environ, stdin=subprocess.DEVNULL,
                                stdout=subprocess.PIPE, stderr=subprocess.STDOUT, errors="backslashreplace")
        passed = {name for name in names if f"passed {name}\n" in result.stdout}
        # A leak is reported at the exit, and could be any test's.
        return result, set() if result.returncode != 0 and len(passed) == len(names) else passed

    return run


def test_unit(run_suite, program, name):
    result, passed = run_suite(program, suite_of(name))
    if name not in passed:
        pytest.fail(f"{program} ended with status {result.returncode}\n{result.stdout}", pytrace=False)

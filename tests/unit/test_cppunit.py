"""Runs each CppUnit test, in each build, as a case and a process of its own."""

import os
import subprocess

import pytest

pytestmark = pytest.mark.sanitized


def pytest_generate_tests(metafunc):
    cases = []
    for build in metafunc.config.getoption("unit_tests"):
        label, _, program = build.partition("=")
        program = os.path.abspath(program)
        names = subprocess.check_output([program, "--list"], text=True).splitlines()
        assert names, f"{program} has no tests"
        for name in names:
            suite, test = name.split("::")[-2:]
            cases.append(pytest.param(program, name, id=f"{label}-{suite}.{test}"))
    metafunc.parametrize("program, name", cases)


def test_unit(program, name, scale):
    defaults = {"RC_PARAMS": f"seed=1 max_success={100 * scale}", "UBSAN_OPTIONS": "print_stacktrace=1"}
    result = subprocess.run([program, name], env=defaults | os.environ, stdin=subprocess.DEVNULL,
                            stdout=subprocess.PIPE, stderr=subprocess.STDOUT, errors="backslashreplace")
    if result.returncode != 0:
        pytest.fail(f"{program} {name} ended with status {result.returncode}\n{result.stdout}", pytrace=False)

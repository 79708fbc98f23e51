"""Gives each fuzz target its seeds and its past findings, in each build of the unit tests."""

import os
import subprocess
from pathlib import Path

import pytest

CORPUS = Path(__file__).parent / "corpus"
TARGETS = sorted(folder.name for folder in CORPUS.iterdir())


def pytest_generate_tests(metafunc):
    builds = dict(build.split("=", 1) for build in metafunc.config.getoption("unit_tests"))
    metafunc.parametrize("program", [os.path.abspath(path) for path in builds.values()], ids=list(builds))


def test_every_fuzz_target_has_a_corpus(program):
    assert subprocess.check_output([program, "--replay"], text=True).split() == TARGETS


@pytest.mark.parametrize("target", TARGETS)
def test_fuzz_corpus(program, target):
    inputs = sorted((CORPUS / target).iterdir())
    result = subprocess.run([program, "--replay", target, *inputs], stderr=subprocess.PIPE,
                            errors="replace", env={"UBSAN_OPTIONS": "print_stacktrace=1"} | os.environ)
    assert result.returncode == 0, result.stderr
    assert str(inputs[-1]) in result.stderr

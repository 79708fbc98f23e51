"""With --sanitized, the commands were built with a sanitizer, and a test fails if one of them reports."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest


def pytest_addoption(parser):
    parser.getgroup("opkin").addoption("--sanitized", action="store_true",
                                       help="run only the unit tests and those marked `sanitized`")


def pytest_collection_modifyitems(config, items):
    if config.getoption("sanitized"):
        items[:] = [item for item in items if item.get_closest_marker("sanitized")]


@pytest.fixture(scope="session")
def sanitizer_reports(pytestconfig):
    """The folder that they go to, since nobody reads a daemon's standard error or exit status."""
    symbols = subprocess.check_output(["nm", pytestconfig.getoption("bindir") / "oprofiled"], text=True)
    assert "__asan_init" in symbols or "__tsan_init" in symbols, "the commands have no sanitizer"
    with tempfile.TemporaryDirectory(dir="/tmp") as folder, pytest.MonkeyPatch.context() as environment:
        os.chmod(folder, 0o1777)
        # GCC's UBSan ignores log_path, but ASan reports its abort.
        environment.setenv("UBSAN_OPTIONS", "print_stacktrace=1:abort_on_error=1")
        environment.setenv("ASAN_OPTIONS", f"log_path={folder}/asan:handle_abort=1")
        # Debian's clang 19 looks only for its own release's symbolizer.
        symbolizer = shutil.which("llvm-symbolizer") or ""
        environment.setenv("TSAN_OPTIONS", f"log_path={folder}/tsan:external_symbolizer_path={symbolizer}")
        yield Path(folder)


@pytest.fixture(scope="session", autouse=True)
def reports_folder(request):
    return request.getfixturevalue("sanitizer_reports") if request.config.getoption("sanitized") else None


@pytest.fixture(autouse=True)
def no_sanitizer_reports(reports_folder):
    yield
    reports = []
    for file in reports_folder.iterdir() if reports_folder else []:
        reports.append(file.read_text(errors="replace"))
        file.unlink()
    if reports:
        pytest.fail("\n".join(reports), pytrace=False)

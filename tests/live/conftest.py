"""The fixtures of the live tests, which run the installed commands against the real kernel."""

import functools
import os
import pwd
import shutil
import tempfile
from pathlib import Path

import pytest

from .support.browser import start_browser
from .support.cgroup import Cgroup, cgroup_mount
from .support.clickhouse import Fleet, running_shards
from .support.daemon import Daemon
from .support.recording import EVERY_WAY
from .support.report import SCRATCH_PREFIX
from .support.shell import Shell, perf_event_paranoid
from .support.workloads import Workloads


@pytest.fixture(scope="session")
def public_folder():
    """A scratch folder that every user can reach, which pytest's own and the build folder may not be."""
    usual_mask = os.umask(0o022)
    with tempfile.TemporaryDirectory(prefix=SCRATCH_PREFIX, dir="/tmp") as folder:
        os.chmod(folder, 0o755)
        yield Path(folder).resolve()
    os.umask(usual_mask)


@pytest.fixture(scope="session")
def bindir(pytestconfig):
    folder = pytestconfig.getoption("bindir")
    assert folder, "give --bindir, or run the tests with make check"
    return folder.resolve()


@pytest.fixture(scope="session")
def public_bindir(bindir, public_folder):
    return Path(shutil.copytree(bindir, public_folder / "bin"))


@pytest.fixture(scope="session")
def workloads(public_folder):
    return Workloads(public_folder)


@pytest.fixture(scope="session")
def basic(workloads):
    return workloads.build("basic.c")


@pytest.fixture(scope="session")
def deep_threads(workloads):
    return workloads.build("deep_threads.c", "-O2", "-fomit-frame-pointer")


@pytest.fixture(scope="session")
def unit(time_scale):
    """The workloads' argument, in ms. Four units give 1,000 samples, so a point of share is 10 of them."""
    return 250 * time_scale


@pytest.fixture
def shell(bindir, public_folder):
    with tempfile.TemporaryDirectory(dir=public_folder) as home:
        yield Shell(bindir, Path(home))


@pytest.fixture
def current(shell):
    """The folder of the session that operf records, and that reports read by default."""
    return shell.home / "oprofile_data/samples/current"


@pytest.fixture
def unprivileged(public_bindir, public_folder):
    """A shell without root: the user nobody's, or our own if we are not root."""
    with tempfile.TemporaryDirectory(dir=public_folder) as home:
        shell = Shell(public_bindir, Path(home))
        if os.geteuid() == 0:
            user = pwd.getpwnam("nobody")
            os.chown(home, user.pw_uid, user.pw_gid)
            shell = shell.through("setpriv", f"--reuid={user.pw_uid}", f"--regid={user.pw_gid}",
                                  "--clear-groups")
        yield shell


@pytest.fixture
def unprivileged_recorder(unprivileged):
    if perf_event_paranoid() > 2:
        pytest.skip("kernel.perf_event_paranoid is above 2")
    return unprivileged


@pytest.fixture
def recorder(shell):
    """A shell in which operf can record, with or without root."""
    if os.geteuid() != 0 and perf_event_paranoid() > 2:
        pytest.skip("needs root, or kernel.perf_event_paranoid at 2 or lower")
    return shell


@pytest.fixture(scope="session")
def shared_recordings(bindir, public_folder):
    """A function that runs operf once for each list of arguments, and gives the session directory."""
    @functools.cache
    def session_dir_of(*arguments):
        home = Path(tempfile.mkdtemp(dir=public_folder))
        Shell(bindir, home).run("operf", *arguments)
        return home / "oprofile_data"

    return session_dir_of


@pytest.fixture
def copy_recording(recorder, shared_recordings):
    """For tests of reports. Like `recorder.run("operf", ...)`, but the test gets a copy of a shared run."""
    return lambda *arguments: shutil.copytree(shared_recordings(*arguments), recorder.home / "oprofile_data")


@pytest.fixture(params=["recorder", "unprivileged_recorder"])
def user(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(params=EVERY_WAY)
def record(request):
    """A function that records a command and returns a Recording."""
    function, fixture, has_bpf = request.param
    return functools.partial(function, request.getfixturevalue(fixture), has_bpf)


@pytest.fixture
def daemon(shell):
    """Not yet started. However the test ends, no daemon of its session folder is left."""
    if os.geteuid() != 0:
        pytest.skip("needs root")
    daemon = Daemon(shell, shell.home / "session")
    yield daemon
    daemon.close()


@pytest.fixture
def cgroup():
    if os.geteuid() != 0 or cgroup_mount() is None or not os.access(cgroup_mount(), os.W_OK):
        pytest.skip("needs root and a writable cgroup version 2 tree")
    cgroup = Cgroup()
    yield cgroup
    cgroup.remove()


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    with start_browser(tmp_path_factory.mktemp("browser")) as browser:
        yield browser


@pytest.fixture(scope="session")
def shards():
    with running_shards() as shards:
        yield shards


@pytest.fixture
def fleet(shards):
    return Fleet(shards)

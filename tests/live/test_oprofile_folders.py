"""Recording into a folder that holds a session of OProfile's never destroys it."""

import shutil

import pytest

from .support.files import files_in
from .support.oprofile import Demo


class OldFolder:
    """Puts a session that OProfile recorded in the daemon's folder."""

    def __init__(self, daemon):
        self.daemon = daemon
        self.root = daemon.shell.home / "root"
        Demo(self.root)
        self.original = self.root / "home/user/demo/oprofile_data"
        shutil.copytree(self.original, daemon.session_dir)
        self.samples = daemon.session_dir / "samples"

    def copy_to(self, name):
        shutil.copytree(self.original / "samples/current", self.samples / name)

    def assert_kept_as(self, name, notices):
        assert f"report on it with session:{name}\n" in notices
        assert files_in(self.samples / name) == files_in(self.original / "samples/current") != {}
        report = self.daemon.report("-l", f"--root={self.root}", f"session:{name}")
        assert "heavy" in report.values("symbol")


@pytest.fixture
def old(daemon):
    return OldFolder(daemon)


@pytest.mark.parametrize("action, name", [("--reset", "oprofile-current"), ("--save=mine", "mine")])
def test_reset_and_save(daemon, old, action, name):
    old.assert_kept_as(name, daemon.control(action).stderr)


def test_start_takes_a_free_name(daemon, old, basic):
    old.copy_to("oprofile-current")
    notices = daemon.control("--start").stderr
    daemon.shell.run(basic, 25)
    daemon.control("--shutdown")
    assert daemon.report(basic)["samples"] > 0
    daemon.control("--reset")
    old.assert_kept_as("oprofile-current-2", notices)


@pytest.mark.parametrize("flags", [[], ["--append"]])
def test_operf_replaces_neither_current_nor_previous(daemon, old, basic, flags):
    old.copy_to("previous")
    notices = daemon.shell.run("operf", daemon.option, *flags, basic, 25).stderr
    notices += daemon.shell.run("operf", daemon.option, basic, 25).stderr
    old.assert_kept_as("oprofile-current", notices)
    old.assert_kept_as("oprofile-previous", notices)
    assert daemon.report(basic, "session:previous")["samples"] > 0

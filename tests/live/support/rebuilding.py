"""Building opkin again from copies of its sources, with commands that the compiler cache has seen."""

import contextlib
import re
import shlex
import subprocess
import tempfile
from pathlib import Path

from .report import SCRATCH_PREFIX
from .scratch_system import TOP


def commit_sources(repository, builddir):
    """Makes a repository of the checkout as it stands, uncommitted changes included."""
    git = ["git", f"--git-dir={repository}", "-c", "user.name=test", "-c", "user.email=", "-c",
           "commit.gpgsign=false"]
    subprocess.run([*git, "init", "--quiet", "--bare"], check=True)
    if TOP in builddir.parents:
        (repository / "info").mkdir(exist_ok=True)
        (repository / "info/exclude").write_text(f"/{builddir.relative_to(TOP)}\n")
    for command in (["add", "--all"], ["commit", "--quiet", "--message=Sources"]):
        subprocess.run([*git, f"--work-tree={TOP}", *command], cwd=TOP, check=True)


def site_file_like(builddir):
    """Text for CONFIG_SITE, which overrules all that configure is told with the flags of that build."""
    made = dict(re.findall(r"^(\w+) = ?(.*)$", (builddir / "Makefile").read_text(), re.MULTILINE))
    values = {
        "CXX": "ccache " + made["CXX"].removeprefix("ccache ").removesuffix(" -std=c++20"),
        "CPPFLAGS": made["CPPFLAGS"],
        "CXXFLAGS": made["CXXFLAGS"],
        "enable_werror": "yes" if "-Werror" in made["OPKIN_CXXFLAGS"].split() else "no",
        "enable_dependency_tracking": "yes",
    }
    lines = [f"{name}={shlex.quote(value)}" for name, value in values.items()]
    return "\n".join([*lines, 'LDFLAGS="$LDFLAGS -fuse-ld=mold -Wl,--strip-debug"', ""])


def ccache_settings():
    """As a file. debhelper builds with a HOME of its own, where ccache would find an empty cache."""
    shown = subprocess.check_output(["ccache", "--show-config"], text=True)
    return "".join(re.findall(r"^\(.*?\) (\w+ = .+\n)", shown, re.MULTILINE))


@contextlib.contextmanager
def scratch_folder():
    with tempfile.TemporaryDirectory(prefix=SCRATCH_PREFIX, dir="/tmp") as folder:
        yield Path(folder).resolve()


def files_under(folder):
    return {str(file.relative_to(folder)) for file in folder.rglob("*") if not file.is_dir()}

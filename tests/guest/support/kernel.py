"""The kernels that `./bootstrap kernels` unpacks, and building modules for them."""

import contextlib
import fcntl
import os
import shutil
import subprocess
from pathlib import Path

SERIES = ["6.1", "6.12"]
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "opkin"
JOBS = f"--jobs={len(os.sched_getaffinity(0))}"


def make(folder, *arguments):
    """Gives all that it printed. It inherits nothing from the make that may be running the tests."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("MAKE")}
    result = subprocess.run(["make", "-C", folder, *arguments], env={**environment, "LC_ALL": "C"}, text=True,
                            stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    assert result.returncode == 0, result.stdout
    return result.stdout


@contextlib.contextmanager
def locked(file):
    """Against the process that tests the other kernel."""
    with file.open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


@contextlib.contextmanager
def set_aside(file):
    """Afterwards `file` is as it was before, or as absent."""
    kept = file.with_name(file.name + ".kept")
    if file.exists():
        file.rename(kept)
    try:
        yield
    finally:
        file.unlink(missing_ok=True)
        if kept.exists():
            kept.rename(file)


class Kernel:
    def __init__(self, series):
        self.series = series
        self.folder = CACHE / "kernels" / series
        self.image = self.folder / "vmlinuz"
        self.headers = self.folder / "headers"
        self.overlay_module = self.folder / "overlay.ko"

    def is_unpacked(self):
        return (self.folder / "release").exists() and self.overlay_module.exists()

    def release(self):
        return (self.folder / "release").read_text().strip()

    def install_opkin(self, builddir, root, flags=""):
        """Builds opkin.ko afresh and installs it under `root`, as a user would. Gives the build's output."""
        # Set aside, or a later `make install-module` would install a guest's module in place of the user's.
        with locked(builddir / "config.status"), set_aside(builddir / "module/opkin.ko"):
            for stale in (builddir / "module").glob("*.o"):
                stale.unlink()
            output = make(builddir, "module", f"KDIR={self.headers}", f"MODULE_FLAGS={JOBS} {flags}")
            make(builddir, "install-module", f"DESTDIR={root}")
        return output

    def build_helper(self, folder):
        shutil.copytree(Path(__file__).parents[1] / "helper_module", folder, copy_function=shutil.copyfile)
        folder.chmod(0o755)
        make(self.headers, f"M={folder}", JOBS, "modules")
        return folder / "helper.ko"

"""A view of this machine in which anything may be installed."""

import contextlib
import os
import subprocess
from pathlib import Path

TOP = Path(__file__).parents[3]

# The empty /run keeps the packages' scripts from finding this machine's systemd, and the empty
# /lib/modules keeps DKMS from finding its kernels.
SET_UP = """
layers=$1; shift
mount -t tmpfs none "$layers"
for folder in /bin /etc /lib /sbin /usr /var; do
    if [ ! -L $folder ]; then
        upper=$layers$folder
        mkdir "$upper" "$upper.work"
        mount -t overlay -o "lowerdir=$folder,upperdir=$upper,workdir=$upper.work" none $folder
    fi
done
for folder in /run /lib/modules /var/lib/dkms /var/lib/oprofile "$@"; do
    if [ -d "$folder" ]; then mount -t tmpfs -o mode=755 none "$folder"; fi
done
"""


class ScratchSystem:
    def __init__(self, pid):
        self.pid = pid

    def entrance(self, folder):
        """The start of a command that runs inside, in that folder."""
        return ["nsenter", f"--target={self.pid}", "--mount", "env", f"--chdir={folder}"]

    def path(self, inside):
        return Path(f"/proc/{self.pid}/root{inside}")

    def run(self, *command, folder="/", env=None, status=0):
        """Gives all that it printed. It has our environment, but for that of the make that runs the tests."""
        inherited = {name: value for name, value in os.environ.items()
                     if not name.startswith(("MAKE", "MFLAGS", "DEB_"))}
        inherited["PATH"] += ":/usr/sbin:/sbin"
        result = subprocess.run([*self.entrance(folder), *map(str, command)], env=inherited | (env or {}),
                                stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
                                text=True)
        assert result.returncode == status, result.stdout[-6000:]
        return result.stdout


@contextlib.contextmanager
def mount_namespace(set_up, *arguments):
    """Gives the system that the shell script `set_up` makes."""
    command = ["unshare", "--mount", "--propagation=private", "sh", "-ec", f"{set_up}\necho ready; read -r _",
               "sh", *arguments]
    with subprocess.Popen(command, cwd="/", stdin=subprocess.PIPE, stdout=subprocess.PIPE) as keeper:
        assert keeper.stdout.readline() == b"ready\n", "this needs mount namespaces and overlayfs"
        yield ScratchSystem(keeper.pid)


def scratch_system(layers, *hidden):
    """Every change to the system's folders is kept in memory at `layers`. The `hidden` folders look empty."""
    return mount_namespace(SET_UP, layers, *hidden)

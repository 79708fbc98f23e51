"""Shells of other users, made from the accounts that every Debian has."""

import grp
import os
import pwd
import stat

from .shell import Shell

# Each of the first two has a group that nobody else is in.
CALLER, MEMBER, STRANGER = (pwd.getpwnam(name) for name in ("daemon", "bin", "nobody"))
GROUP = grp.getgrnam("staff")


def as_user(shell, user, *groups, capabilities=()):
    listed = ",".join(str(group.gr_gid) for group in groups)
    raised = ",".join(["-all", *(f"+{name}" for name in capabilities)])
    return Shell(shell.bindir, shell.home).through(
        "setpriv", f"--reuid={user.pw_uid}", f"--regid={user.pw_gid}",
        f"--groups={listed}" if groups else "--clear-groups",
        f"--inh-caps={raised}", f"--ambient-caps={raised}")


def as_sudo(shell, user):
    """Root, with what sudo leaves in the environment."""
    return shell.through("env", f"SUDO_UID={user.pw_uid}", f"SUDO_GID={user.pw_gid}")


def with_umask(shell, mask):
    return shell.through("sh", "-c", f'umask {mask} && exec "$@"', "sh")


def make_folder(path, mode, user=None, group=None):
    path.mkdir()
    os.chown(path, user.pw_uid if user else 0, group.gr_gid if group else user.pw_gid if user else 0)
    path.chmod(mode)
    return path


def tree(folder):
    """The status of the folder and of all that is in it, by path."""
    return {path: path.lstat() for path in (folder, *folder.rglob("*"))}


def modes_in(folder):
    return {stat.filemode(status.st_mode) for status in tree(folder).values()}


def snapshot(folder):
    """Changes if anything in the folder is written, added, removed, linked or given away."""
    return {path: (status.st_ctime_ns, status.st_mode, status.st_uid, status.st_gid, status.st_size)
            for path, status in tree(folder).items()}

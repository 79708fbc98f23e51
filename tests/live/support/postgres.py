"""A PostgreSQL server of our own, on a Unix socket in a scratch folder."""

import contextlib
import os
import pwd
import subprocess
from pathlib import Path


class Postgres:
    def __init__(self, folder):
        self.folder = folder
        self.bindir = max(Path("/usr/lib/postgresql").glob("*/bin"))
        user = pwd.getpwnam("nobody")
        os.chown(folder, user.pw_uid, user.pw_gid)
        self.as_user = ["/usr/bin/setpriv", f"--reuid={user.pw_uid}", f"--regid={user.pw_gid}",
                        "--clear-groups"]

    def run(self, program, *arguments):
        command = [str(word) for word in (*self.as_user, self.bindir / program, *arguments)]
        return subprocess.run(command, cwd=self.folder, check=True, text=True, capture_output=True).stdout

    def client(self, program, *arguments):
        """A command that connects to it."""
        return [self.bindir / program, f"--host={self.folder}", "--username=test", *arguments, "postgres"]

    def pid(self):
        return int((self.folder / "data/postmaster.pid").read_text().split()[0])


@contextlib.contextmanager
def running_postgres(folder):
    """With pgbench's tables at scale 1, where all clients want one row. Any user must reach `folder`."""
    server = Postgres(folder)
    server.run("initdb", "--no-sync", "--username=test", "--auth=trust", "data")
    server.run("pg_ctl", "--pgdata=data", "--log=log", "--options", f"-h '' -k {folder}", "start")
    try:
        subprocess.run(server.client("pgbench", "--initialize"), check=True, capture_output=True)
        yield server
    finally:
        server.run("pg_ctl", "--pgdata=data", "--mode=immediate", "stop")

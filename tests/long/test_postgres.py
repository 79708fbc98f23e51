"""The waits of a real server agree with its own view of them."""

import collections
import os

import pytest

from live.conftest import bindir, shell  # noqa: F401
from live.support.postgres import running_postgres
from live.support.recording import attached
from live.support.shell import finish, wait_until
from live.support.stacks import folded

pytestmark = [pytest.mark.root, pytest.mark.alone]

# One backend takes the samples, on a CPU of its own. If it displaced pgbench, it would find the others
# waiting for their client too often.
FIRST_CPU, *OTHER_CPUS = sorted(os.sched_getaffinity(0))
SAMPLER = rf"""
SELECT pg_backend_pid() AS pid \gset
\setenv BACKEND :pid
\! taskset --cpu-list --pid {FIRST_CPU} $BACKEND >/dev/null
CREATE TEMPORARY TABLE seen (type text, event text);
DO $$ BEGIN FOR i IN 1..1500 LOOP
    INSERT INTO seen SELECT wait_event_type, wait_event FROM pg_stat_activity
      WHERE application_name = 'pgbench';
    PERFORM pg_stat_clear_snapshot(), pg_sleep(0.005);
END LOOP; END $$;
SELECT coalesce(type, 'none'), coalesce(event, 'none'), count(*) FROM seen GROUP BY 1, 2;
"""
FUNCTIONS = {"lock": "ProcSleep", "log": "XLogFlush", "client": "secure_read"}


def kind_of(wait_type, event):
    return "log" if event.startswith("WAL") else {"Lock": "lock", "Client": "client"}.get(wait_type)


def test_lock_log_and_client_waits_under_pgbench(shell):  # noqa: F811
    shell.home.chmod(0o755)
    (shell.home / "server").mkdir()
    with running_postgres(shell.home / "server") as server, \
            shell.start(*server.client("pgbench", "--client=4", "--time=120")) as pgbench:
        def backends():
            query = ("SELECT pid FROM pg_stat_activity "
                     "WHERE application_name = 'pgbench' AND query ~ 'UPDATE|END'")
            pids.update(shell.run(*server.client("psql", "-Atc", query)).stdout.split())
            return len(pids) == 4

        pids = set()
        wait_until(backends, "the clients are at work")
        for pid in (pgbench.pid, *pids):
            os.sched_setaffinity(int(pid), OTHER_CPUS or [FIRST_CPU])
        with attached(shell, "--wall", f"--pid={','.join(pids)}") as operf:
            rows = shell.run(*server.client("psql", "-Atq"), stdin=SAMPLER).stdout
            operf.terminate()
            finish(operf)

    theirs = collections.Counter()
    for wait_type, event, count in (row.split("|") for row in rows.splitlines()):
        theirs[kind_of(wait_type, event)] += int(count)
    stacks = folded(shell, "event:wall")
    ours = {kind: 100 * sum(count for stack, count in stacks.items() if function in stack) / stacks.total()
            for kind, function in FUNCTIONS.items()}
    expected = {kind: 100 * theirs[kind] / theirs.total() for kind in FUNCTIONS}
    print(ours, expected, shell.run("opreport", "--waits", "--threshold=1").stdout)
    assert ours == pytest.approx(expected, abs=5)
    assert expected["lock"] > 20

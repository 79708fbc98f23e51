"""The waits of a real server agree with its own view of them."""

import collections

import pytest

from live.conftest import bindir, shell  # noqa: F401
from live.support.postgres import running_postgres
from live.support.recording import attached
from live.support.shell import finish, wait_until
from live.support.stacks import folded

pytestmark = [pytest.mark.root, pytest.mark.alone]

# One backend takes the samples, at a priority that spares it from waiting until another goes to sleep.
SAMPLER = r"""
SELECT pg_backend_pid() AS pid \gset
\setenv BACKEND :pid
\! chrt --fifo --pid 1 $BACKEND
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
            shell.start(*server.client("pgbench", "--client=4", "--time=120")):
        def backends():
            query = ("SELECT pid FROM pg_stat_activity "
                     "WHERE application_name = 'pgbench' AND query ~ 'UPDATE|END'")
            pids.update(shell.run(*server.client("psql", "-Atc", query)).stdout.split())
            return len(pids) == 4

        pids = set()
        wait_until(backends, "the clients are at work")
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

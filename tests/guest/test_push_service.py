"""The installed opkin-push.service under a real systemd, with ClickHouse in the same guest."""

import contextlib
import dataclasses
import subprocess

import pytest

from live.support.clickhouse import CONFIG, SERVER

from .support.kernel import SERIES
from .support.machine import Machine
from .support.shell import GuestShell
from .support.systemd import HARDWARE, SYSTEMD, initramfs_with_systemd

URL = "http://127.0.0.1:8123"

pytestmark = [pytest.mark.long, pytest.mark.parametrize("kernel", SERIES[:1], indirect=True, scope="session")]


@pytest.fixture
def guest(pytestconfig, kernel, programs, scratch, logs):
    if not (SYSTEMD.exists() and SERVER.exists()):
        pytest.skip("needs systemd and ClickHouse")
    root = scratch / "push-service"
    initramfs = initramfs_with_systemd(root, pytestconfig.getoption("bindir").resolve())
    initramfs.add_program(programs.basic, "/bin/basic")
    initramfs.add_program(SERVER, "/bin/clickhouse-server")
    initramfs.add_program(subprocess.check_output(["gcc", "-print-file-name=libcurl.so.4"],
                                                  text=True).strip(),
                          "/usr/lib/libcurl.so.4")
    initramfs.add_file(CONFIG, "/home/test/config.xml")
    for zone in ("UTC", "Asia/Kathmandu"):
        initramfs.add_file(f"/usr/share/zoneinfo/{zone}")
    with contextlib.closing(Machine(kernel, initramfs.pack(root.with_suffix(".cpio")),
                                    dataclasses.replace(HARDWARE, megabytes=1500),
                                    logs / "push-service.log")) as machine:
        machine.wait_until_booted()
        yield GuestShell(machine)


def test_the_confined_pusher_sends_all_up_to_the_daemons_end(guest):
    guest.script(f"""ip link set lo up; echo 127.0.0.1 localhost $(hostname) >/etc/hosts
        HTTP_PORT=8123 TCP_PORT=9000 FIRST_TCP_PORT=9000 SECOND_TCP_PORT=9001 \\
            setsid clickhouse-server --config-file=config.xml >/run/clickhouse.log 2>&1 &
        until wget -qO- {URL}; do kill -0 $! || {{ cat /run/clickhouse.log; exit 1; }}; sleep 1; done
        mkdir -p /etc/default
        echo 'OPROFILED_OPTIONS="--driver=perf --frequency=100 --callgraph=32"' >/etc/default/opkin
        echo 'OPPUSH_OPTIONS="--no-cluster --label service=guest {URL}"' >/etc/default/opkin-push
        systemctl start opkin opkin-push
        until grep 'and following' /run/log; do systemctl is-active opkin-push || {{ cat /run/log; exit 1; }}
            sleep 1; done""")
    pid = guest.script("systemctl show --value --property=MainPID opkin-push").stdout.strip()
    status = guest.read(f"/proc/{pid}/status")
    assert "Seccomp:\t2" in status and "CapEff:\t0000000000000000" in status
    guest.script(f"touch /proc/{pid}/root/var/lib/oprofile/file", status=1)

    guest.script("basic 250; systemctl stop opkin opkin-push; cat /run/log")
    sent = guest.report("-l", f"fleet:{URL}", "label:service=guest").samples_by("symbol")
    assert sent == guest.report("-l").samples_by("symbol") and sent["hot75"] > 50

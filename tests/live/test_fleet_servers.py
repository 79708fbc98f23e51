"""Credentials, TLS, schemas, and servers that cannot be trusted."""

import hashlib
import random
import subprocess
from pathlib import Path

import pytest

from .support.clickhouse import Fleet, free_port, running_shards, serving
from .support.shell import await_line
from .test_fleet_delivery import stored

PASSWORD = "s3cret: wörd"
USER = """<{name}><password_sha256_hex>{hash}</password_sha256_hex><networks><ip>127.0.0.1</ip></networks>
          <profile>{name}</profile><quota>default</quota></{name}>"""
SETTINGS = """<https_port>{port}</https_port>
<openSSL><server><certificateFile>{folder}/certificate</certificateFile>
<privateKeyFile>{folder}/key</privateKeyFile>
<verificationMode>none</verificationMode></server></openSSL>
<profiles><writer/><reader><readonly>2</readonly></reader>
<limited><max_rows_to_read>1</max_rows_to_read><read_overflow_mode>break</read_overflow_mode></limited>
</profiles>
<users>{users}</users>"""

pytestmark = pytest.mark.xdist_group("fleet-servers")


@pytest.fixture(scope="module")
def guarded(tmp_path_factory):
    """A server with users and a certificate of its own."""
    folder, port = tmp_path_factory.mktemp("tls"), free_port()
    subprocess.run(["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=test",
                    "-addext",
                    "subjectAltName=IP:127.0.0.1", "-keyout", "key", "-out", "certificate"],
                   cwd=folder, check=True, capture_output=True)
    users = "".join(USER.format(name=name, hash=hashlib.sha256(PASSWORD.encode()).hexdigest())
                    for name in ("writer", "reader", "limited"))
    with running_shards(1, SETTINGS.format(port=port, folder=folder, users=users)) as (shard,):
        shard.secure, shard.certificate = f"https://127.0.0.1:{port}", str(folder / "certificate")
        yield shard


@pytest.fixture(autouse=True)
def session(current):
    stored(current, [(1, 5), (1, 7)])


def as_user(name, password=PASSWORD):
    return {"OPKIN_FLEET_USER": name, "OPKIN_FLEET_PASSWORD": password}


def test_tls_is_verified(shell, guarded):
    url = f"{guarded.secure}/tls"
    assert "cannot trust" in shell.refusal("oppush", url)
    assert "cannot trust" in shell.refusal("opreport", f"fleet:{url}")
    assert "cannot trust" in shell.refusal("oppush", "--ca-file", guarded.certificate,
                                           url.replace("127.0.0.1", "localhost"))
    shell.run("oppush", "--once", "--no-cluster", "--ca-file", guarded.certificate, url,
              env=as_user("writer"))
    trusting = {"OPKIN_FLEET_CA_FILE": guarded.certificate, **as_user("reader")}
    assert shell.report(f"fleet:{url}", "host:db1", env=trusting)["samples"] == 12


@pytest.mark.parametrize("text, encoding", [
    ("writer:{}", "utf-8"), ("writer:{}\r\n", "utf-8-sig"),
    ("# Ours\r\n\r\n writer : {} \r\n\r\n", "utf-16")])
def test_credentials_from_a_file(shell, guarded, text, encoding):
    (shell.home / "credentials").write_bytes(text.format(PASSWORD).encode(encoding))
    (url,) = Fleet([guarded]).urls
    with shell.start("oppush", "--no-cluster", "--credentials=credentials", url) as process:
        await_line(process, "sent 12 samples")
        assert b"s3cret" not in Path(f"/proc/{process.pid}/cmdline").read_bytes()
    for format in ("json", "html", "xml", "svg"):
        result = shell.run("opreport", f"fleet:{url}", f"--format={format}",
                           env={"OPKIN_FLEET_CREDENTIALS": "credentials", **as_user("nobody", "wrong")})
        assert "s3cret" not in result.stdout + result.stderr


def test_refusals_say_why_and_never_show_a_password(shell, guarded):
    (url,) = Fleet([guarded]).urls
    (shell.home / "torn").write_text("s3cret\n")

    def refusal(*command, env=None):
        message = shell.run(*command, status=1, env=env).stderr
        assert "s3cret" not in message
        return message

    assert "did not accept the credentials" in refusal("oppush", url, env=as_user("writer", "s3cret"))
    assert "does not allow that" in refusal("oppush", "--no-cluster", url, env=as_user("reader"))
    assert "one line: USER:PASSWORD" in refusal("oppush", "--credentials=torn", url)
    assert "cannot read the file of credentials" in refusal("oppush", "--credentials=writer:s3cret", url)
    for typed in (url.replace("//", "//writer:s3cret@"), f"{url}?password=s3cret"):
        for command in (["oppush", typed], ["opreport", f"fleet:{typed}"], ["opreport", typed],
                        ["opannotate", "-s", f"fleet:{typed}"],
                        ["opreport", "--diff", f"fleet:{typed}", "x"]):
            assert "may not have a user, a password" in refusal(*command)
    # It is refused before the name is looked up.
    assert "unencrypted" in refusal("oppush", "http://clickhouse.invalid:8123", env=as_user("writer"))
    with serving(lambda _: (500, f"Code: 1. I know {PASSWORD}\x1b[2J".encode())) as origin:
        assert "I know ***\\x1b[2J" in refusal("opreport", f"fleet:{origin}", env=as_user("reader"))


def test_a_servers_own_limit_is_an_error_and_not_a_smaller_sum(shell, guarded, current):
    stored(current, [(60, 1)] * 30)
    fleet = Fleet([guarded])
    fleet.push(shell, "oprofile_data")
    assert "Limit for rows" in shell.run("opreport", fleet.selector, env=as_user("limited"), status=1).stderr


def test_a_later_schema_is_left_alone(shell, fleet):
    assert "has no fleet in the database" in shell.refusal("opreport", fleet.selector)
    shell.run("oppush", "--once", "--session-dir=none", *fleet.targets)
    assert "has no samples" in shell.refusal("opreport", fleet.selector)
    fleet.sql("INSERT INTO opkin.about_local (revision, version) VALUES (9, 2)")
    for command in (["oppush", *fleet.targets], ["opreport", fleet.selector]):
        assert "schema version 2" in shell.refusal(*command)
    assert fleet.rows_by_shard() == [0, 0]


def test_mistakes_in_setting_up(shell, fleet):
    for urls in (fleet.urls, fleet.urls[1:]):
        assert "Name their cluster" in shell.refusal("oppush", *urls)
    assert "remote_servers in its settings: profiles" in shell.refusal("oppush", "--cluster=other",
                                                                       *fleet.urls)
    assert "the URL of every server" in shell.refusal("oppush", "--once", "--cluster=profiles", fleet.urls[0])
    assert "sent 12 samples" in fleet.push(shell, "oprofile_data")
    assert "was made for the cluster profiles" in shell.refusal("oppush", "--cluster=other", *fleet.urls)
    alone = Fleet(fleet.shards[:1])
    alone.push(shell, "oprofile_data")
    assert "for that server alone" in shell.refusal("oppush", "--cluster=profiles", *alone.urls)
    assert "no session in" in shell.refusal("oppush", "--once", "--session-dir=none", *fleet.urls)
    assert f"Did you mean fleet:{fleet.urls[0]}?" in shell.refusal("opreport", fleet.urls[0])
    for url in ("localhost:8123", "file:///etc/passwd", f"{fleet.urls[0]}`;x", "http://",
                f"{fleet.urls[0]}/a"):
        assert "is not the URL of a ClickHouse server" in shell.refusal("opreport", f"fleet:{url}")
    for option in ("--label=x", "--label=a b=c", "--label=a=", "--interval=0", "--retention=1h",
                   "--cluster=a'b"):
        assert "not a valid value" in shell.refusal("oppush", option, *fleet.urls)


def test_another_server_of_the_cluster_takes_over(shell, fleet):
    shell.run("oppush", "--once", "--session-dir=none", *fleet.targets)
    with serving(lambda _: None) as origin:
        said = shell.run("oppush", "--once", f"{origin}/{fleet.database}", fleet.urls[1]).stderr
    assert "warning: no answer from" in said and shell.report(fleet.selector)["samples"] == 12


def test_a_redirection_is_not_followed(shell):
    reached = []
    with serving(reached.append) as other, \
            serving(lambda request: (307, b"", ("Location", other + request.path))) as origin:
        assert "status 307" in shell.refusal("opreport", f"fleet:{origin}")
    assert not reached


def test_part_of_a_session_is_not_sent(shell, fleet, current):
    recording = stored(current, [(1, 5)], finished=False)
    recording.window(1, {"code": 1, "other": 2})
    recording.finish()
    for number, selector in enumerate(("other", f"time:..@{recording.start // 10**9}.5")):
        shell.run("oparchive", "-o", f"part{number}", selector)
        said = shell.run("oppush", "--once", f"--session-dir=part{number}/var/lib/oprofile", *fleet.targets,
                         status=1)
        assert "an archive of part of a session" in said.stderr
    assert "sent 8 samples" in fleet.push(shell, "oprofile_data")


def test_lost_names_are_told(shell, shards):
    fleet = Fleet(shards[:1])
    fleet.push(shell, "oprofile_data")
    fleet.sql("TRUNCATE TABLE opkin.frames")
    assert "lost-entries" in shell.report(fleet.selector).warnings()
    for table, words in ("stacks", ["--inlines"]), ("contexts", []):
        fleet.sql(f"TRUNCATE TABLE opkin.{table}")
        assert "12 samples are left out" in shell.report(fleet.selector, *words).warnings()["missing-samples"]


@pytest.mark.root
@pytest.mark.sanitized
def test_damaged_replies_give_an_error_or_a_report(shell, shards, workloads, scale):
    shell.run("operf", "--wall", workloads.build("waits.c"), 1)
    fleet, replies, damage = Fleet(shards[:1]), {}, {}
    fleet.push(shell, "oprofile_data")

    def answer(request):
        if request.statement not in replies:
            replies[request.statement] = request.forward(shards[0].port)
        status, body = replies[request.statement]
        return status, damage.get(request.statement, body)

    with serving(answer) as origin:
        commands = [["opreport", f"fleet:{origin}/{fleet.database}", *words] for words in
                    (["--waits", "--group-by=host"], ["--format=html", "time:-1h.."], ["-l", "cgroup:/"])]
        outcomes, choose = set(), random.Random(1)
        for command in commands:
            replies.clear()
            shell.run(*command)
            for statement, (_, body) in list(replies.items()) * 4 * scale:
                at = choose.randrange(len(body) + 1)
                damage[statement] = body[:at] + choose.choice([b"", b"\xff" * 9 + body[at + 9:],
                                                               b"\0" + body[at + 1:],
                                                               choose.randbytes(1) + body[at + 1:], body])
                with shell.start(*command) as process:
                    said = process.communicate()[1]
                assert process.returncode in (
                    0, 1) and "\x1b" not in said and "out of memory" not in said, statement
                outcomes.add(process.returncode)
                damage.clear()
    assert outcomes == {0, 1}

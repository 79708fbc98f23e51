"""Real ClickHouse servers on loopback, and a proxy that misbehaves in front of one."""

import contextlib
import http.client
import http.server
import itertools
import json
import os
import shutil
import socket
import subprocess
import tempfile
import threading
import urllib.parse
from pathlib import Path

import pytest

from .shell import wait_until

SERVER = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache",
              "opkin/clickhouse/usr/sbin/clickhouse-server")
CONFIG = Path(__file__).parents[3] / "scripts/clickhouse.xml"
database_numbers = itertools.count()


def free_port():
    """Below the kernel's own choices, so that it stays free while its server is down."""
    while True:
        port = 20000 + int.from_bytes(os.urandom(2), "little") % 12000
        with socket.socket() as probe, contextlib.suppress(OSError):
            probe.bind(("127.0.0.1", port))
            return port


def post(port, path, body=b"", headers=None):
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, timeout=300)) as connection:
        connection.request("POST", path, body, headers or {})
        reply = connection.getresponse()
        return reply.status, reply.read()


def run_sql(port, statement):
    """Its rows, as lists."""
    status, reply = post(port, "/?default_format=JSONCompact&output_format_json_quote_64bit_integers=0",
                         statement.encode())
    assert status == 200, reply
    return json.loads(reply.decode(errors="replace"))["data"] if reply else []


class Shard:
    def __init__(self, folder, tcp_port, tcp_ports, more_settings):
        self.folder, self.port, self.process = folder, free_port(), None
        self.origin = f"http://127.0.0.1:{self.port}"
        self.ports = {"HTTP_PORT": self.port, "TCP_PORT": tcp_port,
                      "FIRST_TCP_PORT": tcp_ports[0], "SECOND_TCP_PORT": tcp_ports[1]}
        (folder / "config.d").mkdir(parents=True)
        shutil.copy(CONFIG, folder / "config.xml")
        (folder / "config.d/more.xml").write_text(f"<yandex>{more_settings}</yandex>")

    def start(self):
        with (self.folder / "log").open("ab") as log:
            self.process = subprocess.Popen([SERVER, "--config-file=config.xml"], cwd=self.folder, stdout=log,
                                            stderr=log,
                                            env={key: str(port) for key, port in self.ports.items()})
        wait_until(self.answers, "ClickHouse answers")

    def answers(self):
        assert self.process.poll() is None, (self.folder / "log").read_text()
        with contextlib.suppress(OSError):
            return self.sql("SELECT 1") == [[1]]

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    def sql(self, statement):
        return run_sql(self.port, statement)


@contextlib.contextmanager
def running_shards(count=2, more_settings=""):
    if not SERVER.exists():
        pytest.skip("needs ClickHouse, which ./bootstrap check fetches")
    tcp_ports = [free_port(), free_port()]
    with tempfile.TemporaryDirectory(prefix="opkin-clickhouse-") as folder, contextlib.ExitStack() as stack:
        shards = [Shard(Path(folder, str(port)), port, tcp_ports, more_settings)
                  for port in tcp_ports[:count]]
        for shard in shards:
            stack.callback(shard.kill)
            shard.start()
        yield shards


class Fleet:
    """A database of its own on those servers."""

    def __init__(self, shards):
        self.shards = shards
        self.database = f"fleet_{next(database_numbers)}"
        self.urls = [f"{shard.origin}/{self.database}" for shard in shards]
        self.selector = f"fleet:{self.urls[0]}"
        self.targets = (["--cluster=profiles"] if len(shards) > 1 else ["--no-cluster"]) + self.urls

    def push(self, shell, session_dir, *options):
        return shell.run("oppush", "--once", f"--session-dir={session_dir}", *options, *self.targets).stderr

    def sql(self, statement):
        return self.shards[0].sql(statement.replace("opkin.", f"{self.database}."))

    def rows_by_shard(self):
        return [shard.sql(f"SELECT count() FROM {self.database}.minutes_local")[0][0]
                for shard in self.shards]


class Request:
    def __init__(self, handler):
        self.path, self.headers = handler.path, dict(handler.headers)
        self.body = handler.rfile.read(int(handler.headers["Content-Length"]))
        self.parameters = dict(urllib.parse.parse_qsl(urllib.parse.urlsplit(self.path).query))
        self.statement = self.parameters["query"]
        self.inserts_samples = self.statement.startswith("INSERT") and ".minutes " in self.statement

    def forward(self, port):
        return post(port, self.path, self.body, self.headers)


@contextlib.contextmanager
def serving(answer):
    """Gives its origin. `answer` gets each Request, and gives a status and a body, or None to hang up."""
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            with contextlib.suppress(OSError, http.client.HTTPException):
                if reply := answer(Request(self)):
                    self.send_response(reply[0])
                    for header in {"Content-Length": len(reply[1]), **dict(reply[2:])}.items():
                        self.send_header(*header)
                    self.end_headers()
                    self.wfile.write(reply[1])

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()

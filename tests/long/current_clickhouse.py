"""A current ClickHouse, which npm has only as the library chdb, behind as much HTTP as opkin uses."""

import contextlib
import ctypes
import email
import os
import platform
import re
import signal
import subprocess
import threading
import zlib
from pathlib import Path

from live.support.clickhouse import serving

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "opkin/chdb")
PACKAGE = f"@chdb/lib-linux-{'x64' if platform.machine() == 'x86_64' else 'arm64'}-gnu"
VERSION = "26.7.3-stable.1"


class Engine:
    def __init__(self, folder):
        path = CACHE / "node_modules" / PACKAGE / "libchdb.so"
        if not path.exists():
            subprocess.run(["npm", "install", f"--prefix={CACHE}", "--ignore-scripts", "--no-audit",
                            "--no-fund",
                            f"{PACKAGE}@{VERSION}"], check=True)
        self.folder, self.lock, self.library = folder, threading.Lock(), ctypes.CDLL(str(path))
        self.library.chdb_set_signal_handlers_enabled(0)
        self.library.chdb_connect.restype = ctypes.POINTER(ctypes.c_void_p)
        self.library.chdb_query.restype = self.library.chdb_result_buffer.restype = ctypes.c_void_p
        self.library.chdb_result_error.restype = ctypes.c_char_p
        words = [b"chdb", f"--path={folder}/data".encode()]
        self.connection = self.library.chdb_connect(len(words), (ctypes.c_char_p * len(words))(*words))

    def run(self, statement, format="TSV"):
        result = ctypes.c_void_p(self.library.chdb_query(ctypes.c_void_p(self.connection[0]),
                                                         statement.encode(),
                                                         format.encode()))
        if error := self.library.chdb_result_error(result):
            raise ValueError(error)
        return ctypes.string_at(self.library.chdb_result_buffer(result),
                                self.library.chdb_result_length(result))

    def with_data(self, insert, data):
        (self.folder / "rows").write_bytes(data)
        return self.run(insert.replace(" FORMAT ", f" FROM INFILE '{self.folder}/rows' FORMAT "))

    def carry_out(self, request):
        for name, value in request.parameters.items():
            if not re.fullmatch(r"query|wait_end_of_query|\w+_(structure|format)", name):
                self.run(f"SET {name} = '{value}'")
        if request.statement.startswith("INSERT"):
            return self.with_data(request.statement, zlib.decompress(request.body))
        if request.body:
            form = f"Content-Type: {request.headers['Content-Type']}\r\n\r\n".encode() + request.body
            for part in email.message_from_bytes(form).get_payload():
                name = part.get_filename()
                self.run(f"DROP TEMPORARY TABLE IF EXISTS {name}")
                self.run(f"CREATE TEMPORARY TABLE {name} ({request.parameters[name + '_structure']})")
                if data := part.get_payload(decode=True):
                    self.with_data(f"INSERT INTO {name} FORMAT RowBinary", data)
        return self.run(request.statement, "RowBinary")

    def answer(self, request):
        with self.lock:
            try:
                return 200, self.carry_out(request)
            except ValueError as error:
                return 500, error.args[0]


@contextlib.contextmanager
def current_server(folder):
    blocked = signal.pthread_sigmask(signal.SIG_BLOCK, [])
    engine = Engine(folder)
    signal.pthread_sigmask(signal.SIG_SETMASK, blocked)  # It blocks SIGPIPE, which later tests would inherit.
    with serving(engine.answer) as engine.origin:
        yield engine
    engine.library.chdb_close_conn(engine.connection)

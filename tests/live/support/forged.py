"""Writes sessions that no recorder would."""

import re
import struct

from .blocks import END, JOURNAL, RECORDING, SAMPLES, TABLES, WINDOW, append_block, block, message, varint

FILES = {JOURNAL: "journal.000001", TABLES: "tables.000001", WINDOW: "windows.000001", SAMPLES: "a.samples"}


def in_zstd(data):
    """A frame that gives each run of one byte, of up to 128 KiB, in four."""
    runs = [run[0] for run in re.finditer(rb"(.)\1{0,131071}", data, re.DOTALL)]
    stored = b"".join(struct.pack("<I", len(run) << 3 | 2 | (number == len(runs)))[:3] + run[:1]
                      for number, run in enumerate(runs, 1))
    return b"\x28\xb5\x2f\xfd\xa0" + struct.pack("<I", len(data)) + stored


def frames(listed):
    """The columns of a tables page. Each frame is an id, a caller, an image and an offset."""
    ids = [0] + [frame[0] for frame in listed]
    rows = [(own - last, own - caller, *place) for last, (own, caller, *place) in zip(ids, listed)]
    return {field: b"".join(map(varint, column)) for field, column in enumerate(zip(*rows), 1)}


class ForgedSession:
    """One finished recording, with one event, task, context and image, each of id 1."""

    def __init__(self, home):
        self.folder = home / "oprofile_data/samples/current"
        self.folder.mkdir(parents=True)
        event = message({1: b"cpu-clock", 3: b"ns", 4: 1, 7: 1})
        self.add(RECORDING, message({8: 10**18, 9: b"perf", 16: event, 18: 65535}))
        self.add(JOURNAL, message({1: message({1: 1, 3: 1, 5: 7, 6: 7, 8: b"sh"})}))
        self.add(TABLES, message({1: message({1: 1, 2: 4, 3: b"anon"}), 3: message({1: 1, 2: 1, 4: b"sh"})}))
        self.add(END, b"")

    def add(self, kind, payload, compressed=False):
        """Gives the block's offset."""
        path = self.folder / FILES.get(kind, "manifest")
        return append_block(path, block(kind, payload, compressed=compressed))

    def add_row(self, samples, stack=0, weight=1):
        """`weight` is that of each sample."""
        return self.add(SAMPLES, message({1: 1, 5: 1, 6: weight, 7: varint(samples), 8: b"\2",
                                          9: varint(2 * stack)}))

    def add_stack(self, depth):
        """Its id is its depth."""
        self.add(TABLES, {4: frames([(frame, frame - 1, 1, 0) for frame in range(1, depth + 1)])})

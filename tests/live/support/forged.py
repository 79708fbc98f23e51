"""Writes sessions that no recorder would."""

import struct

from .blocks import END, JOURNAL, RECORDING, SAMPLES, TABLES, WINDOW, append_block, block, message, varint

FILES = {JOURNAL: "journal.000001", TABLES: "tables.000001", WINDOW: "windows.000001", SAMPLES: "a.samples"}


def run_in_zstd(byte, count):
    """A frame of `count` times 128 KiB of one byte."""
    runs = b"".join(struct.pack("<I", 1 << 20 | 2 | (number == count - 1))[:3] + byte
                    for number in range(count))
    return b"\x28\xb5\x2f\xfd\xa0" + struct.pack("<I", count << 17) + runs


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
        self.add(TABLES, b"".join(message({4: message({1: frame, 2: frame - 1, 3: 1})})
                                  for frame in range(1, depth + 1)))

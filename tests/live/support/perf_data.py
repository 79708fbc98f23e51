"""Writes recordings in perf's format, for what the perf and the CPU that run the tests cannot record."""

import struct
import subprocess

(IP, TID, TIME, ADDR, READ, CALLCHAIN, ID, CPU, PERIOD, STREAM_ID, RAW, BRANCH_STACK, REGS_USER,
 STACK_USER) = (1 << bit for bit in range(14))
IDENTIFIER, CGROUP = 1 << 16, 1 << 21
USUAL = IP | TID | TIME | ID | PERIOD

FREQUENCY, SAMPLE_ID_ALL, COMM_EXEC = 1 << 10, 1 << 18, 1 << 24
READS_ID, READS_GROUP, READS_LOST = 4, 8, 16
KERNEL, USER, HYPERVISOR, GUEST_KERNEL, GUEST_USER = range(1, 6)
IN_KERNEL, IN_USER, DEFERRED = (2**64 - number for number in (128, 512, 640))
CYCLES, INSTRUCTIONS, CPU_CLOCK, DUMMY = (0, 0), (0, 1), (1, 0), (1, 9)
BUILD_IDS, HOST, ARCHITECTURE, EVENT_NAMES = 2, 3, 6, 12


def words(*numbers):
    return struct.pack(f"<{len(numbers)}Q", *numbers)


def pair(low, high):
    return struct.pack("<II", low % 2**32, high % 2**32)


def text(string):
    return string.encode() + bytes(8 - len(string.encode()) % 8)


def header_string(string):
    return struct.pack("<I", len(text(string))) + text(string)


def record(kind, body, misc=0):
    return struct.pack("<IHH", kind, misc, 8 + len(body)) + body


def build_id_of(path):
    notes = subprocess.check_output(["readelf", "--notes", path], text=True)
    return bytes.fromhex(notes.split("Build ID:")[1].split()[0])


def zstd_frame(data):
    """Of blocks that are stored as they are, which needs no library."""
    blocks = [data[start:start + 65536] for start in range(0, len(data), 65536)]
    return b"\x28\xb5\x2f\xfd\x00\x38" + b"".join(
        (len(block) << 3).to_bytes(3, "little") + block for block in blocks)


def compressed(stream, piece=100, aligned=False):
    """Records that hold a zstd stream."""
    pieces = [stream[start:start + piece] for start in range(0, len(stream), piece)]
    if aligned:
        return b"".join(record(83, words(len(each)) + each + bytes(-len(each) % 8)) for each in pieces)
    return b"".join(record(81, each) for each in pieces)


class PerfData:
    """Event N has the id 100 + N. A time of 0 is that of a record which perf made from /proc."""

    def __init__(self, *events, fields=USUAL, flags=SAMPLE_ID_ALL | COMM_EXEC, period=1000, read_format=0,
                 registers=0, size=112):
        self.fields = fields
        self.flags = flags
        rest = words(period, fields, read_format, flags, 0, 0, 0, 0, registers) + bytes(size)
        self.attributes = [(pair(kind, size) + words(config) + rest)[:size]
                           for kind, config in events or [CYCLES]]
        self.features = {}
        self.records = b""

    def add(self, kind, body, time, task=(0, 0), misc=0, event=0):
        trailer = {TID: pair(*task), TIME: words(time), ID: words(100 + event), CPU: words(0),
                   IDENTIFIER: words(100 + event)}
        if self.flags & SAMPLE_ID_ALL:
            body += b"".join(value for field, value in trailer.items() if self.fields & field)
        self.records += record(kind, body, misc)

    def comm(self, time, pid, name, tid=None, is_exec=False):
        self.add(3, pair(pid, tid or pid) + text(name), time, (pid, tid or pid), is_exec << 13)

    def fork(self, time, parent, pid, tid=None):
        self.add(7, pair(pid, parent) + pair(tid or pid, parent) + words(time), time, (parent, parent))

    def exit(self, time, pid):
        self.add(4, pair(pid, 1) + pair(pid, 1) + words(time), time, (pid, pid))

    def mmap(self, time, pid, start, size, path, offset=0, mode=USER, inode=None, build_id=None):
        """Without an inode or a build ID it is the older kind."""
        body = pair(pid, pid) + words(start, size, offset)
        if build_id:
            body += struct.pack("<I20sQ", len(build_id), build_id, 0)
        elif inode:
            body += pair(8, 1) + words(inode, 0, 0)
        self.add(10 if inode or build_id else 1, body + text(str(path)), time, (pid, pid),
                 mode | bool(build_id) << 14)

    def sample(self, time, pid, address, tid=None, mode=USER, event=0, period=1000, cpu=0, counters=(),
               chain=(), rest=b""):
        values = {IDENTIFIER: words(100 + event), IP: words(address), TID: pair(pid, tid or pid),
                  TIME: words(time), ID: words(100 + event), CPU: words(cpu), PERIOD: words(period),
                  READ: words(*counters), CALLCHAIN: words(len(chain), *chain)}
        self.records += record(
            9, b"".join(value for field, value in values.items() if self.fields & field) + rest, mode)

    def build_id(self, path, build_id, mode=USER):
        body = struct.pack("<i20sI", -1, build_id, len(build_id)) + text(str(path))
        entry = record(67, body, mode | 1 << 15)
        self.features[BUILD_IDS] = self.features.get(BUILD_IDS, b"") + entry

    def name_events(self, *names):
        self.features[EVENT_NAMES] = pair(len(names), len(self.attributes[0])) + b"".join(
            attributes + struct.pack("<I", 1) + header_string(name) + words(100 + number)
            for number, (attributes, name) in enumerate(zip(self.attributes, names)))

    def as_file(self):
        count = len(self.attributes)
        ids = words(*range(100, 100 + count))
        table = b"".join(each + words(104 + 8 * number, 8) for number, each in enumerate(self.attributes))
        start = 104 + len(ids) + len(table)
        head = b"PERFILE2" + words(104, len(table) // count, 104 + len(ids), len(table), start,
                                   len(self.records), 0, 0, sum(1 << bit for bit in self.features), 0, 0, 0)
        offset = start + len(self.records) + 16 * len(self.features)
        places = contents = b""
        for _, content in sorted(self.features.items()):
            places += words(offset + len(contents), len(content))
            contents += content
        return head + ids + table + self.records + places + contents

    def as_pipe(self):
        """Its build IDs come last, long after their mappings."""
        events = b"".join(record(64, each + words(id)) for id, each in enumerate(self.attributes, 100))
        features = b"".join(record(80, words(number) + content)
                            for number, content in self.features.items() if number != BUILD_IDS)
        return b"PERFILE2" + words(16) + events + features + self.records + self.features.get(BUILD_IDS, b"")

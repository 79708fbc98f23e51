"""Writes sessions block by block, for times and states that no test can wait for."""

import datetime

from .blocks import END, JOURNAL, RECORDING, SAMPLES, TABLES, WINDOW, append_block, block, varint

SECOND = 10**9
FORK, CLONE, EXISTING = 2, 4, 1


def at(text):
    """Nanoseconds since 1970, of a time in UTC."""
    return int(datetime.datetime.fromisoformat(text + "+00:00").timestamp()) * SECOND


class StoredRecording:
    """Appends a recording of cpu-clock at 1000 Hz. Its times are seconds since it began."""

    def __init__(self, folder, start, number=1, host="db1", boot="boot-1"):
        self.folder, self.number, self.start = folder, number, start
        self.lengths, self.images, self.tasks, self.time = {}, {}, 0, 0
        folder.mkdir(parents=True, exist_ok=True)
        event = {1: "cpu-clock", 3: "ns", 4: 10**6, 6: 1, 7: 1}
        self.append("manifest", RECORDING,
                    {2: host, 3: boot, 8: start, 9: "perf", 16: event, 17: {1: 1, 2: 1}})

    def append(self, name, kind, fields):
        data = block(kind, fields, self.number)
        self.lengths[name] = append_block(self.folder / name, data) + len(data)

    def segment(self, prefix, kind, fields):
        self.append(f"{prefix}.{self.number:06}", kind, fields)

    def task(self, comm, pid=0, creator=0, start=0, end=None, folded=0, kind=FORK, born=0, process=None):
        """Gives its id, which is its context's too. Ids are sparse, as after a compaction."""
        self.tasks += 1000
        task = self.tasks
        page = {1: {1: task, 2: creator, 3: process or task, 4: kind, 5: pid, 6: pid, 7: start * SECOND,
                    8: comm, 13: born, 15: folded}}
        self.segment("journal", JOURNAL, page | ({} if end is None else {4: {1: task, 2: end * SECOND}}))
        self.segment("tables", TABLES, {3: {1: task, 2: task, 4: comm}})
        return task

    def rename(self, task, time, comm):
        self.segment("journal", JOURNAL, {2: {1: task, 2: time * SECOND, 3: comm}})

    def rows(self, image, samples, task=0, start=None, length=1):
        if image not in self.images:
            self.images[image] = len(self.images) + 1
            self.segment("tables", TABLES, {1: {1: self.images[image], 2: 4, 3: image}})
        start = self.time if start is None else start
        self.append(f"{image}.samples", SAMPLES, {1: self.images[image], 3: int(start * SECOND),
                                                  4: int(length * SECOND), 5: 10**6, 6: 1, 7: varint(samples),
                                                  8: varint(2 * task)})

    def window(self, length, samples, task=0, lost=0, wall=None, other_samples=0):
        """`samples` are by image. The kernel charges a millisecond for each."""
        for image, count in samples.items():
            self.rows(image, count, task, length=length)
        stored = sum(samples.values()) + other_samples
        self.start = self.start if wall is None else wall - self.time * SECOND
        self.segment("windows", WINDOW, {1: self.time * SECOND, 2: length * SECOND,
                                         3: self.start + self.time * SECOND,
                                         4: length * SECOND, 6: {1: (stored + lost) * 10**6},
                                         7: {1: "lost.ring-full", 2: lost}, 8: stored})
        self.time += length

    def pruned(self, samples, until):
        counters = [{1: "pruned.samples", 2: samples}, {1: "pruned.windows", 2: 3}]
        self.segment("windows", WINDOW, {3: until, 7: counters})

    def finish(self):
        files = [{1: name, 2: length} for name, length in self.lengths.items()]
        self.append("manifest", END, {1: self.time * SECOND, 2: files})

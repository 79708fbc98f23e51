"""How each profiler records a command, and how many samples it kept."""

import json
import re
from dataclasses import dataclass
from typing import NamedTuple

from .workbench import Failure, bytes_in


class Counts(NamedTuple):
    kept: float
    missed: float  # Lost, throttled, or with a stack that was cut for want of time.

    @property
    def missed_share(self):
        return self.missed / (self.kept + self.missed)

    @property
    def is_complete(self):
        """Whether a figure of this recording can be believed."""
        return self.missed_share <= 0.01


def session_counts(bench, session_dir):
    report = json.loads(bench.run("opreport", "--format=json", f"--session-dir={session_dir}"))
    accounts = report["accounting"]
    if accounts["stored"] == 0:
        raise Failure(f"opkin stored no sample: {report['warnings']}")
    shortened = sum(each["counters"].get("truncated.shortened", 0) for each in report["recordings"])
    return Counts(accounts["stored"] - shortened, accounts["lost"] + accounts["throttled"] + shortened)


@dataclass(frozen=True)
class Opkin:
    """Like Perf, it records into the folder that it runs in, which is also its HOME."""

    stacks: bool
    name = "opkin"

    def command(self, frequency):
        return ["operf", "--driver=perf", "--events=cpu-clock", f"--frequency={frequency}",
                *(["--callgraph"] if self.stacks else [])]

    def counts(self, bench, folder):
        return session_counts(bench, folder / "oprofile_data")

    def sample_bytes(self, folder):
        return bytes_in(folder / "oprofile_data/samples")

    def image_bytes(self, folder):
        return bytes_in(folder / "oprofile_data/images")


@dataclass(frozen=True)
class Perf:
    stacks: bool
    name = "perf"

    def command(self, frequency):
        # Without --no-bpf-event it sleeps for up to a second at the end.
        return ["perf", "record", "--no-bpf-event", "--event=cpu-clock", f"--freq={frequency}",
                "--output=perf.data", *(["-z", "--call-graph=dwarf"] if self.stacks else []), "--"]

    def counts(self, bench, folder):
        statistics = bench.run("perf", "report", "--stats", home=folder)

        def count(kind):
            # The event's own figures come last. There, LOST_SAMPLES counts samples rather than records.
            return int([0, *re.findall(rf"\b{kind} events: +(\d+)", statistics)][-1])

        if count("SAMPLE") == 0:
            raise Failure(f"perf stored no sample:\n{statistics}")
        return Counts(count("SAMPLE"), count("LOST_SAMPLES"))

    def sample_bytes(self, folder):
        return bytes_in(folder / "perf.data")

    def image_bytes(self, folder):
        """Its build ID cache."""
        return sum(file.stat().st_size for file in (folder / ".debug").rglob("*")
                   if file.is_file() and not file.is_symlink())


def kind_of(stacks):
    return "stacks" if stacks else "flat"

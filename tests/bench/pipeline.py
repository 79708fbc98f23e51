"""The recorder's pipeline without a kernel: its speed, and where its one reader saturates."""

import functools
import json
from typing import NamedTuple

from .profilers import kind_of
from .tables import Table, figure, percent, size, verdict
from .workbench import FREQUENCY, INTERPRETER

SAMPLES = {False: 5_000_000, True: 400_000}  # Without and with stacks.
TARGET = {False: 5_000_000, True: 400_000}
TARGET_GAIN = 1.7  # From a second thread.


class Replay(NamedTuple):
    samples: float
    cpu_seconds: float
    peak_rss: float
    stack_size: float
    counting_seconds: float  # Elapsed, without reading the rings.

    @property
    def rate(self):
        return self.samples / self.cpu_seconds


def flags(stacks=False, **counts):
    """For replay and generate."""
    return [*(["--stacks"] if stacks else []), *(f"--{name}={count}" for name, count in counts.items())]


def replay(bench, stacks, **counts):
    model = INTERPRETER.trace if bench.options.quick else INTERPRETER.part
    result = json.loads(bench.run(bench.program("replay"), *flags(stacks, **counts), *model))
    return Replay(*(result[field] for field in Replay._fields))


def replay_trial(bench, stacks, cpus=8, threads=1):
    samples = max(SAMPLES[stacks], 2 * FREQUENCY * cpus)  # In less time, the caches' filling would dominate.
    return functools.partial(replay, bench, stacks, samples=bench.scaled(samples), cpus=cpus, threads=threads)


def measure_speed(bench):
    results = bench.interleaved_medians({stacks: replay_trial(bench, stacks) for stacks in SAMPLES}, 5)
    return Table(["Samples", "Stack bytes in each", "A second", "Target", "Met"],
                 [[kind_of(stacks), f"{result.stack_size:,.0f}", f"{round(result.rate, -3):,.0f}",
                   f"{TARGET[stacks]:,}", verdict(result.rate >= TARGET[stacks])]
                  for stacks, result in results.items()])


def measure_threads(bench):
    trials = {threads: replay_trial(bench, True, 32, threads) for threads in (1, 2)}
    results = bench.interleaved_medians(trials, 5)
    one, two = (result.samples / result.counting_seconds for result in results.values())
    return Table(["Threads", "Stacks a second", "Target", "Met"],
                 [[1, f"{round(one, -3):,.0f}", f"{TARGET[True]:,}", verdict(one >= TARGET[True])],
                  [2, f"{round(two, -3):,.0f}", f"{TARGET_GAIN}x that", verdict(two >= TARGET_GAIN * one)]])


def measure_saturation(bench):
    results = bench.interleaved_medians({(stacks, cpus): replay_trial(bench, stacks, cpus)
                                         for stacks in SAMPLES for cpus in (2, 8, 32, 128)}, 1)
    return Table(["Samples", "CPUs", "Maximum per second", "Per CPU", f"Load at {FREQUENCY // 1000} kHz",
                  "Peak memory"],
                 [[kind_of(stacks), cpus, f"{round(result.rate, -3):,.0f}",
                   f"{figure(result.rate / cpus / 1000)} kHz", percent(cpus * FREQUENCY / result.rate),
                   size(result.peak_rss)]
                  for (stacks, cpus), result in results.items()])

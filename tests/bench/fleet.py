"""Reports on a thousand made-up hosts in two shards, and what one host sends and stores in a day."""

import concurrent.futures
import functools
import json
import os
import time
from pathlib import Path

from live.support.clickhouse import SERVER, Fleet, running_shards, serving

from .tables import Table, duration, figure, size, verdict
from .workbench import Failure, Usage

HOUR, DAY = 3600, 86400
FREQUENCY = 19
SERVICES = 20


def push_host(bench, targets, host, start, seconds):
    """One busy CPU. Gives oppush's Usage."""
    service = host % SERVICES + 1
    with bench.brief_folder() as folder:
        bench.run(bench.program("generate"), folder, "--stacks", "--images=16", "--samples-per-row=1",
                  f"--frequency={FREQUENCY}", f"--samples={FREQUENCY * seconds}", f"--seconds={seconds}",
                  f"--tasks={seconds // 4 + 32}", f"--start={start}", f"--service={service}",
                  f"--host={host}")
        bench.run(*bench.timed(folder / "usage", "oppush", "--once", f"--session-dir={folder}",
                               f"--label=service=s{service}", *targets))
        return Usage.read(folder / "usage")


def stored_bytes(fleet, tables):
    """Once the servers have dropped the repeats."""
    total = 0
    for shard in fleet.shards:
        for table in tables:
            shard.sql(f"OPTIMIZE TABLE {fleet.database}.{table}_local FINAL")
            total += shard.sql(f"SELECT sum(bytes_on_disk) FROM system.parts WHERE active AND "
                               f"database = '{fleet.database}' AND table = '{table}_local'")[0][0]
    return total


NAMES = ["stacks", "frames", "images", "contexts", "cgroups", "sources"]


def day_rows(bench, shards):
    fleet, sent = Fleet(shards), {True: 0, False: 0}
    bench.run("oppush", "--once", *fleet.targets)

    def count(request):
        sent[request.inserts_samples] += len(request.path) + len(request.body)
        return request.forward(shards[0].port)

    with serving(count) as origin:
        usage = push_host(bench, [f"{origin}/{fleet.database}"], 1, (int(time.time()) // DAY - 1) * DAY,
                          bench.scaled(DAY))
    return [["A host's day, sent: samples; names", f"{size(sent[True])}; {size(sent[False])}", "", ""],
            ["Stored: samples; names",
             f"{size(stored_bytes(fleet, ['minutes']))}; {size(stored_bytes(fleet, NAMES))}", "", ""],
            ["`oppush` catching up on that day: CPU; memory",
             f"{duration(usage.cpu)}; {size(usage.peak_rss)}", "", ""]]


def server_cpu(shards):
    fields = [Path(f"/proc/{shard.process.pid}/stat").read_text().rpartition(")")[2].split()
              for shard in shards]
    return sum(int(each[11]) + int(each[12]) for each in fields) / os.sysconf("SC_CLK_TCK")


def hour_rows(bench, shards):
    fleet, hosts, start = Fleet(shards), bench.scaled(1000), int(time.time()) - HOUR - 30
    bench.run("oppush", "--once", *fleet.targets)
    before = server_cpu(shards)
    with concurrent.futures.ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(lambda host: push_host(bench, fleet.urls, host, start, HOUR), range(1, hosts + 1)))
    for shard in shards:
        while shard.sql("SELECT count() FROM system.merges") != [[0]]:
            time.sleep(1)
    taking_in = server_cpu(shards) - before

    samples = json.loads(bench.run("opreport", "--format=json", fleet.selector))["samples"]
    if samples != hosts * HOUR * FREQUENCY:
        raise Failure(f"the fleet has {samples} samples of {hosts * HOUR * FREQUENCY}")
    # The span's ends fall within minutes, as those of time:-1h.. do.
    source = fleet.selector, f"time:@{start + 1}..@{start + HOUR - 1}"
    stacks = bench.run("opreport", "--format=folded", "label:service=s2", *source).count("\n")
    reports = {f"Functions of {hosts:,} hosts, {figure(samples / 1e6)} million samples": ["-l"],
               f"One service's flame graph, {stacks:,} stacks": ["--format=svg", "label:service=s2"]}
    usages = bench.interleaved_medians({title: functools.partial(bench.time, "opreport", *words, *source)
                                        for title, words in reports.items()}, 5)
    return [
        *([title, duration(usage.wall), "2 s", verdict(usage.wall < 2)] for title, usage in usages.items()),
        ["The servers' CPU time to take that hour in", duration(taking_in), "", ""],
        ["That hour, stored: samples; names",
         f"{size(stored_bytes(fleet, ['minutes']))}; {size(stored_bytes(fleet, NAMES))}", "", ""]]


def measure(bench):
    if not SERVER.exists():
        raise Failure("it needs ClickHouse, which ./bootstrap bench fetches")
    with running_shards() as shards:
        return Table(["Measure", "Ours", "Target", "Met"], hour_rows(bench, shards) + day_rows(bench, shards))

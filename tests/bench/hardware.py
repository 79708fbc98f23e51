"""What the figures were measured on."""

import os
import platform
import re
from pathlib import Path

from .tables import Table, size


def describe(bench):
    cpus = Path("/proc/cpuinfo").read_text()

    def field(name):
        return re.search(rf"^{name}\s*: (.*)", cpus, re.MULTILINE)[1]

    machine = "virtual machine" if "hypervisor" in field("flags").split() else "bare metal"
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return Table(["Part", "Measured on"], [
        ["CPUs", f"{len(os.sched_getaffinity(0))} of {field('model name')} (family {field('cpu family')}, "
                 f"model {field('model')}), {float(field('cpu MHz')) / 1000:.1f} GHz, {machine}"],
        ["Memory", size(memory)],
        ["System", f"{platform.freedesktop_os_release()['PRETTY_NAME']}, Linux {platform.release()}"],
        ["perf", bench.run("perf", "--version").split()[-1]],
        ["opkin", f"{bench.run('operf', '--version').split()[-1]}, built with `{bench.options.built_with}`"],
    ])

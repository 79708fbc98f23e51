"""ophelp, for this machine and for models that it describes from tables."""

import os
from xml.etree import ElementTree

import pytest

from .support.counts import listed_events

SKYLAKE = "--cpu-type=i386/skylake"


def test_what_is_listed_can_be_counted(recorder, default_event):
    names = listed_events(recorder.run("ophelp").stdout)
    assert {"cpu-clock", "page-faults", "context-switches", "cycles", "CPU_CLK_UNHALTED"} <= set(names)
    assert ("instructions" in names) == (default_event == "cycles")
    assert len(names) == len(set(names))
    for name in names:
        if os.geteuid() == 0 or name not in ("context-switches", "cpu-migrations"):
            recorder.run("ocount", "-e", name, "true")


def test_the_layout_of_an_event_with_masks(shell):
    text = shell.run("ophelp", "--cpu-type=i386/core_2").stdout
    assert text.startswith('opkin: available events for CPU type "Intel Core"\n\n')
    assert ("\nLLC_MISSES: (counter: all)\n\tLast-level cache misses; level 2 on AMD (min count: 500)\n"
            "\tUnit masks (default 0x41)\n\t----------\n\t0x41: ") in text
    assert "\t0x01: (name=BUS) " in text


@pytest.mark.parametrize("options", [[], [SKYLAKE], ["-c", "amd64_fam19h_zen3"], ["-c", "timer"]])
def test_xml_is_well_formed_and_has_the_same_events(shell, options):
    result = shell.run("ophelp", "-X", *options)
    assert result.stderr == ""
    shell.run("/usr/bin/xmllint", "--noout", "-", stdin=result.stdout)
    root = ElementTree.fromstring(result.stdout)
    assert (root.tag, root.get("schemaversion")) == ("help_events", "2.0")
    assert root.find("header").get("title") + "\n" == shell.run("ophelp", "-r", *options).stdout
    events = root.findall("event")
    names = [event.get("event_name") for event in events]
    assert names == listed_events(shell.run("ophelp", *options).stdout)
    assert all(int(event.get("min_count")) > 0 and int(event.get("counter_mask")) > 0 for event in events)
    masks = root.find("event[@event_name='UNHALTED_REFERENCE_CYCLES']/unit_masks")
    assert (masks.get("default"), masks.get("category"), masks[0].get("mask")) == ("1", "mandatory", "1")


@pytest.mark.parametrize("arguments, answer", [
    ("-c timer -d", "cpu-clock:1000000:0:1:1"),
    ("-c timer -r", "CPU with timer interrupt"),
    ("-c i386/core_2 CPU_CLK_UNHALTED", "60"),
    (f"{SKYLAKE} l2_rqsts", "36"),
    ("-c amd64_fam19h_zen3 r1000001c0", "448"),
    (f"{SKYLAKE} -u L2_RQSTS", "255"),
    (f"{SKYLAKE} --unit-mask L2_RQSTS:100000:miss", "63"),
    (f"{SKYLAKE} -E L2_RQSTS:100000:miss", "0"),
    (f"{SKYLAKE} -E UOPS_ISSUED:100000:stall_cycles", str(1 << 23 | 1 << 24)),
    ("-e cpu-clock:250000 page-faults,cs", "0 1 2"),
    ("--check-events=cpu-clock:1 --ignore-count", "0"),
    (f"{SKYLAKE} -e --callgraph=8 CPU_CLK_UNHALTED:90000", "0"),
])
def test_answers(shell, arguments, answer):
    assert shell.run("ophelp", *arguments.split()).stdout == answer + "\n"


def test_the_default_event_can_be_sampled(recorder, default_event):
    event = recorder.run("ophelp", "--get-default-event").stdout.strip()
    assert event.startswith(default_event + ":") and event.endswith(":0:1:1")
    recorder.run("operf", "-e", event, "true")


@pytest.mark.parametrize("arguments, cause", [
    ("-e cpu-clock:1", "too low"),
    (f"{SKYLAKE} -e --callgraph=8 CPU_CLK_UNHALTED:89999", "Give 90000 or more"),
    ("-c timer -e INST_RETIRED:100000", "no PMU"),
    (f"{SKYLAKE} L2_RQST", "Did you mean L2_RQSTS?"),
    ("-c i386/skylak", "Did you mean i386/skylake?"),
    ("-e", "needs an event"),
    ("-X cycles", "takes no event"),
    ("-X -d", "both"),
    ("-i cycles", "only for checking"),
    ("cycles cs", "one at a time"),
])
def test_refusals(shell, arguments, cause):
    assert cause in shell.refusal("ophelp", *arguments.split())

"""Reads what ocount and ophelp print."""

import re


def brief_rows(text):
    """{(cpu or tid, event) or event: (count, percent)}"""
    assert text.startswith("\n")
    rows = {}
    for line in text[1:].splitlines():
        number, event, count, percent = re.fullmatch(r"(?:(\d+),)?([^,]+),(\d+),(\d+\.\d\d)", line).groups()
        rows[(int(number), event) if number else event] = (int(count), float(percent))
    return rows


def brief_counts(text):
    """The counts, none of which may have been scaled."""
    rows = brief_rows(text)
    assert {percent for _, percent in rows.values()} == {100}
    return {key: count for key, (count, _) in rows.items()}


def listed_events(text):
    return re.findall(r"^(\S+): \(counter: all\)\n\t.+ \(min count: \d+\)$", text, re.MULTILINE)

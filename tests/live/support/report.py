"""Reads what opreport and opannotate print."""

import collections
import re

import pytest

SCRATCH_PREFIX = "opkin-test-"


def weight_of(rows):
    return sum(row["weight"] for row in rows)


def shares_of(rows, key):
    """For each value of a column, its percentage of the weight."""
    total = weight_of(rows)
    shares = collections.Counter()
    for row in rows:
        shares[row[key]] += 100 * row["weight"] / total
    return shares


def assert_near(shares, expected, within):
    assert {name: shares[name] for name in expected} == pytest.approx(expected, abs=within), shares


class Report:
    """The output of `opreport --format=json`. Every one is checked for adding up."""

    def __init__(self, document, notices):
        self.document = document
        self.notices = notices
        self.rows = document["rows"]
        assert document["schema"] == 1
        assert sum(row["samples"] for row in self.rows) == document["samples"]
        assert weight_of(self.rows) == sum(event["weight"] for event in document["events"])

    def __getitem__(self, key):
        return self.document[key]

    def values(self, key):
        return {row[key] for row in self.rows}

    def warnings(self):
        """Messages by code, apart from those that every recording without root has."""
        return {warning["code"]: warning["message"] for warning in self["warnings"]
                if warning["code"] not in ("no-bpf", "user-space-only")}

    def samples_by(self, key):
        counts = {}
        for row in self.rows:
            counts[row[key]] = counts.get(row[key], 0) + row["samples"]
        return counts

    def shares(self, key):
        return shares_of(self.rows, key)

    def assert_shares(self, key, expected, within=3):
        assert_near(self.shares(key), expected, within)

    def assert_own_shares(self, key, expected):
        """Shares of the workload's own code. What it spends in the kernel grows with the machine's load."""
        own = [row for row in self.rows if SCRATCH_PREFIX in row["image"]]
        assert weight_of(own) > 0.85 * weight_of(self.rows), self.shares("image")
        assert_near(shares_of(own, key), expected, within=3)

    def task(self, **fields):
        """The one task of a --tree report that has these fields."""
        matches = [task for task in self["tasks"] if fields.items() <= task.items()]
        assert len(matches) == 1, f"{fields} matches {matches}"
        return matches[0]

    def made_by(self, creator):
        return [task for task in self["tasks"] if task["creator"] == creator["id"]]


AnnotatedLine = collections.namedtuple("AnnotatedLine", "samples percent text")


def annotated_lines(output):
    """The source lines in opannotate's output, which have OProfile's 15 columns and a colon in front."""
    matches = re.findall(r"^(?: {15}|([ \d]{5}\d) ([ \d.e-]{7}) ):(.*)$", output, re.MULTILINE)
    return [AnnotatedLine(int(samples or 0), float(percent or 0), text) for samples, percent, text in matches]

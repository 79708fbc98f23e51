"""Results as Markdown tables, which read as well on a terminal, and their places in the manual."""

import math
import re
from typing import NamedTuple

from .workbench import Failure

# These columns judge a figure against its target. They are printed, but the manual gives only the figures.
JUDGEMENTS = ("Ratio", "Grew", "Target", "Met")


def figure(value):
    """Three significant digits, and never an exponent."""
    if value == 0:
        return "0"
    return f"{value:,.{max(0, 2 - math.floor(math.log10(abs(value))))}f}"


def duration(seconds):
    return f"{figure(seconds)} s" if seconds >= 1 else f"{figure(seconds * 1e3)} ms"


def microseconds(seconds):
    return f"{seconds * 1e6:.2f} µs"


def size(count):
    for unit, name in [(1e9, "GB"), (1e6, "MB")]:
        if count >= unit:
            return f"{figure(count / unit)} {name}"
    return f"{figure(count / 1e3)} kB"


def times(ratio):
    return f"{figure(ratio)}x"


def percent(share):
    return f"{figure(share * 100)}%"


def noting_losses(cell, counts):
    """Missed samples flatter a figure, so it must say so even where it has no verdict."""
    return cell if counts.is_complete else f"{cell} ({percent(counts.missed_share)} of samples missed)"


def verdict(is_met, counts=None):
    """`counts` are those of the recording that was measured, whose losses must not flatter it."""
    if counts and not counts.is_complete:
        return f"**void**: {percent(counts.missed_share)} missed"
    return "yes" if is_met else "**no**"


def against(ours, theirs, target, counts=None):
    """The cells Ratio, Target and Met."""
    return times(ours / theirs), f"{target}x", verdict(ours / theirs <= target, counts)


class Table(NamedTuple):
    titles: list
    rows: list

    def markdown(self, omitted=()):
        columns = [[str(cell) for cell in column] for column in zip(self.titles, *self.rows, strict=True)
                   if column[0] not in omitted]
        widths = [max(map(len, column)) for column in columns]
        lines = list(zip(*columns))
        lines.insert(1, ["-" * width for width in widths])
        return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)


def put_in_page(page, name, table):
    """Replaces what stands between `<!-- bench: NAME -->` and `<!-- end -->`."""
    text = table.markdown(omitted=JUDGEMENTS)
    start = f"<!-- bench: {name} -->\n"
    changed, count = re.subn(f"{re.escape(start)}.*?(?=<!-- end -->)", lambda _: f"{start}\n{text}\n\n",
                             page.read_text(encoding="utf-8"), flags=re.DOTALL)
    if count != 1:
        raise Failure(f"{page} must have one place that starts with {start}")
    page.write_text(changed, encoding="utf-8")

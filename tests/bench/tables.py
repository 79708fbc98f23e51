"""Results as Markdown tables, which read as well on a terminal, and their places in the manual."""

import math
import re

from .workbench import Failure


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


def verdict(is_met, counts=None):
    """`counts` are those of the recording that was measured, whose losses must not flatter it."""
    if counts and not counts.is_complete:
        return f"**void**: {percent(counts.missed_share)} missed"
    return "yes" if is_met else "**no**"


def against(ours, theirs, target, counts=None):
    """The cells Ratio, Target and Met."""
    return times(ours / theirs), f"{target}x", verdict(ours / theirs <= target, counts)


def table(titles, rows):
    lines = [[str(cell) for cell in line] for line in [titles, *rows]]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)


def put_in_page(page, name, text):
    """Replaces what stands between `<!-- bench: NAME -->` and `<!-- end -->`."""
    start = f"<!-- bench: {name} -->\n"
    changed, count = re.subn(f"{re.escape(start)}.*?(?=<!-- end -->)", lambda _: f"{start}\n{text}\n\n",
                             page.read_text(encoding="utf-8"), flags=re.DOTALL)
    if count != 1:
        raise Failure(f"{page} must have one place that starts with {start}")
    page.write_text(changed, encoding="utf-8")

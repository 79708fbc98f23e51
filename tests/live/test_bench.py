"""The benchmark's harness still fits the commands. What it measures is no matter for a test."""

import re
import shutil
import sys
from pathlib import Path

import pytest

TOP = Path(__file__).resolve().parents[2]


def columns_of(table):
    rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in table.splitlines()]
    return {title: cells for title, *cells in zip(*rows, strict=True)}


@pytest.mark.root
@pytest.mark.usefixtures("cgroup")
def test_a_quick_run_rewrites_its_own_tables_and_nothing_else(shell):
    if not all(map(shutil.which, ["perf", "python3-dbg"])):
        pytest.skip("needs linux-perf and python3-dbg")
    manual = (TOP / "doc/performance.md").read_text()
    empty = re.sub(r"(<!-- bench: \S+ -->\n).*?(?=<!-- end -->)", r"\1", manual, flags=re.DOTALL)
    page = shell.home / "performance.md"
    page.write_text(empty)

    printed = shell.run(sys.executable, "-B", "-m", "bench", f"--bindir={shell.bindir}", "--builddir=.",
                        "--quick", "--workload=interpreter", "--write", f"--page={page}",
                        "size", "memory", "idle", env={"PYTHONPATH": str(TOP / "tests")}).stdout

    tables = dict(re.findall(r"<!-- bench: (\S+) -->\n\n(.*?)\n\n<!-- end -->", page.read_text(), re.DOTALL))
    assert list(tables) == ["hardware", "size", "memory", "idle"]
    rest = page.read_text()
    for name, table in tables.items():
        written = columns_of(table)
        shown = columns_of(re.search(rf"((?:^\|.*\n)+)\n\({name}: ", printed, re.MULTILINE)[1])
        assert written == {title: shown[title] for title in shown.keys() - {"Ratio", "Target", "Met"}}
        assert name == "hardware" or {"Target", "Met"} <= shown.keys()
        rest = rest.replace(f"\n{table}\n\n", "")
    assert rest == empty

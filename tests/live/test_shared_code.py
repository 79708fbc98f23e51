"""Functions that were folded into one body all have its row. Aliases of one function have one name."""

import gzip
import re
import shutil

import pytest

from .test_comparing import diff
from .test_debug_forms import SPLIT_OFF

BOTH = "count_retries [shared with sum_prices]"
ICF = "-DEXPORTED -ffunction-sections -Wl,--icf=all"


def names_in(row):
    return {name.partition("(")[0] for name in (row["symbol"], *row["aliases"])}


@pytest.mark.parametrize("compiler", ["gcc -O2 -g0", "gcc -O2 -xc++", f"gcc {ICF} -fuse-ld=gold -g0",
                                      f"clang {ICF} -fuse-ld=lld -xc++", f"gcc {ICF} -fuse-ld=mold"])
def test_each_name_finds_the_row(recorder, workloads, basic, compiler):
    source = workloads.sources / "same_code.c"
    program, *flags = compiler.split()
    recorder.run(f"/usr/bin/{program}", "-O1", "-g", *flags, source, "-o", "a")
    recorder.run("operf", "sh", "-c", f"./a 100; {basic} 5")  # So that -e leaves some rows.
    top = recorder.report("-l").rows[0]
    assert names_in(top) == {"count_retries", "sum_prices"}
    for name in names_in(top):
        report = recorder.report("-i", name)
        assert report.rows == [top] and "unmatched-filter" not in report.warnings()
        assert top not in recorder.report("-e", name).rows


@pytest.mark.sanitized
def test_every_format_shows_that_the_code_is_shared(recorder, workloads):
    recorder.run("operf", "-g", workloads.build("same_code.c", "-O2"))
    for options in ("-l", "-c", "--inclusive", "--call-tree", "-X", "-l --format=csv", "--format=folded"):
        assert BOTH in recorder.run("opreport", "-i", "sum_prices", *options.split()).stdout, options
    for kind in ("html", "svg", "speedscope", "callgrind", "pprof"):
        recorder.run("opreport", f"--format={kind}", "-o", kind)
        content = (recorder.home / kind).read_bytes()
        assert BOTH.encode() in (gzip.decompress(content) if kind == "pprof" else content), kind
    assert recorder.report("-i", BOTH).rows == recorder.report("-i", "sum_prices").rows
    for view in ("--source", "--assembly"):
        listing = recorder.run("opannotate", view, "-i", "sum_prices").stdout
        assert re.search(re.escape(BOTH) + r" total: +[1-9]", listing)


def test_the_kept_table_of_a_debug_file_has_both_names(recorder, workloads):
    recorder.run("/bin/sh", "-ec", f"cp {workloads.build('same_code.c', '-O2')} a; {SPLIT_OFF}")
    recorder.run("operf", "./a")
    (recorder.home / "a.debug").unlink()
    assert names_in(recorder.report("-l").rows[0]) == {"count_retries", "sum_prices"}


@pytest.mark.sanitized
@pytest.mark.parametrize("flags", ["-gz=none", "-gz=zlib", "-gz=zlib-gnu"])
def test_what_dwarf_tells_outlives_a_program_too_large_to_copy(recorder, workloads, flags):
    app = shutil.copy(workloads.build("lost_twin.c", "-O2", flags), recorder.home / "app")
    recorder.run("operf", "--max-image-size=0", app, 25)
    before = recorder.report("-l", f"lib-image:{app}").rows
    assert [names_in(row) for row in before[:2]] == [{"never.constprop.0", "ran"}, {"api"}]
    app.unlink()
    assert recorder.report("-l", f"lib-image:{app}").rows == before


@pytest.mark.parametrize("flags", ["-Dcount_retries=a_renamed_twin", "-fno-ipa-icf"])
def test_rows_with_a_name_in_common_are_compared(recorder, workloads, flags):
    for more in ([], [flags]):
        recorder.run("operf", workloads.build("same_code.c", "-O2", *more), 60)
    for sides in (["previous", "current"], ["current", "previous"]):
        rows = diff(recorder, *sides, "-i", "sum_prices")["rows"]
        assert [row["verdict"] for row in rows] == ["within-noise"]


@pytest.mark.parametrize("flags", ["-fuse-ld=bfd", "-static -fuse-ld=mold"])
def test_true_aliases_are_one_name(recorder, workloads, flags):
    recorder.run("operf", workloads.build("true_aliases.cpp", *flags.split()))
    aliases = {row["symbol"]: row["aliases"] for row in recorder.report("-l").rows}
    assert [aliases[name] for name in ("Order::Order(double)", "malloc", "free")] == [[], [], []]
    assert "C2" not in recorder.run("opreport", "-l", "--demangle=none", "-i", "Order::Order").stdout

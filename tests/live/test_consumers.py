"""The programs that read OProfile's output read ours, and get the right totals."""

import collections
import re
import shutil
from xml.etree import ElementTree

import pytest

from .support.stacks import folded, through


def test_op2calltree_gets_every_sample(recorder, copy_recording, workloads):
    copy_recording("-e", "cpu-clock", workloads.library_user())
    recorder.run("/usr/bin/op2calltree", stdin=recorder.run("opreport", "-gdf").stdout)
    (dump,) = recorder.home.glob("oprof.out.*")
    report = recorder.report("-l")
    assert f"\nsummary: {report['samples']}\n" in dump.read_text()
    costs = collections.Counter()
    for line in dump.read_text().splitlines():
        if line.startswith("fn="):
            function = line[3:]
        elif line.startswith("0x"):
            costs[function] += int(line.split()[2])
    assert costs.total() == report["samples"]
    for symbol in ("in_library", "in_program"):
        assert costs[symbol] == report.samples_by("symbol")[symbol] > 0


def flat_profile(shell, program, file="gmon.out"):
    """Samples and calls by function, as gprof has them."""
    text = shell.run("/usr/bin/gprof", "--brief", "--flat-profile", program, file).stdout
    assert "Each sample counts as 1 samples." in text
    rows = [line.split() for line in text.splitlines() if re.match(r" *\d", line)]
    return ({row[-1]: float(row[2]) for row in rows},
            {row[-1]: int(row[3]) for row in rows if len(row) > 4})


@pytest.mark.parametrize("flags", [(), ("-no-pie",), ("-m32",)], ids=["pie", "no-pie", "i386"])
def test_gprof_gets_the_histogram_and_no_invented_arcs(recorder, copy_recording, workloads, flags):
    program = workloads.build("basic.c", *flags)
    copy_recording(program, 50)
    assert "stacks" not in recorder.run("opgprof", program).stderr
    samples, calls = flat_profile(recorder, program)
    report = recorder.report("-l", f"lib-image:{program}")
    assert sum(samples.values()) == report["samples"]
    for symbol in ("hot75", "hot25"):
        assert samples[symbol] == report.samples_by("symbol")[symbol] > 0
    assert calls == {}

    recorder.run("opgprof", "--threshold=50", "-o", "hot.out")
    assert flat_profile(recorder, program, "hot.out")[0] == {"hot75": samples["hot75"]}


def test_gprof_keeps_a_last_byte_apart_from_a_function_at_the_next_odd_address(recorder):
    """`touch` ends in a one-byte instruction at an even address, which faults on each new page."""
    (recorder.home / "odd.c").write_text(r"""
        #include <sys/mman.h>
        void touch(char* page);
        __asm__(".text; .balign 16; .type touch, @function; touch: nop; nop; stosb; .size touch, 3;"
                ".type after, @function; after: ret; .size after, 1");
        int main(void) {
            for (int i = 0; i < 50; i++) {
                touch(mmap(0, 4096, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
            }
        }""")
    recorder.run("/usr/bin/gcc", "-o", "odd", "odd.c")
    recorder.run("operf", "-e", "page-faults:1", "./odd")
    recorder.run("opgprof", "odd")
    samples = flat_profile(recorder, "odd")[0]
    assert samples["touch"] == 50
    assert "after" not in samples


@pytest.mark.sanitized
def test_gprof_gets_the_arcs_of_recorded_stacks(recorder, copy_recording, basic):
    copy_recording("-g", basic, 60)
    recorder.run("opgprof", basic)
    stacks = folded(recorder)
    calls = flat_profile(recorder, basic)[1]
    for caller, callee in (("main", "outer"), ("outer", "hot75"), ("outer", "hot25")):
        assert calls[callee] == through(stacks, caller, callee) > 0
    assert "main" not in calls  # Its caller is in libc.


def test_opgprof_names_the_file_that_ran(recorder, workloads):
    def advice():
        text = recorder.run("opgprof").stderr
        return re.search(r"gprof -p (\S+) gmon.out", text)[1], "wrong names" in text
    program = shutil.copy(workloads.build("rebuilt.c", "-DVERSION=1"), recorder.home / "program")
    recorder.run("operf", program, 100)
    assert advice() == (str(program), False)
    program.unlink()
    shutil.copy(workloads.build("rebuilt.c", "-DVERSION=2"), program)
    copy, warned = advice()
    samples = flat_profile(recorder, copy)[0]
    assert warned and max(samples, key=samples.get) == "v1_hot"
    program.unlink()
    assert advice() == (copy, False)


def test_opgprof_writes_one_image(recorder, workloads, basic):
    library = workloads.busy_library()
    recorder.run("operf", "-g", "sh", "-c", f"{workloads.library_user()}; {basic} 10")
    assert "gprof reads one image" in recorder.refusal("opgprof")
    assert not (recorder.home / "gmon.out").exists()
    recorder.run("opgprof", library)
    samples, calls = flat_profile(recorder, library)
    assert samples["in_library"] == recorder.report("-l").samples_by("symbol")["in_library"]
    assert "in_library" not in calls  # The program's addresses are not the library's.


def xml_report(shell, *options):
    shell.run("opreport", "-X", "-o", "report.xml", *options)
    assert shell.run("/usr/bin/xmllint", "--noout", "report.xml").stderr == ""
    return ElementTree.parse(shell.home / "report.xml").getroot()


def xpath_sum(shell, path):
    return int(shell.run("/usr/bin/xmllint", "--xpath", f"sum({path})", "report.xml").stdout)


def test_xmllint_gets_every_sample_whatever_the_names(recorder, workloads, basic):
    odd = recorder.home / "<a b='\"&\x01\udcff\ufffe]]>"
    shutil.copy(basic, odd)
    (recorder.home / "link").symlink_to(odd)
    recorder.run("operf", "./link", 50)
    root = xml_report(recorder, "-dg")
    report = recorder.report("-l")
    for path in ("//binary/count | //module/count", "//symbol/count", "//detaildata/count"):
        assert xpath_sum(recorder, path) == report["samples"]
    assert root.find("binary").get("name").endswith(r"""/<a b='"&\x01\xff\xef\xbf\xbe]]>""")

    # The way that Eclipse goes.
    symbol = root.find("binary/symbol")
    data, details, code = (root.find(f"*/{table}[@id='{symbol.get('idref')}']")
                           for table in ("symboldata", "symboldetails", "bytes"))
    assert (data.get("name"), data.get("file")) == ("hot75", str(workloads.sources / "basic.c"))
    assert int(symbol.findtext("count")) == report.samples_by("symbol")["hot75"]
    hottest = max(details, key=lambda detail: int(detail.findtext("count")))
    assert int(hottest.get("line")) == workloads.line_of("basic.c", "The loop of hot75")
    assert bytes.fromhex(code.text) in basic.read_bytes()


@pytest.mark.sanitized
def test_xml_has_threads_cpus_and_arcs_together(recorder, workloads):
    recorder.run("operf", "-g", "--separate-thread", "--separate-cpu", workloads.build("thread_chain.c"), 25)
    root = xml_report(recorder, "-c")
    expected = collections.Counter()
    for row in recorder.report("--group-by=thread").rows:
        expected[str(row["tid"])] += row["samples"]
    found = collections.Counter()
    for thread in root.iter("thread"):
        found[thread.get("tid")] += sum(int(count.text) for count in thread.findall("count"))
    assert found == expected
    assert len(found) > 1
    for path in ("//process/count", "//thread/module/symbol/count", "//symbol[@self]/count"):
        assert xpath_sum(recorder, path) == expected.total()
    arcs = sum(arc["samples"] for arc in recorder.report("-c")["arcs"])
    for path in ("//callers//count", "//callees//symbol[not(@self)]/count"):
        assert xpath_sum(recorder, path) == arcs > 0
    assert ({symbol.get("idref") for symbol in root.iter("symbol")}
            == {data.get("id") for data in root.iter("symboldata")})

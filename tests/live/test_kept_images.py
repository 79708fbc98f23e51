"""Names come from the very bytes that ran, whatever became of the file; or there are none."""

import hashlib
import os
import random
import re
import shutil
import subprocess

import pytest

from .support.shell import finish
from .test_debuginfod import build_id, debuginfod_serving

BASIC = {"hot75": 75, "hot25": 25}


@pytest.fixture(params=["sha1", "none"], ids=["build-id", "no-build-id"])
def builds(request, workloads):
    return [workloads.build("rebuilt.c", f"-DVERSION={version}", f"-Wl,--build-id={request.param}")
            for version in (1, 2)]


def names_in(report, image):
    return {row["symbol"] for row in report.rows if row["image"].endswith(image)}


@pytest.mark.parametrize("replace",
                         ["cp {} app", "cp -p {} app", "rm app; cp {} app", "cp {} new; mv new app"])
def test_two_builds_at_one_path_are_two_images(user, builds, unit, replace):
    first, second = builds
    script = f"cp {first} app; ./app {3 * unit}; {replace.format(second)}; ./app {unit}; rm app"
    user.run("operf", "sh", "-c", script)
    report = user.report("-l", "app")
    report.assert_own_shares("symbol", {"v1_hot": 75, "v2_hot": 25, "v2_cold": 0})
    assert {row["symbol"]: row["image_id"] for row in report.rows if row["symbol"].endswith("_hot")} == {
        "v1_hot": hashlib.sha256(first.read_bytes()).hexdigest(),
        "v2_hot": hashlib.sha256(second.read_bytes()).hexdigest()}


@pytest.mark.sanitized
def test_a_program_replaced_before_the_daemon_started(daemon, builds, unit):
    app = shutil.copy(builds[0], daemon.shell.home / "app")
    with daemon.shell.start_waiting(app, unit) as process:
        os.unlink(app)
        shutil.copy(builds[1], app)
        daemon.control("--start")
        finish(process)
    daemon.control("--shutdown")
    daemon.report("-l", app).assert_own_shares("symbol", {"v1_hot": 100})


def test_with_nothing_kept_only_the_same_file_gives_names(user, builds, unit):
    user.run("operf", "--no-keep-images", "sh", "-c", f"cp {builds[0]} app; ./app {unit}")
    identity = hashlib.sha256(builds[0].read_bytes()).hexdigest()
    assert not (user.home / "oprofile_data/images" / identity).exists()
    assert "v1_hot" in names_in(user.report("-l", "app"), "/app")

    shutil.copyfile(builds[1], user.home / "app")
    report = user.report("-l", "app")
    assert names_in(report, "/app") == {"[unknown]"}
    assert f"no function names for {user.home}/app" in report.notices


@pytest.mark.sanitized
@pytest.mark.parametrize("flags", [["-no-pie"], ["-s", "-fuse-ld=lld"]], ids=["fixed", "stripped"])
def test_a_program_too_large_to_copy_keeps_its_rows_after_a_rebuild(user, workloads, flags, unit):
    def rows(*arguments):
        report = user.report("-l", "-d", "lib-image:*/app", *arguments)
        return report.rows, report.warnings()

    app = shutil.copy(workloads.build("basic.c", *flags), user.home / "app")
    user.run("operf", "--max-image-size=0", app, unit)
    assert not (user.home / "oprofile_data/images" / hashlib.sha256(app.read_bytes()).hexdigest()).exists()
    before, warnings = rows()
    assert len({row["symbol"] for row in before} - {"[unknown]"}) >= 2 and warnings == {}

    shutil.copyfile(workloads.build("rebuilt.c", "-DVERSION=2"), app)
    after, warnings = rows()
    assert after == before
    assert warnings.keys() == ({"no-lines", "no-names"} if "-s" in flags else {"no-lines"})
    user.run("oparchive", "-o", "archive")
    shutil.rmtree(user.home / "oprofile_data")
    assert rows("archive:archive")[0] == before


def test_a_stripped_program_that_is_gone_is_named_by_its_build_id(recorder, basic, unit):
    recorder.run("/bin/sh", "-ec", f"strip {basic} -o app; objcopy --only-keep-debug {basic} whole")
    recorder.run("operf", "--max-image-size=0", "./app", unit)
    os.unlink(recorder.home / "app")
    assert "no debug file" in recorder.report("-l", "lib-image:*/app").warnings()["no-names"]

    with debuginfod_serving([recorder.home / "whole"]) as (url, _):
        fetched = recorder.report("-l", "lib-image:*/app", env={"DEBUGINFOD_URLS": url})
    identity = build_id(basic)
    directory = recorder.home / "root/usr/lib/debug/.build-id" / identity[:2]
    directory.mkdir(parents=True)
    shutil.copy(recorder.home / "whole", directory / f"{identity[2:]}.debug")
    for report in (fetched, recorder.report("-l", "--root=root", "lib-image:*/app")):
        report.assert_own_shares("symbol", BASIC)
        assert "no-names" not in report.warnings()


def test_a_stream_carries_the_function_table_of_a_program_too_large_to_copy(recorder, builds):
    app = shutil.copy(builds[0], recorder.home / "app")
    recorder.run("operf", "--max-image-size=0", "--stream=stream", app, 100)
    shutil.copyfile(builds[1], app)
    recorder.run("opimport", "--session-dir=imported", "stream")
    recorder.report("--session-dir=imported", "-l", app).assert_own_shares("symbol", {"v1_hot": 100})


def test_a_damaged_function_table_gives_no_names(recorder, builds):
    app = shutil.copy(builds[0], recorder.home / "app")
    recorder.run("operf", "--max-image-size=0", app, 30)
    os.unlink(app)
    for table in (recorder.home / "oprofile_data/images").iterdir():
        table.write_bytes(table.read_bytes()[:-1])
    report = recorder.report("-l", f"lib-image:{app}")
    assert report.values("symbol") == {"[unknown]"}
    assert "damaged" in report.warnings()["no-names"]


@pytest.mark.parametrize("options", [[], ["--max-image-size=0"]])
def test_a_debug_files_names_outlive_it(recorder, basic, unit, options):
    app = shutil.copy(basic, recorder.home / "app")
    for command in (["--only-keep-debug", app, "app.debug"],
                    ["--strip-all", "--add-gnu-debuglink=app.debug", app]):
        subprocess.run(["objcopy", *command], cwd=recorder.home, check=True)
    recorder.run("operf", *options, app, unit)
    for file in ("app.debug", "app"):
        os.unlink(recorder.home / file)
        recorder.report("-l", app).assert_own_shares("symbol", BASIC)


@pytest.mark.sanitized
def test_a_program_in_a_memfd(user, workloads, basic, unit):
    user.run("operf", workloads.build("memfd_exec.c"), basic, unit)
    user.report("-l", "lib-image:*memfd:program").assert_shares("symbol", BASIC)


@pytest.mark.root
@pytest.mark.parametrize("mount", [
    "mount -t tmpfs none inside && cp $0 inside/app",
    "mkdir low up && cp $0 low/app && mount -t tmpfs none up && mkdir up/u up/w && "
    "mount -t overlay -o lowerdir=low,upperdir=up/u,workdir=up/w none inside"], ids=["tmpfs", "overlay"])
def test_a_program_in_another_mount_namespace(shell, builds, basic, unit, mount):
    (shell.home / "inside").mkdir()
    shutil.copy(builds[1], shell.home / "inside/app")
    shell.run("operf", "unshare", "--mount", "sh", "-c", f"{mount} && exec inside/app {unit}", basic)
    shell.report("-l", "app").assert_own_shares("symbol", BASIC)


@pytest.mark.root
def test_short_processes_in_another_mount_namespace(shell, builds):
    script = ("mount -t tmpfs none /mnt && cp $0 /mnt/app && "
              "for i in $(seq 300); do /mnt/app 0.5; done; sleep 0.5")
    shell.run("operf", "unshare", "--mount", "sh", "-c", script, builds[0])
    assert shell.report("-l", "lib-image:/mnt/app").shares("symbol")["v1_hot"] > 90


@pytest.mark.parametrize("change, names", [("cp {second} lib.so", {"v1_hot": 50, "v2_hot": 50}),
                                           ("touch lib.so", {"v1_hot": 100})])
def test_a_library_changed_while_it_is_mapped(user, workloads, unit, change, names):
    first, second = (workloads.build("overwritten.c", f"-DNAME={name}", "-shared", "-fPIC", "-nostdlib")
                     for name in ("v1_hot", "v2_hot"))
    script = f"cp {first} lib.so; exec $0 {2 * unit} ./lib.so '{change.format(second=second)}'"
    user.run("operf", "sh", "-c", script, workloads.build("overwritten.c"))
    user.report("-l", "lib-image:lib.so").assert_shares("symbol", names)


@pytest.fixture
def moved_code(workloads, unit):
    library = workloads.build("moved_code.c", "-DLIBRARY", "-shared", "-fPIC")
    return lambda mode: (workloads.build("moved_code.c"), 2 * unit, mode, library)


def test_code_copied_onto_anonymous_pages_keeps_its_name(user, moved_code):
    user.run("operf", *moved_code("copy"))
    assert user.report("-l").shares("symbol")["in_library"] > 90


def test_code_that_was_copied_before_the_daemon_started(daemon, moved_code):
    with daemon.shell.start_waiting(*moved_code("copy")) as process:
        daemon.control("--start")
        finish(process)
    daemon.control("--shutdown")
    assert daemon.report("-l", f"tgid:{process.pid}").shares("symbol")["in_library"] > 90


@pytest.mark.parametrize("mode", ["mmap", "mremap"])
def test_generated_code_where_a_library_lay_is_not_the_library(user, moved_code, mode):
    user.run("operf", *moved_code(mode))
    report = user.report("-l")
    assert 25 < report.shares("symbol")["in_library"] < 53
    assert sum(share for image, share in report.shares("image").items() if image.startswith("anon ")) > 45


@pytest.mark.root
def test_a_bpf_program_has_its_name_after_it_is_unloaded(shell, workloads):
    shell.run("operf", workloads.build("bpf_loop.c"), 500)
    row = shell.report("-l").rows[0]
    assert row["image"] == "[bpf:opkin_test_loop]"
    assert row["symbol"].startswith("bpf_prog_") and row["symbol"].endswith("_opkin_test_loop")


@pytest.mark.root
def test_a_bpf_program_that_is_loaded_twice_has_one_row(shell, workloads):
    program = workloads.build("bpf_loop.c")
    shell.run("operf", "sh", "-c", f"{program} 400 & {program} 400; wait")
    (row,) = [row for row in shell.report("-l").rows if row["image"] == "[bpf:opkin_test_loop]"]
    assert row["samples"] > 500


@pytest.mark.root
def test_hidden_kernel_addresses_give_one_row_and_the_reason(shell, workloads):
    without_syslog = shell.through("setpriv", "--bounding-set=-syslog", "--inh-caps=-syslog")
    if int(without_syslog.run("/usr/bin/tail", "-n1", "/proc/kallsyms").stdout.split()[0], 16) != 0:
        pytest.skip("this kernel shows its addresses to everyone")
    without_syslog.run("operf", workloads.build("in_kernel.c"), 200)
    report = shell.report("-l", "-d", "lib-image:kallsyms")
    assert [row["symbol"] for row in report.rows] == ["[unknown]"]
    assert report["samples"] > 100
    assert "kptr_restrict" in report.notices


@pytest.mark.sanitized
@pytest.mark.parametrize("seed", range(4))
def test_a_program_whose_sections_are_damaged_still_has_all_its_samples(recorder, basic, seed):
    """The loader needs none of what follows the last segment, where the symbols and debug data are."""
    content = bytearray(basic.read_bytes())
    start = content.index(b"GCC: (")
    generator = random.Random(seed)
    if seed == 0:
        del content[(start + len(content)) // 2:]
    for _ in range(100 * seed):
        content[generator.randrange(start, len(content))] = generator.randrange(256)
    app = recorder.home / "app"
    app.write_bytes(content)
    app.chmod(0o755)
    recorder.run("operf", app, 50)
    report = recorder.report("-l", "-d", "-g", "--inlines", app)
    assert report["samples"] == pytest.approx(200, rel=0.2)
    assert seed != 0 or "cut short" in report.notices
    with recorder.start("opannotate", "--source", "--assembly", app) as annotate:
        annotate.stdout.buffer.read()
        status, errors = annotate.wait(), annotate.stderr.read()
    assert status == 0 or (status == 1 and re.search(r"^opannotate: .*\n  \S", errors, re.MULTILINE)), errors


def test_operf_keeps_only_the_images_that_a_session_needs(recorder, basic):
    store, samples = recorder.home / "oprofile_data/images", recorder.home / "oprofile_data/samples"
    hashes = []
    for build in range(5):
        content = basic.read_bytes() + bytes([build])
        (recorder.home / "app").write_bytes(content)
        (recorder.home / "app").chmod(0o755)
        hashes.append(hashlib.sha256(content).hexdigest())
        recorder.run("operf", recorder.home / "app", 10)
        if build == 0:
            (samples / "current").rename(samples / "saved")
    (recorder.home / "app").unlink()
    assert [(store / name).exists() for name in hashes] == [True, False, False, True, True]
    for session in ("saved", "previous", "current"):
        assert "hot75" in names_in(recorder.report("-l", f"session:{session}"), "app")

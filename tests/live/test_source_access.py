"""A binary chooses which files its debug data names, so a source is read only if its owner could read it."""

import os
import secrets
import shutil
import subprocess

import pytest

from .support.blocks import END, JOURNAL, RECORDING, SAMPLES, TABLES, append_block, block, varint
from .support.shell import Shell
from .support.users import CALLER, GROUP, MEMBER, STRANGER, as_sudo, as_user, make_folder
from .test_debug_forms import SPLIT_OFF
from .test_debuginfod import build_id, debuginfod_serving
from .test_writing_as_root import set_acl

pytestmark = pytest.mark.root

ALL_READERS = {"page", "source", "assembly", "archive"}


class Case:
    """A program whose debug data names `named`, and a text to put there, in a folder that all can enter."""

    def __init__(self, root, workloads):
        self.root = root
        self.workloads = workloads
        self.folder = make_folder(root.home / "folder", 0o755)
        self.named = self.folder / "named.c"
        self.program = root.home / "a"
        self.text = secrets.token_hex(12)

    def write(self, mode, owner=None, path=None):
        path = path or self.named
        path.write_text(f"{self.text}\n" * 5)
        self.give(path, owner)
        path.chmod(mode)
        return path

    @staticmethod
    def give(path, owner):
        os.lchown(path, *((owner.pw_uid, owner.pw_gid) if owner else (0, 0)))

    def build(self, owner, named=None, *flags):
        subprocess.run(["gcc", "-g", f'-DNAMED="{named or self.named}"', *flags, "-o", self.program.name,
                        self.workloads.sources / "names_a_file.c"], cwd=self.root.home, check=True)
        self.give(self.program, owner)

    def record(self, owner, named=None, shell=None):
        self.build(owner, named)
        (shell or self.root).run("operf", self.program)

    def shown_by(self, *words, shell=None):
        """Which of the ways to read a source give the text. The others must say why they do not."""
        shell = shell or self.root
        archive = shell.home / f"archive-{secrets.token_hex(4)}"
        words = [*words, f"lib-image:{self.program}"]
        results = {"page": shell.run("opreport", "--format=html", *words),
                   "source": shell.run("opannotate", "-s", *words),
                   "assembly": shell.run("opannotate", "-s", "-a", *words),
                   "archive": shell.run("oparchive", "--sources", "-o", archive, *words)}
        results["archive"].stdout = str([file.read_bytes() for file in archive.rglob("*") if file.is_file()])
        shown = {name for name, result in results.items() if self.text in result.stdout}
        for name in ALL_READERS - shown:
            assert "--trust-sources" in results[name].stderr, name
        return shown


@pytest.fixture
def case(shell, public_bindir, workloads):
    shell.home.chmod(0o755)
    return Case(Shell(public_bindir, shell.home), workloads)


@pytest.mark.sanitized
def test_root_reads_only_what_the_owner_could(case):
    case.record(STRANGER)
    case.write(0o640)
    assert case.shown_by() == set()
    assert case.shown_by(shell=as_sudo(case.root, STRANGER)) == set()
    assert case.shown_by("--trust-sources") == ALL_READERS
    case.write(0o644)
    assert case.shown_by() == ALL_READERS


def test_groups_directories_and_acls_count(case):
    case.record(STRANGER)
    os.chown(case.write(0o640), 0, STRANGER.pw_gid)
    assert case.shown_by() == ALL_READERS
    os.chown(case.named, 0, GROUP.gr_gid)
    assert case.shown_by(shell=case.root.through("setpriv", f"--groups={GROUP.gr_gid}")) == set()
    set_acl(case.named, "access", STRANGER, 4)
    assert case.shown_by() == ALL_READERS
    case.folder.chmod(0o744)
    assert case.shown_by() == set()
    set_acl(case.folder, "access", STRANGER, 0)
    case.folder.chmod(0o755)
    assert case.shown_by() == set()


@pytest.mark.parametrize("owner", [STRANGER, None], ids=["users-program", "roots-program"])
def test_a_users_link_leads_to_nothing_of_roots(case, owner):
    case.record(owner)
    case.named.symlink_to(case.write(0o600, path=case.root.home / "private"))
    case.give(case.named, STRANGER)
    assert case.shown_by() == set()
    (case.root.home / "private").chmod(0o644)
    assert case.shown_by() == ALL_READERS


def test_our_own_working_directory_is_not_lent(case):
    case.folder.chmod(0o700)
    inside = Shell(case.root.bindir, make_folder(case.folder / "inside", 0o755))
    case.write(0o644, path=inside.home / "named.c")
    case.record(STRANGER, "/proc/self/cwd/named.c", inside)
    assert case.shown_by(shell=inside) == set()


def test_nothing_in_proc_is_a_source(case):
    case.record(None, "/proc/self/environ")
    result = case.root.run("opannotate", "-s", case.program, env={"TOKEN": case.text})
    assert case.text not in result.stdout and "cannot read /proc/self/environ" in result.stderr


@pytest.mark.parametrize("owner", [CALLER, None], ids=["callers-program", "roots-program"])
def test_private_sources_of_ones_own_are_shown_even_once_the_binary_is_gone(case, owner):
    sudo = as_sudo(case.root, CALLER)
    case.write(0o600, owner)
    case.give(case.folder, owner)
    case.folder.chmod(0o700)
    case.record(owner, shell=sudo)
    assert case.shown_by(shell=sudo) == case.shown_by() == ALL_READERS
    case.program.unlink()
    assert case.shown_by(shell=sudo) == ALL_READERS
    # Without sudo, nothing vouches for the user who could have changed the session.
    assert case.shown_by() == (ALL_READERS if owner else set())


def test_a_copy_that_root_made_is_not_roots_binary(case):
    case.write(0o600)
    case.record(STRANGER)
    case.root.run("oparchive", "-o", "copy")
    case.program.unlink()
    assert case.shown_by() == case.shown_by("archive:copy") == set()
    case.program.symlink_to(case.root.home / "copy" / case.program.relative_to("/"))
    assert case.shown_by() == case.shown_by("--root=copy") == set()


@pytest.mark.parametrize("way", ["stream", "copy"])
def test_another_machines_root_is_not_ours(case, way):
    case.write(0o600)
    case.build(None)
    if way == "stream":
        case.root.run("operf", "--stream=stream", case.program)
        case.root.run("opimport", "stream")
    else:
        case.root.run("operf", "--session-dir=elsewhere", case.program)
        shutil.copytree(case.root.home / "elsewhere", case.root.home / "oprofile_data")
    assert case.shown_by() == ALL_READERS  # The binary itself shows whose it is.
    case.program.unlink()
    assert case.shown_by() == set()
    case.named.chmod(0o644)
    assert case.shown_by() == ALL_READERS


def write_session_without_owners(case):
    """As the first release did: a sample at main, in a binary that is kept."""
    folder = case.root.home / "oprofile_data/samples/current"
    folder.mkdir(parents=True)
    content_hash = case.root.run("/usr/bin/sha256sum", case.program).stdout.split()[0]
    shutil.copyfile(case.program, make_folder(folder.parent.parent / "images", 0o700) / content_hash)
    symbols = case.root.run("/usr/bin/nm", case.program).stdout
    (main,) = [int(line.split()[0], 16) for line in symbols.splitlines() if line.endswith(" main")]
    status = case.program.stat()
    stamp = {1: status.st_dev, 2: status.st_ino, 3: status.st_size, 4: status.st_mtime_ns,
             5: status.st_ctime_ns}
    for name, kind, fields in [
            ("manifest", RECORDING, {9: "perf", 14: 2, 16: {1: "cpu-clock", 3: "ns", 4: 1, 7: 1}}),
            ("journal.000001", JOURNAL, {1: {1: 1, 3: 1, 5: 7, 6: 7, 8: "a"}}),
            ("tables.000001", TABLES, {1: {1: 1, 2: 1, 3: str(case.program), 5: stamp},
                                       2: {1: 1, 2: content_hash, 3: 1}, 3: {1: 1, 2: 1, 4: "a"}}),
            ("a.samples", SAMPLES, {1: 1, 5: 1, 6: 1, 7: varint(1), 8: varint(2), 11: varint(2 * main)}),
            ("manifest", END, {})]:
        append_block(folder / name, block(kind, fields))
    return folder


@pytest.mark.parametrize("owner", [CALLER, STRANGER, None], ids=["callers", "strangers", "roots"])
def test_a_session_without_owners_goes_by_the_binary_or_else_by_its_own_owner(case, owner):
    case.write(0o600, CALLER)
    case.build(owner, None, "-pie", "-fPIE")
    folder = write_session_without_owners(case)
    assert case.shown_by() == (set() if owner == STRANGER else ALL_READERS)
    case.program.unlink()
    assert case.shown_by() == set()
    case.give(folder, owner)
    assert case.shown_by() == (ALL_READERS if owner == CALLER else set())


def test_whoever_could_change_the_debug_data_counts(case):
    case.write(0o600)
    case.build(None)
    subprocess.run(["sh", "-ec", SPLIT_OFF], cwd=case.root.home, check=True)
    case.root.run("operf", case.program)
    assert case.shown_by() == ALL_READERS
    case.give(case.root.home / "a.debug", STRANGER)
    assert case.shown_by() == set()
    case.give(case.root.home / "a.debug", None)
    case.program.chmod(0o777)
    case.root.run("operf", case.program)
    assert case.shown_by() == set()


def test_an_archives_own_sources_are_shown_but_not_what_it_links_to(case):
    case.write(0o600, STRANGER)
    case.record(STRANGER)
    case.root.run("oparchive", "--sources", "-o", "copy")
    case.program.unlink()
    case.write(0o600)
    assert case.shown_by("archive:copy") == ALL_READERS
    archived = case.root.home / "copy" / case.named.relative_to("/")
    archived.unlink()
    archived.symlink_to(case.named)
    assert case.shown_by("archive:copy") == set()


def record_beside_roots_tool(case, named):
    """Root's private tool is built from `case.named`, and has the text in its bytes too."""
    case.write(0o600)
    case.build(None, None, f"-Wl,-rpath,{case.text}")
    tool = case.program.rename(case.folder / "tool")
    tool.chmod(0o700)
    case.build(STRANGER, named)
    case.root.run("operf", "/bin/sh", "-c", f"{tool}; {case.program}")
    return tool


def forget_admissions(archive):
    """The first release kept no such records."""
    shutil.rmtree(archive / "var/lib/oprofile/admitted")


def test_a_binary_in_an_archive_is_no_source(case):
    tool = record_beside_roots_tool(case, case.folder / "tool")
    case.root.run("oparchive", "-o", "copy")
    assert case.text.encode() in (case.root.home / "copy" / tool.relative_to("/")).read_bytes()
    assert case.shown_by("archive:copy") == set()
    forget_admissions(case.root.home / "copy")
    assert case.shown_by("archive:copy") == set()


def test_an_archived_source_is_read_only_for_the_binary_that_it_was_archived_for(case):
    tool = record_beside_roots_tool(case, case.named)
    case.root.run("oparchive", "--sources", "-o", "first")
    case.root.run("oparchive", "--sources", "-o", "copy", "archive:first")
    for file in (tool, case.program, case.named):
        file.unlink()
    assert case.text in case.root.run("opannotate", "-s", "archive:copy", f"lib-image:{tool}").stdout
    assert case.shown_by("archive:copy") == set()
    assert case.shown_by("archive:copy", "--trust-sources") == ALL_READERS
    # Without root, an unknown owner's sources are otherwise read with one's own rights.
    for path in (case.root.home / "copy", *(case.root.home / "copy").rglob("*")):
        case.give(path, CALLER)
    caller = as_user(Shell(case.root.bindir, make_folder(case.root.home / "own", 0o700, CALLER)), CALLER)
    assert case.shown_by(f"archive:{case.root.home}/copy", shell=caller) == set()


def test_an_older_archive_shows_its_sources_even_once_it_is_added_to(case):
    case.write(0o600, STRANGER)
    case.record(STRANGER)
    case.root.run("oparchive", "--sources", "-o", "copy")
    forget_admissions(case.root.home / "copy")
    sessions = case.root.home / "copy/var/lib/oprofile/samples"
    (sessions / "current").rename(sessions / "older")
    case.build(STRANGER, None, "-O1")
    case.root.run("operf", case.program)
    case.root.run("oparchive", "--sources", "-o", "copy")
    case.named.unlink()
    for session in ("older", "current"):
        assert case.shown_by("archive:copy", f"session:{session}") == ALL_READERS


@pytest.mark.parametrize("named", ["/var/lib/oprofile/samples/operf.log", "/proc/kallsyms",
                                   "/home/x/oprofile_data/samples/operf.log"])
def test_session_data_in_an_archive_is_no_source(case, named):
    case.record(STRANGER, named)
    case.root.run("oparchive", "-o", "copy")
    archived = case.root.home / "copy" / named[1:]
    archived.parent.mkdir(parents=True, exist_ok=True)
    case.write(0o600, path=archived)
    assert case.text not in case.root.run("opreport", "--format=html", "archive:copy").stdout
    assert case.text in case.root.run("opreport", "--format=html", "archive:copy", "--trust-sources").stdout


def test_only_what_debuginfod_gave_passes_for_fetched(case):
    case.build(STRANGER)
    subprocess.run(["sh", "-ec", SPLIT_OFF], cwd=case.root.home, check=True)
    link = case.root.home / "a.debug"
    private = link.rename(make_folder(case.folder / build_id(case.program), 0o700) / "debuginfo")
    link.symlink_to(private)
    case.give(link, STRANGER)
    case.give(case.program, STRANGER)
    case.root.run("operf", case.program)
    assert "--trust-sources" in case.root.run("oparchive", "-o", "copy").stderr
    assert not any((case.root.home / "copy").rglob("a.debug"))
    link.unlink()
    with debuginfod_serving([private]) as (url, _):
        env = {"DEBUGINFOD_URLS": url, "DEBUGINFOD_CACHE_PATH": str(private.parent / "cache")}
        case.root.run("oparchive", "--sources", "-o", "fetched", env=env)
    assert any((case.root.home / "fetched").rglob("a.debug"))


def test_an_archive_gets_no_private_debug_file(case):
    case.build(STRANGER, None, "-gsplit-dwarf")
    case.root.run("operf", case.program)
    (split,) = case.root.home.glob("*.dwo")
    for mode in (0o644, 0o600):
        split.chmod(mode)
        case.root.run("oparchive", "-o", f"copy-{mode:o}")
        assert any((case.root.home / f"copy-{mode:o}").rglob("*.dwo")) == (mode == 0o644)


def test_an_archive_gets_no_other_file_that_a_session_calls_an_image(case):
    case.build(None, None, "-pie", "-fPIE")
    folder = write_session_without_owners(case)
    status = case.write(0o600).stat()
    stamp = {1: status.st_dev, 2: status.st_ino, 3: status.st_size, 4: status.st_mtime_ns,
             5: status.st_ctime_ns}
    append_block(folder / "tables.000001", block(TABLES, {1: {1: 2, 2: 1, 3: str(case.named), 5: stamp}}))
    append_block(folder / "b.samples", block(SAMPLES, {1: 2, 5: 1, 6: 1, 7: varint(1), 8: varint(2)}))
    assert "named.c: it is not an ELF file" in case.root.run("oparchive", "-o", "copy").stderr
    assert not any((case.root.home / "copy").rglob("named.c"))


def test_without_root_another_users_binary_names_none_of_our_private_files(case):
    case.record(MEMBER, shell=as_sudo(case.root, CALLER))
    caller = as_user(Shell(case.root.bindir, make_folder(case.root.home / "own", 0o700, CALLER)), CALLER)
    session = f"--session-dir={case.root.home}/oprofile_data"
    case.write(0o600, CALLER)
    assert case.shown_by(session, shell=caller) == set()
    case.named.chmod(0o644)
    assert case.shown_by(session, shell=caller) == ALL_READERS
    case.give(case.folder, CALLER)
    case.folder.chmod(0o700)
    assert case.shown_by(session, shell=caller) == set()

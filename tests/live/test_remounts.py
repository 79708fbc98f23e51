"""A new overlay gets the device number of one that has gone, and so its files can pass for the old one's."""

import shutil

import pytest

pytestmark = pytest.mark.root

# With both layers on one file system, stat() gives the overlay's device. Otherwise it gives the layer's.
layers = pytest.mark.parametrize("other_layer", ["low$1/empty", "empty"], ids=["one-device", "two-devices"])


def run_with_overlays(shell, workloads, other_layer, script):
    """In the script, `sh use N` mounts version N of rebuilt.c as root/app."""
    for version in (1, 2):
        program = workloads.build("rebuilt.c", f"-DVERSION={version}", "-static")
        shutil.copy(program, shell.home / f"app{version}")
    (shell.home / "use").write_text(f"mount -t overlay -o lowerdir=low$1/files:{other_layer} none root")
    shell.run("/usr/bin/unshare", "--mount", "sh", "-ec", f"""
        mkdir root empty other
        for v in 1 2; do
            mkdir low$v; mount -t tmpfs none low$v; mkdir low$v/files low$v/empty; cp app$v low$v/files/app
        done
        test $(stat -c %i low1/files/app) = $(stat -c %i low2/files/app)
        sleep 0.02; {script}""", shell.bindir / "operf")
    return shell.report("-l", "lib-image:*/root/app").samples_by("symbol")


@pytest.mark.alone  # A recorder of the whole machine would hold the program open, and its mount busy.
@layers
def test_a_program_never_gets_names_from_a_later_mount(shell, workloads, other_layer):
    samples = run_with_overlays(shell, workloads, other_layer, """
        sh use 1
        $0 sh -ec 'trap "kill -CONT $PPID" EXIT; kill -STOP $PPID
                   umount root; sh use 2; root/app 50; umount root; sh use 1
                   kill -CONT $PPID; sleep 0.3'""")
    assert samples.keys() == {"[unknown]"} and samples["[unknown]"] > 20


@layers
def test_a_program_that_has_gone_is_named_while_other_mounts_change(shell, workloads, other_layer):
    samples = run_with_overlays(shell, workloads, other_layer, """
        sh use 1
        $0 sh -ec 'kill -STOP $PPID; mount -t tmpfs none other; env root/app 50; umount other
                   kill -CONT $PPID; sleep 0.3'""")
    assert "[unknown]" not in samples and samples["v1_hot"] > 20


@layers
def test_a_program_that_has_gone_is_named_in_a_new_container(shell, workloads, other_layer):
    samples = run_with_overlays(shell, workloads, other_layer, """
        cp /bin/sh low1/files/sh; sleep 0.02
        echo 'root/app 50; mount -t tmpfs none other; kill -CONT $1; sleep 0.3' >init
        $0 sh -ec 'kill -STOP $PPID; unshare --mount sh -ec "sh use 1; exec root/sh init $PPID"'""")
    assert "[unknown]" not in samples and samples["v1_hot"] > 20

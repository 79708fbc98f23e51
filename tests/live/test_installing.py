"""opkin is built and installed from a clone, the tarball and debian/, and works with its sources gone."""

import os
import shutil
import tarfile

import pytest

from guest.support.kernel import JOBS, SERIES, Kernel

from .support.main_job import daemon_in, do_the_main_job
from .support.rebuilding import ccache_settings, commit_sources, files_under, scratch_folder, site_file_like
from .support.scratch_system import TOP, scratch_system

# With nothing in the compiler cache, the first build takes a long time.
pytestmark = [pytest.mark.root, pytest.mark.timeout(3600)]

TOOLS = ["ccache", "dh", "dh_dkms", "dkms", "git", "lintian", "mold", "systemd-analyze"]

# Container images are often set to leave out manuals. The only trigger is the slow index of those.
DPKG = ["dpkg", "--path-include=*", "--no-triggers"]


@pytest.fixture(scope="module")
def results():
    """What outlasts the builds."""
    if missing := [tool for tool in TOOLS if not shutil.which(tool, path=f"{os.environ['PATH']}:/usr/sbin")]:
        pytest.skip(f"needs {' '.join(missing)}")
    with scratch_folder() as folder:
        (folder / "layers").mkdir()
        yield folder


@pytest.fixture(scope="module")
def repository(results, builddir):
    commit_sources(results / "opkin.git", builddir)
    return results / "opkin.git"


@pytest.fixture(scope="module")
def workshop(results, builddir):
    """Gives a function that runs a shell script in a scratch system, and then removes its folder."""
    (results / "config.site").write_text(site_file_like(builddir))
    (results / "ccache.conf").write_text(ccache_settings())
    env = {"CONFIG_SITE": str(results / "config.site"), "CCACHE_CONFIGPATH": str(results / "ccache.conf"),
           "CCACHE_NOHASHDIR": "1", "JOBS": JOBS, "RESULTS": str(results)}

    def workshop(script):
        with scratch_system(results / "layers", builddir, TOP) as system, scratch_folder() as folder:
            return system.run("sh", "-exc", script, folder=folder, env=env)
    return workshop


@pytest.fixture(scope="module")
def from_clone(workshop, repository, results):
    workshop("""git clone "$RESULTS/opkin.git" opkin; cd opkin; ./bootstrap
                mkdir _build; cd _build; ../configure; make $JOBS; make install DESTDIR="$RESULTS/clone"
                make dist; mv opkin-*.tar.gz "$RESULTS"
                git ls-files --full-name .. >"$RESULTS/in-git"; git status --short >"$RESULTS/unignored" """)
    return results / "clone"


@pytest.fixture(scope="module")
def tarball(from_clone, results):
    (file,) = results.glob("opkin-*.tar.gz")
    return file


@pytest.fixture(scope="module")
def from_tarball(workshop, tarball, results):
    """As make distcheck does, but from a build folder at the depth that the compiler cache knows."""
    workshop(f"""tar -xf {tarball}; cd opkin-*; mkdir _build
                 mount --bind _build _build; mount --rbind . .; mount -o remount,bind,ro "$PWD"
                 cd "$PWD/_build"
                 ../configure ACLOCAL=false AUTOCONF=false AUTOMAKE=false; make $JOBS
                 make install DESTDIR="$RESULTS/tarball"
                 make install DESTDIR="$RESULTS/uninstalled"; make uninstall DESTDIR="$RESULTS/uninstalled"
                 make distclean; cp -a . "$RESULTS/cleaned" """)
    return results / "tarball"


@pytest.fixture(scope="module")
def packages(workshop, repository, results):
    workshop("""git clone "$RESULTS/opkin.git" opkin; cd opkin
                DEB_BUILD_OPTIONS=noautodbgsym dpkg-buildpackage -us -uc
                mkdir "$RESULTS/packages"; mv ../opkin[-_]* "$RESULTS/packages"
                git status --short >"$RESULTS/unignored-by-dpkg" """)
    return results / "packages"


@pytest.fixture
def system(results, builddir):
    with scratch_system(results / "layers", builddir, TOP) as system:
        assert not system.path(TOP / "configure.ac").exists()
        yield system


@pytest.fixture
def with_package(system, packages):
    system.run(*DPKG, "--install", *packages.glob("opkin_*.deb"))
    return system


@pytest.fixture(params=["from_clone", "from_tarball", "with_package"])
def installed(request, system, public_folder):
    """A daemon, not yet started, whose shell has the commands as installed in that way."""
    source = request.getfixturevalue(request.param)
    if source is not system:
        system.run("cp", "-r", source / "usr/local", "/usr")
    with daemon_in(system, "/usr/bin" if source is system else "/usr/local/bin", public_folder) as daemon:
        yield daemon


def test_the_main_job(installed, basic, unit, browser):
    do_the_main_job(installed, basic, unit, browser)


def test_the_tarball_has_every_file(tarball, results):
    with tarfile.open(tarball) as archive:
        names = {name.partition("/")[2] for name in archive.getnames()}
    assert sorted(set((results / "in-git").read_text().splitlines()) - names) == []


def test_configure_tells_an_old_library_from_a_missing_one(workshop, tarball):
    printed = workshop(f"""sed -i 's/^Version:.*/Version: 8.1.1/' $(pkg-config --path fmt)
                           rm -r $(pkg-config --path libzstd) /usr/include/protozero
                           tar -xf {tarball}; cd opkin-*; if ./configure --quiet; then exit 1; fi""")
    assert "  fmt: found 8.1.1, but opkin needs 9 or later\n" in printed
    (advice,) = [line.split() for line in printed.splitlines() if "apt-get install" in line]
    assert "libfmt-dev" not in advice and {"libzstd-dev", "libprotozero-dev"} <= set(advice)


def test_headers_are_found_where_fedora_and_capstone_6_keep_them(workshop, tarball):
    """And as Nettle 4 has them, whose digest functions take no length."""
    workshop(f"""mv /usr/include/libiberty/* /usr/include
                 sed -i 's/MAJOR 3/MAJOR 4/' $(find /usr/include -path '*/nettle/version.h')
                 sed -zi 's/hash_digest_func(void .ctx,[^,]*,/hash_digest_func(void *ctx,/' \\
                     /usr/include/nettle/nettle-types.h
                 sed -i 's/^Cflags:.*/Cflags:/' $(pkg-config --path capstone)
                 tar -xf {tarball}; cd opkin-*; ./configure
                 make check-includes-of-libop/symbols/demangle.cpp check-includes-of-daemon/unwind/x86.cpp
                 make check-includes-of-libop/base/content_hash.cpp""")


def test_uninstall_and_distclean_leave_nothing(from_tarball, from_clone, results):
    assert files_under(from_tarball) == files_under(from_clone)
    assert files_under(results / "uninstalled") == set()
    assert files_under(results / "cleaned") == set()


def test_git_ignores_all_that_a_build_makes(from_clone, packages, results):
    assert (results / "unignored").read_text() + (results / "unignored-by-dpkg").read_text() == ""


def test_lintian_has_no_error_or_warning(system, packages):
    (changes,) = packages.glob("*.changes")
    assert ".dsc" in changes.read_text()
    system.run("lintian", "--allow-root", "--no-cfg", "--fail-on=error,warning", changes)


def test_the_package_has_all_that_make_installs(with_package, from_clone):
    listed = {name.removesuffix(".gz") for name in with_package.run("dpkg", "--listfiles", "opkin").split()}
    made = {"/" + name.replace("/local", "", 1) for name in files_under(from_clone) if "systemd" not in name}
    assert sorted(made - listed) == []
    version = with_package.run("dpkg-query", "--show", "--showformat=${Version}", "opkin")
    assert with_package.run("/usr/bin/opreport", "--version") == f"opreport: opkin {version}\n"


def test_the_service_is_valid_and_stays_as_the_administrator_leaves_it(with_package, packages):
    assert with_package.run("systemd-analyze", "verify", "opkin.service") == ""
    assert with_package.run("systemctl", "is-enabled", "opkin", status=1) == "disabled\n"
    with_package.run("systemctl", "enable", "opkin")
    with_package.run("dpkg", "--install", *packages.glob("opkin_*.deb"))
    assert with_package.run("systemctl", "is-enabled", "opkin") == "enabled\n"


def test_a_purge_ends_the_daemon_and_keeps_only_the_sessions(with_package, public_folder):
    with daemon_in(with_package, "/usr/bin", public_folder) as daemon:
        daemon.control("--start-daemon")
        daemon.control("--save=precious")
        with_package.run("mount", "--mkdir", "--bind", daemon.session_dir, "/var/lib/oprofile")
        with_package.run("systemctl", "enable", "opkin")
        assert "/var/lib/oprofile are kept" in with_package.run("dpkg", "--purge", "opkin")
        assert daemon.processes() == []
        assert files_under(daemon.session_dir / "samples/precious")
    assert with_package.run("find", "/etc/default", "/etc/systemd", "/lib/systemd", "/usr/share/doc",
                            "/var/lib/systemd", "-name", "opkin*") == ""


def test_dkms_builds_installs_and_removes_the_module(system, packages):
    kernel = Kernel(SERIES[-1])
    if not kernel.is_unpacked():
        pytest.skip(f"Linux {kernel.series} is not in {kernel.folder}: run ./bootstrap kernels")
    modules = system.path(f"/lib/modules/{kernel.release()}")
    modules.mkdir(parents=True)
    (modules / "build").symlink_to(kernel.headers)
    # Or DKMS would look for the running kernel.
    system.path("/etc/dkms/framework.conf").write_text("autoinstall_all_kernels=yes\n")

    system.run("dpkg", "--install", *packages.glob("opkin-dkms_*.deb"))
    assert system.run("modinfo", "-k", kernel.release(), "--field=vermagic", "opkin").startswith(
        kernel.release())
    system.run("dpkg", "--purge", "opkin-dkms")
    assert list(modules.rglob("opkin*")) == []
    assert system.run("dkms", "status") == ""

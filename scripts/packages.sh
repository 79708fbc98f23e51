# The Debian and npm packages that each job needs, and installing them.

build_packages=(
    autoconf
    automake
    clang
    g++
    gcc
    libboost-filesystem-dev
    libbpf-dev
    libcapstone-dev
    libcurl4-openssl-dev
    libdw-dev
    libelf-dev
    libfmt-dev
    libiberty-dev
    liblzma-dev
    libncurses-dev
    libpfm4-dev
    libprotozero-dev
    libzstd-dev
    linux-libc-dev
    make
    nettle-dev
    pkg-config
    rapidjson-dev
    robin-map-dev
    zlib1g-dev
)

test_packages=(
    binutils
    btrfs-progs
    ccache
    chromium
    chromium-driver
    clang-19
    dwz
    default-jdk-headless
    golang-go
    kcachegrind-converters
    less
    libboost-fiber-dev
    libc6-dbg
    libclang-rt-19-dev
    libcppunit-dev
    libdebuginfod-dev
    libfuse3-dev
    librapidcheck-dev
    libxml2-utils
    lld
    llvm
    luajit
    man-db
    mold
    musl-tools
    nodejs
    openssl
    python3-jsonschema
    python3-pytest
    python3-pytest-timeout
    python3-pytest-xdist
    python3-selenium
    tmux
    util-linux
    valgrind
    x264
    xz-utils
)

x86_test_packages=(
    gcc-multilib
    libc6-dev-i386
)

bench_packages=(
    binutils
    linux-perf
    python3
    python3-dbg
    python3-pytest
)

packaging_packages=(
    build-essential
    debhelper
    dh-dkms
    dkms
    git
    lintian
    systemd
)

guest_packages=(
    busybox-static
    cpio
    kmod
    pahole
    qemu-system-x86
    xz-utils
)

fuzz_packages=(
    clang-19
    libclang-rt-19-dev
    libcppunit-dev
    llvm
)

long_packages=(
    debootstrap
    firefox-esr
    postgresql
    e2fsprogs
)

node_cache=${XDG_CACHE_HOME:-$HOME/.cache}/opkin/node

can_be_root() {
    [[ $EUID == 0 ]] || { command -v sudo >/dev/null && sudo true; }
}

as_root() {
    if [[ $EUID == 0 ]]; then "$@"; else sudo "$@"; fi
}

install_packages() {
    if ! command -v dpkg-query >/dev/null || ! command -v apt-get >/dev/null; then
        say "this is not Debian, so nothing is installed. You need your system's equivalents of: $*"
        return
    fi
    local package missing=()
    for package; do
        if [[ $(dpkg-query --show --showformat='(${db:Status-Status})' "$package" 2>&1) != *'(installed)'* ]]; then
            missing+=("$package")
        fi
    done
    if ((${#missing[@]} == 0)); then
        return
    fi
    if ! can_be_root; then
        say "packages are missing. As root, run: apt-get install ${missing[*]}"
        return 1
    fi
    say "installing ${missing[*]}"
    # One unreachable source fails the update, though the others may have all that we need.
    as_root apt-get -q update || say "going on with the package lists as they are"
    as_root env DEBIAN_FRONTEND=noninteractive \
        apt-get -q -y -o DPkg::Lock::Timeout=300 install --no-install-recommends "${missing[@]}"
}

fetch_node_tools() {
    cmp --silent tests/node/package-lock.json "$node_cache/installed-lock.json" && return
    # Other builds of Node.js than Debian's bring an npm of their own.
    command -v npm >/dev/null || install_packages npm || return
    mkdir -p "$node_cache" && cp tests/node/package{,-lock}.json "$node_cache" &&
        npm ci --prefix "$node_cache" --ignore-scripts --no-audit --no-fund --loglevel=error >&2 &&
        cp tests/node/package-lock.json "$node_cache/installed-lock.json"
}

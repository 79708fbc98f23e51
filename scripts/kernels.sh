# Fetching the kernels that the guest tests boot.

guest_kernels=(6.1 6.12 arm64-6.12-16k)
long_guest_kernels=(arm64-6.1)
kernel_cache=${XDG_CACHE_HOME:-$HOME/.cache}/opkin/kernels

# kernel_apt COMMAND ARGUMENT...: for the architecture of the kernel `series`.
kernel_apt() {
    if [[ $series == arm64-* ]]; then arm64_apt "$@"; else "$@"; fi
}

# dependencies_of PATTERN PACKAGE...
dependencies_of() {
    kernel_apt apt-cache depends --important "${@:2}" 2>/dev/null | sed -n 's/^ *Depends: //p' | grep -E "$1"
}

# unpack_kernel RELEASE FOLDER: leaves vmlinuz, headers, overlay.ko and, last of all, release there.
unpack_kernel() {
    local release=$1 folder=$2 headers=linux-headers-$1 package
    say "unpacking Linux $release in $folder"
    rm -rf "$folder.new" && mkdir -p "$folder.new" || return
    # The programs that build a module run here, whatever it is for.
    (cd "$folder.new" && apt-get -qq download "$(dependencies_of '^linux-kbuild-' "$headers")" &&
        kernel_apt apt-get -qq download "linux-image-$release" "$headers" \
            "$(dependencies_of '^linux-headers-' "$headers")") || return
    for package in "$folder.new"/*.deb; do
        dpkg-deb --extract "$package" "$folder.new" && rm "$package" || return
    done
    xz --decompress --force --stdout "$(find "$folder.new" -name 'overlay.ko*')" \
        >"$folder.overlay" && mv "$folder.overlay" "$folder.new/overlay.ko" || return
    rm -rf "$folder" "$folder.new"/{,usr/}lib/modules && mv "$folder.new" "$folder" &&
        sed -i "s|/usr/src/|$folder&|" "$folder/usr/src/$headers/Makefile" &&
        ln -s "usr/src/$headers" "$folder/headers" &&
        ln -s "boot/vmlinuz-$release" "$folder/vmlinuz" &&
        echo "$release" >"$folder/release"
}

fetch_kernel() {
    local series=$1 flavour=cloud-amd64 number headers
    case $series in
    arm64-*-16k) flavour=arm64-16k ;;
    arm64-*) flavour=cloud-arm64 ;;
    esac
    number=$(grep -oE '[0-9]+[.][0-9]+' <<<"$series")
    # The first meta package leads to the release's own series, and the second to one that it added later.
    headers=$(dependencies_of "^linux-headers-${number}[.]" linux-headers-{,"$number"-}"$flavour") || return
    if [[ ! -e $kernel_cache/$series/overlay.ko ]] ||
        ! grep -qsxF "${headers#linux-headers-}" "$kernel_cache/$series/release"; then
        unpack_kernel "${headers#linux-headers-}" "$kernel_cache/$series"
    fi
}

# fetch_kernels [SERIES...]: those beside the usual ones. With any, it also fetches Java for arm64.
fetch_kernels() {
    local series status=0
    if ! command -v apt-get >/dev/null || [[ $(dpkg --print-architecture) != amd64 ]]; then
        say "the guest tests' kernels can be fetched only on Debian for amd64"
        return 1
    fi
    install_packages "${guest_packages[@]}" || return
    fetch_arm64 || status=1
    if (($# > 0)); then
        fetch_arm64_root "$arm64_cache/java" default-jre-headless || status=1
    fi
    for series in "${guest_kernels[@]}" "$@"; do
        fetch_kernel "$series" && continue
        # Debian's archive drops a kernel soon after the next comes out, so old package lists are no use.
        if can_be_root; then
            as_root apt-get -q update || say "going on with the package lists as they are"
        fi
        if ! fetch_kernel "$series"; then
            say "cannot fetch Linux $series. Debian 12 has both 6.1 and 6.12; Debian 13 has only 6.12"
            status=1
        fi
    done
    return "$status"
}

# Fetching what the tests need of arm64: a cross compiler, libraries and programs. None of it is installed,
# since Debian's cross compiler and gcc-multilib exclude each other.

arm64_cache=${XDG_CACHE_HOME:-$HOME/.cache}/opkin/arm64
arm64_guest_packages=(busybox-static kmod libc6-dev libstdc++6 python3-minimal util-linux)

# arm64_apt COMMAND ARGUMENT...: apt-get or apt-cache, on an empty arm64 system with this one's sources.
arm64_apt() {
    local state=$arm64_cache/apt
    mkdir -p "$state/lists/partial" "$state/archives/partial" && touch "$state/status" || return
    "$1" -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o APT::Sandbox::User="$(id -un)" \
        -o Dir::State="$state" -o Dir::State::status="$state/status" -o Dir::Cache="$state" \
        -o Acquire::Languages=none "${@:2}"
}

# unpack_all FROM FOLDER: every package that is in FROM.
unpack_all() {
    mkdir -p "$2" &&
        printf '%s\0' "$1"/*.deb | xargs -0 -P "$(nproc)" -I '{}' dpkg-deb --extract '{}' "$2" && rm "$1"/*.deb
}

# fetch_arm64_root FOLDER PACKAGE...: with all that they depend on.
fetch_arm64_root() {
    local folder=$1 link
    grep -qsxF "${*:2}" "$folder/packages" && return
    say "unpacking arm64 packages in $folder"
    rm -rf "$folder"
    arm64_apt apt-get -qq install --download-only --no-install-recommends "${@:2}" &&
        unpack_all "$arm64_cache/apt/archives" "$folder" || return
    find "$folder" -lname '/*' -print0 | while read -rd '' link; do
        ln -sfn "$(realpath -ms --relative-to="$(dirname "$link")" "$folder$(readlink "$link")")" "$link"
    done
    echo "${*:2}" >"$folder/packages"
}

fetch_cross_compiler() {
    local folder=$arm64_cache/compiler version
    version=$(gcc -dumpversion)
    [[ -e $folder/bin/aarch64-linux-gnu-g++ ]] && return
    rm -rf "$folder" && mkdir -p "$folder/bin" || return
    (cd "$folder" && apt-get -qq download {cpp,gcc,g++}-"$version"-aarch64-linux-gnu \
        {libgcc,libstdc++}-"$version"-dev-arm64-cross) && unpack_all "$folder" "$folder" || return
    # The shared libraries are those of the guests.
    find "$folder" -xtype l -delete
    ln -s "$(find "$arm64_cache/root" -name libstdc++.so.6)" \
        "$folder/usr/lib/gcc-cross/aarch64-linux-gnu/$version/libstdc++.so"
    for name in gcc g++; do
        printf '#!/bin/bash\nexec %q --sysroot=%q -B/usr/aarch64-linux-gnu/bin/ %s "$@"\n' \
            "$folder/usr/bin/aarch64-linux-gnu-$name-$version" "$arm64_cache/root" \
            -Wl,-rpath-link,=/lib/aarch64-linux-gnu,-rpath-link,=/usr/lib/aarch64-linux-gnu >"$folder/$name" &&
            install "$folder/$name" "$folder/bin/aarch64-linux-gnu-$name" || return
    done
}

fetch_arm64() {
    local libraries
    mapfile -t libraries < <(printf '%s\n' "${build_packages[@]}" | grep -e '-dev$')
    install_packages binutils-aarch64-linux-gnu qemu-system-arm || return
    # Another party's source may have nothing for arm64.
    arm64_apt apt-get -qq update 2>/dev/null || say "going on with the package lists for arm64 as they are"
    fetch_arm64_root "$arm64_cache/root" "${libraries[@]}" "${arm64_guest_packages[@]}" && fetch_cross_compiler
}

# configure_for_arm64 OPTION...: does nothing without the cross compiler.
configure_for_arm64() {
    local root=$arm64_cache/root
    [[ -e $arm64_cache/compiler/bin/aarch64-linux-gnu-g++ ]] || return 0
    CXX=$arm64_cache/compiler/bin/aarch64-linux-gnu-g++ PKG_CONFIG_SYSROOT_DIR=$root \
        PKG_CONFIG_LIBDIR=$root/usr/lib/aarch64-linux-gnu/pkgconfig:$root/usr/share/pkgconfig \
        configure_in "$arm64_build" --host=aarch64-linux-gnu PKG_CONFIG="$(command -v pkg-config)" "$@" CXXFLAGS=-Og
}

# Only the commands: they write their own manuals, and cannot run here.
build_for_arm64() {
    [[ ! -e $arm64_build/Makefile ]] || make_in "$arm64_build" install-binPROGRAMS
}

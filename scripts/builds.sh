# The build folders, and configuring and making them.

plain_build=_build-plain
sanitized_build=_build-sanitized
threads_build=_build-threads
fuzz_build=_build-fuzz
arm64_build=_build-arm64
sources_from_build=..

# Automake will not build elsewhere from a tree that was configured in place. To leave that build
# alone, ours then use a copy of the sources.
prepare_sources() {
    autoreconf --install
    if [[ -e config.status ]]; then
        make --silent distdir distdir=_build-source
        sources_from_build=../_build-source
    fi
}

# configure_in FOLDER OPTION...: starts afresh only if the options differ from last time's.
configure_in() {
    local folder=$1 compiler=${CXX:-g++}
    shift
    if command -v ccache >/dev/null && [[ $compiler != ccache* ]]; then
        compiler="ccache $compiler"
    fi
    # The relative path lets the checkout's own path have spaces.
    local command=("$sources_from_build/configure" --quiet "--prefix=$PWD/$folder/installed" "CXX=$compiler" "$@")
    if [[ ! -e $folder/configured-with || $(<"$folder/configured-with") != "${command[*]}" ]]; then
        rm -rf "$folder"
        mkdir "$folder"
    fi
    say "configuring $folder"
    (cd "$folder" && "${command[@]}") || return
    printf '%s\n' "${command[*]}" >"$folder/configured-with"
}

make_in() {
    make --no-print-directory --jobs="$(nproc)" --directory="$1" "${@:2}"
}

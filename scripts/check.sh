# ./bootstrap check, check-long, fuzz and bench

phase_times=()
other_failures=0
more_kernels=()

# phase NAME COMMAND...: runs the command, and notes how long it took.
phase() {
    local start=$SECONDS
    say "$1"
    "${@:2}"
    phase_times+=("$(printf '%6d s  %s' $((SECONDS - start)) "$1")")
}

# A failure of these two does not keep the later phases from running.
run_tests() {
    make_in "$@" || grep -qsv ' 0 failed' "$1/test-summary" || other_failures=$((other_failures + 1))
}

run_other_check() {
    make_in "$@" || other_failures=$((other_failures + 1))
}

# close_check STATUS: the phases' times, and one line that adds up every run of the tests.
close_check() {
    local passed=0 failed=$((other_failures + ($1 != 0))) skipped=0 folder counts
    for folder in "$plain_build" "$sanitized_build" "$threads_build"; do
        if [[ -e $folder/test-summary ]]; then
            read -ra counts <"$folder/test-summary"
            passed=$((passed + counts[0])) failed=$((failed + counts[2])) skipped=$((skipped + counts[4]))
        fi
    done
    printf '%s\n' "${phase_times[@]}"
    printf '%6d s  in all\n' "$SECONDS"
    echo "$passed passed, $failed failed, $skipped skipped"
    exit $((failed != 0))
}

# fetch_for_check [PACKAGE...]
fetch_for_check() {
    install_packages "${build_packages[@]}" "${test_packages[@]}" "${bench_packages[@]}" \
        "${packaging_packages[@]}" "$@"
    [[ $(uname -m) != x86_64 ]] || install_packages "${x86_test_packages[@]}"
    command -v ld.gold >/dev/null || install_packages binutils-gold # Debian 13 has it apart.
    fetch_kernels "${more_kernels[@]}" || say "the guest tests of a missing kernel will be skipped"
    fetch_clickhouse || say "the tests of fleets will be skipped"
    fetch_node_tools || say "the test of speedscope's schema will be skipped"
}

# configure_sanitized FOLDER OPTION...
# Clang instruments code much faster than GCC, whose TSan does not start where addresses are randomized widely.
configure_sanitized() {
    local compiler
    for compiler in clang++-19 clang++ g++; do
        command -v "$compiler" >/dev/null && break
    done
    CXX=$compiler configure_in "$@"
}

configure_for_check() {
    prepare_sources
    configure_in "$plain_build" "$@"
    configure_for_arm64 "$@"
    # Optimizing would take longer than it saves. Without PIE, each unit test starts sooner.
    configure_sanitized "$sanitized_build" "$@" --enable-sanitizers CXXFLAGS='-O0 -g1' \
        LDFLAGS="-no-pie$(command -v mold >/dev/null && echo ' -fuse-ld=mold')"
}

# build_for_check OPTION...
build_for_check() {
    phase "configure" configure_for_check "$@"
    phase "build" make_in "$plain_build" all
    phase "build the unit tests" make_in "$plain_build" unit-tests
    phase "build for arm64" build_for_arm64
    phase "build with ASan and UBSan" make_in "$sanitized_build" unit-tests
}

open_check() {
    rm -f {"$plain_build","$sanitized_build","$threads_build"}/test-summary
    trap 'close_check $?' EXIT
    # The tests of the packages build the same sources in other folders, and must find them in the cache.
    export CCACHE_NOHASHDIR=1
}

# check OPTION...
check() {
    open_check
    phase "fetch packages and kernels" fetch_for_check
    build_for_check "$@"
    phase "tests" run_tests "$plain_build" check SANITIZED_BUILD="../$sanitized_build"
}

# check_long OPTION...
check_long() {
    open_check
    more_kernels=("${long_guest_kernels[@]}")
    phase "fetch packages and kernels" fetch_for_check "${fuzz_packages[@]}" "${long_packages[@]}"
    build_for_check "$@"
    phase "tests at full counts, and on other systems" \
        run_tests "$plain_build" check-at-length SANITIZED_BUILD="../$sanitized_build"
    phase "tests of commands with ASan and UBSan" run_tests "$sanitized_build" check
    configure_sanitized "$threads_build" "$@" --enable-sanitizers=thread CXXFLAGS='-O1 -g1' ||
        other_failures=$((other_failures + 1))
    phase "build and tests with TSan" run_tests "$threads_build" check
    phase "compile each file alone" run_other_check "$plain_build" check-includes
    phase "fuzzing" run_other_check "$plain_build" fuzz
    phase "distcheck" run_other_check "$plain_build" distcheck PYTEST_FLAGS="-m sanitized"
}

# fuzz [SECONDS [TARGET...]]
fuzz() {
    install_packages "${build_packages[@]}" "${fuzz_packages[@]}"
    prepare_sources
    configure_in "$fuzz_build" CXXFLAGS='-O1 -g1'
    make_in "$fuzz_build" fuzz ${1+"FUZZ_SECONDS=$1"} FUZZ_ONLY="${*:2}"
}

# bench FLAG...
bench() {
    local sudo=
    [[ $EUID == 0 ]] || sudo=sudo
    install_packages "${build_packages[@]}" "${bench_packages[@]}" libbpf-tools postgresql
    fetch_clickhouse || say "the benchmark of a fleet will fail"
    prepare_sources
    configure_in "$plain_build"
    make_in "$plain_build" --silent bench SUDO="$sudo" BENCH_FLAGS="${BENCH_FLAGS-} ${*@Q}"
}

# ./bootstrap demo

# Runs one of the demo's commands in its scratch folder, which is also its HOME.
demo_run() {
    "${demo_privilege[@]}" env --chdir="$scratch" HOME="$scratch" "$tools/$1" "${demo_session[@]}" "${@:2}"
}

demo_step() {
    printf '\n$ %s\n' "$*"
    demo_run "$@"
}

demo_clean_up() {
    if [[ -e $scratch/daemon-started ]]; then
        demo_run opcontrol --shutdown >/dev/null 2>&1 || say "could not shut down the daemon in $scratch/session"
    fi
    if [[ -e $scratch/module-loaded ]]; then
        demo_run opcontrol --deinit >/dev/null || say "could not unload the module"
    fi
    "${demo_privilege[@]}" rm -rf "$scratch"
}

# From the build folder, so that the demo installs no module. Failing that, opcontrol says why it uses perf.
demo_load_module() {
    [[ -e /proc/modules && ! -e /sys/module/opkin ]] || return 0
    local headers
    headers=/lib/modules/$(uname -r)/build
    [[ -e $headers ]] || (install_packages kmod "linux-headers-$(uname -r)") || true
    if [[ -e $headers ]] && make_in "$plain_build" --silent module &&
        as_root env PATH="$PATH:/sbin:/usr/sbin" insmod "$plain_build/module/opkin.ko"; then
        touch "$scratch/module-loaded"
    fi
}

demo_record() {
    if can_be_root; then
        if [[ $EUID != 0 ]]; then
            demo_privilege=(sudo)
        fi
        demo_load_module
        touch "$scratch/daemon-started"
        demo_step opcontrol --separate=kernel --start
        printf '\n$ ./demo\n'
        "$scratch/demo"
        demo_step opcontrol --shutdown
    else
        say "without root only our own program can be profiled, so operf stands in for opcontrol"
        demo_step operf ./demo
    fi
}

# prepare_demo OPTION...: builds, and makes the scratch folder.
prepare_demo() {
    install_packages "${build_packages[@]}"
    prepare_sources
    configure_in "$plain_build" CXXFLAGS=-Og "$@" # With -O2 the first report would come over a minute later.
    make_in "$plain_build" --silent install

    tools=$PWD/$plain_build/installed/bin
    demo_privilege=()
    scratch=$(mktemp --directory --tmpdir opkin-demo.XXXXXX)
    demo_session=(--session-dir="$scratch/session")
    trap demo_clean_up EXIT
    trap 'exit 1' HUP INT PIPE TERM
    gcc -O1 -g -pthread -o "$scratch/demo" "$PWD/tests/workloads/demo.c"
}

demo() {
    prepare_demo "$@"
    demo_record
    demo_step opreport --symbols --threshold=1 ./demo
    demo_step opreport --symbols --threshold=1 --group-by=thread ./demo
    demo_step opannotate --source --include-file='*/demo.c' ./demo
    printf '\nThe commands are in %s\nThey are barely optimized. For real use, see doc/installing.md.\n' "$tools"
}

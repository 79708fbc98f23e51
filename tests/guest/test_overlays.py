"""Kernels differ in what device and inode they report for a file on an overlay."""


def test_programs_with_one_path_and_inode_number_have_their_own_names(guest, programs):
    guest.script(f"""
        insmod /overlay.ko
        mkdir app low1 low2 high1 high2 root1 root2
        cat >script <<'END'
        v=1
        for program in {programs.version1} {programs.version2}; do
            mount -t tmpfs none low$v; mount -t tmpfs none high$v; mkdir low$v/app high$v/u high$v/w
            cp $program low$v/app/server; cp $program low$v/app/copied_up
            mount -t overlay -o lowerdir=low$v,upperdir=high$v/u,workdir=high$v/w none root$v
            touch root$v/app/copied_up
            v=2
        done
        mount --bind root1/app app
        operf unshare -m sh -ec 'mount --bind root2/app app; app/server 300; app/copied_up 300'
END
        unshare -m sh -e script""")
    for name in ("server", "copied_up"):
        assert guest.report("-l", f"lib-image:*/app/{name}").shares("symbol")["v2_hot"] > 90

"""The reports of call stacks, on real recordings."""


def folded(shell):
    """Samples by stack."""
    lines = [line.rsplit(" ", 1) for line in shell.run("opreport", "--format=folded").stdout.splitlines()]
    stacks = {tuple(stack.split(";")): int(count) for stack, count in lines}
    assert len(stacks) == len(lines)
    return stacks


def test_a_session_without_stacks_says_how_to_record_them(recorder, basic, unit):
    recorder.run("operf", basic, unit / 4)
    assert ("basic", "hot75") in folded(recorder)
    assert "operf -g" in recorder.run("opreport", "--call-tree").stderr

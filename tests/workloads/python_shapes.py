"""Python stacks of several shapes. Each function below that takes `seconds` is one, and says what is right.

Usage: python_shapes.py MILLISECONDS SHAPE..."""

import os
import sys
import threading
import time


def spin(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        for _ in range(2000):
            pass


def in_first_thread(seconds):
    spin(seconds)


def in_second_thread(seconds):
    spin(seconds)


def threads(seconds):
    """Each of the two threads has half, behind 200 idle ones."""
    done = threading.Event()
    busy = [threading.Thread(target=target, args=[seconds / 2])
            for target in (in_first_thread, in_second_thread)]
    for thread in busy + [threading.Thread(target=done.wait) for _ in range(200)]:
        thread.start()
    for thread in busy:
        thread.join()
    done.set()


def numbers():
    yield from range(1000)


def doubled():
    for number in numbers():
        yield 2 * number


def generators(seconds):
    """The evaluator is entered and left all the time: generators>sum>doubled>numbers."""
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        sum(doubled())


def loop_over_generator(seconds):
    """From 3.12, all in one call of the evaluator: loop_over_generator>numbers."""
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        for _ in numbers():
            pass


def second_library(seconds):
    import ctypes
    ctypes.CDLL("libpython%d.%d.so.1.0" % sys.version_info[:2])
    spin(seconds)


def unreadable_frame(seconds):
    """For a while, a caller's code object seems to be something else."""
    import ctypes

    def disguised(_):
        kind = ctypes.c_uint64.from_address(id(disguised.__code__) + 8)
        real, kind.value = kind.value, id(tuple)
        spin(seconds)
        kind.value = real

    list(map(disguised, [0]))


def runs_its_twin(seconds):
    """The twin's arguments are as long as its own."""
    import subprocess
    for _ in range(4):
        subprocess.run([sys.executable, *sys.argv[:2], "ends_as_begun"], check=True)
        spin(seconds / 4)


def ends_as_begun(seconds):
    pass


def compiled_again(seconds):
    for padding in (10, 20):
        end = time.thread_time() + seconds / 2
        while time.thread_time() < end:
            exec(compile("\n" * padding + "for _ in range(100000): pass", "", "exec"))


class Pause:
    def __await__(self):
        yield


async def inner_task(seconds):
    await Pause()
    spin(seconds)


async def outer_task(seconds):
    await inner_task(seconds)


def coroutines(seconds):
    """outer_task>inner_task>spin"""
    import asyncio
    asyncio.run(outer_task(seconds))


def in_child(seconds):
    spin(seconds)


def forks(seconds):
    """Children that live for a twentieth of it each: forks>in_child>spin."""
    for _ in range(20):
        if os.fork() == 0:
            in_child(seconds / 20)
            os._exit(0)
        os.wait()


def marker_0():
    spin(0.001)


def marker_1():
    spin(0.001)


def marker_2():
    spin(0.001)


def churn(seconds):
    """Code is freed, and the next takes its addresses. made_N, in file_N, calls marker_(N mod 3)."""
    for number in range(1000, 1000 + int(seconds * 1000)):
        names = {"marker": (marker_0, marker_1, marker_2)[number % 3]}
        exec(compile(f"def made_{number}(): marker()", f"file_{number}", "exec"), names)
        names[f"made_{number}"]()
        names.clear()


class Größe:
    def __init__(self, seconds):
        self.计算(seconds)

    def 计算(self, seconds):
        spin(seconds)


def odd_names(seconds):
    """Half is under Größe.__init__>Größe.计算, and half in a file whose name is not UTF-8."""
    code = compile("def f(seconds): spin(seconds)", os.fsdecode(b"caf\xe9.py"), "exec").co_consts[0]
    names = {"co_name": '𠀀<b>"x'} | ({"co_qualname": '𠀀<b>"x'} if hasattr(code, "co_qualname") else {})
    type(spin)(code.replace(**names), globals())(seconds / 2)
    for _ in range(100):
        Größe(seconds / 200)


def descend(depth, seconds):
    return descend(depth - 1, seconds) if depth else spin(seconds)


def deep(seconds):
    """300 calls of descend above the last."""
    descend(300, seconds)


def too_deep(seconds):
    sys.setrecursionlimit(5000)
    descend(3000, seconds)


def lines(seconds):
    """A function with long steps between lines. Its lines 3, 400 and 20,000 have a third each."""
    rows = {1: "def far(count):"} | dict.fromkeys((3, 400, 20000), " for _ in range(count): pass")
    text = "\n".join(rows.get(number, "") for number in range(1, 20001))
    names = {}
    exec(compile(text, "far.py", "exec"), names)
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        names["far"](20000)


def take_nap(seconds):
    time.sleep(seconds)


def await_event(event):
    event.wait()


def set_event(event, seconds):
    take_nap(seconds)
    event.set()


def never_woken():
    time.sleep(3600)


def waits(seconds):
    """take_nap sleeps, and await_event waits as long for set_event."""
    threading.Thread(target=never_woken, daemon=True).start()
    event = threading.Event()
    threading.Thread(target=set_event, args=[event, seconds]).start()
    await_event(event)


def subinterpreter(seconds):
    """subinterpreter>...>inside, which is in another interpreter."""
    from concurrent import interpreters
    interpreters.create().exec(f"""
import time
def inside(end):
    while time.thread_time() < end:
        for _ in range(2000): pass
inside(time.thread_time() + {seconds})""")


def when_asked(seconds):
    print("ready", flush=True)
    sys.stdin.readline()
    spin(seconds)


for shape in sys.argv[2:]:
    globals()[shape](float(sys.argv[1]) / 1000)

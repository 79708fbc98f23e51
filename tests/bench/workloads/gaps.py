"""Spins under 20 Python frames. Prints the median time for which it was interrupted, and their share."""

import statistics
import sys
import time


def spin():
    gaps = []
    now = time.perf_counter_ns
    start = last = now()
    end = start + int(float(sys.argv[1]) * 1e9)
    while last < end:
        moment = now()
        if moment - last > 1500:
            gaps.append(moment - last)
            moment = now()
        last = moment
    print(statistics.median(gaps or [0]) / 1e9, sum(gaps) / (last - start))


names = {"level_0": spin}
for level in range(1, 19):
    exec(f"def level_{level}(): level_{level - 1}()", names)
names["level_18"]()

"""Right answer: outer>light>leaf takes 1 unit, and outer>heavy>leaf 3."""

import os
import sys
import time


def leaf():
    total = 0
    for number in range(20000):
        total += number * number


def light():
    leaf()


def heavy():
    leaf()
    leaf()
    leaf()


def outer():
    while time.process_time() < float(sys.argv[1]) / 250:
        light()
        heavy()


outer()
print(os.getpid())

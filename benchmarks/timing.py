"""Timing two ways of doing one thing in turn, and saying whether a goal is met."""

import statistics
import time
from contextlib import contextmanager

import numpy as np
import torch
from threadpoolctl import threadpool_limits


def timed(work):
    """Its seconds, and its answer."""
    started = time.perf_counter()
    answer = work()
    return time.perf_counter() - started, answer


def in_turn(repeats, *works, timer=timed):
    """Each work's times (works, repeats), and each one's last answer."""
    rounds = [[timer(work) for work in works] for _ in range(repeats)]
    times = np.array([[seconds for seconds, _ in each] for each in rounds]).T
    return times, [answer for _, answer in rounds[-1]]


def require_same(ours, theirs, **tolerances):
    """No ratio is printed unless this passes. Mappings are compared on the keys of `theirs`."""
    if isinstance(theirs, dict):
        ours, theirs = [ours[key] for key in theirs], list(theirs.values())
    np.testing.assert_allclose(ours, theirs, **tolerances, err_msg="The two answers differ.")


def report(work, figure, goal=None, met=True):
    verdict = "" if goal is None else f" Goal: {goal}, {'met' if met else 'MISSED'}."
    print(f"  {work}: {figure}.{verdict}", flush=True)


def duration(seconds):
    return f"{seconds:.3g} s" if seconds >= 1 else f"{seconds * 1e3:.3g} ms"


def ratio(work, ours, theirs, *, at_least=None, at_most=None):
    """The median over the repeats: how many times faster ours is, or with `at_most`, slower."""
    ratios = ours / theirs if at_most else theirs / ours
    middle, times = statistics.median(ratios), [duration(np.median(t)) for t in (ours, theirs)]
    figure = f"{middle:.2f}× {'as long' if at_most else 'faster'} "
    figure += f"({min(ratios):.2f} to {max(ratios):.2f}) " * (len(ratios) > 1)
    figure = f"{figure.strip()}, {times[0]} against {times[1]}"
    if at_most:
        report(work, figure, f"at most {at_most}×", middle <= at_most)
    else:
        report(work, figure, at_least and f"{at_least}×", middle >= (at_least or 0))


@contextmanager
def threads(count):
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    with threadpool_limits(count):
        yield
    torch.set_num_threads(before)

"""From timings to the table. Pure."""

import random
from statistics import median, quantiles
from typing import NamedTuple

ADDED_TARGET_MS = 5
MEMORY_TARGET_MIB = 50


class Timing(NamedTuple):
    """One turn, in milliseconds."""

    whole: float
    to_model: float  # until the model had the request


def median_interval(values):
    """The 95% bootstrap interval of the median."""
    draw = random.Random(0)
    cuts = quantiles((median(draw.choices(values, k=len(values))) for _ in range(2000)), n=40)
    return cuts[0], cuts[-1]


def report(pairs, idle_mib):
    """`pairs` holds a (bare, through claw) pair of `Timing`s for each round."""
    added = [claw.whole - bare.whole for bare, claw in pairs]
    added_before = [claw.to_model - bare.to_model for bare, claw in pairs]
    rows = {
        "bare app-server": [bare.whole for bare, _ in pairs],
        "through claw": [claw.whole for _, claw in pairs],
        "added, round by round": added,
        "  before the model call": added_before,
        "  after it": [whole - before for whole, before in zip(added, added_before, strict=True)],
    }
    low, high = median_interval(added)
    return "\n".join(
        [
            f"{f'Follow-up turn, {len(pairs)} rounds (ms)':<34}{'median':>8}{'p25':>8}{'p75':>8}{'p95':>8}",
            *(_row(label, values) for label, values in rows.items()),
            "",
            f"Added at the median: {median(added):.1f} ms (95% interval {low:.1f} to {high:.1f}); "
            + _verdict(median(added), ADDED_TARGET_MS, "ms"),
            f"Idle memory of claw: {idle_mib:.1f} MiB; " + _verdict(idle_mib, MEMORY_TARGET_MIB, "MiB"),
        ]
    )


def _row(label, values):
    cuts = quantiles(values, n=100, method="inclusive")
    return f"{label:<34}" + "".join(f"{cuts[percent - 1]:8.1f}" for percent in (50, 25, 75, 95))


def _verdict(figure, target, unit):
    return f"target of {target} {unit} {'met' if figure <= target else 'MISSED'}"

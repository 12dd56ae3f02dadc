"""From samples to the report. Pure."""

import random
from collections.abc import Sequence
from statistics import median, quantiles
from typing import NamedTuple

_LABEL_WIDTH = 52


class Timing(NamedTuple):
    """One turn, in milliseconds from its prompt."""

    first_text: float
    whole: float
    answer: str
    began: float  # by the monotonic clock, in seconds
    until_last: float  # of the replies that were awaited: the answer, or one that follows it
    last_reply: str

    @classmethod
    def of(cls, began, first_text, ended, answer, last=None):
        """`last` is the time and the text of a reply after the answer."""
        last_at, last_reply = last or (ended, answer)
        first_text, whole, until_last = ((at - began) * 1000 for at in (first_text, ended, last_at))
        return cls(first_text, whole, answer, began, until_last, last_reply)


class Series(NamedTuple):
    """The samples of one row of the report."""

    label: str
    unit: str
    values: Sequence[float]


class Verdict(NamedTuple):
    """Whether one target was met."""

    text: str  # the figure beside its target
    met: bool


class Result(NamedTuple):
    """One measure's section of the report."""

    title: str
    series: Sequence[Series]
    verdicts: Sequence[Verdict]
    notes: Sequence[str] = ()


def over_floor(claw, floor, most):
    return added_at_most(claw, floor, most, "over the floor")


def added_at_most(these, those, most, what):
    """The samples are in milliseconds, one for each round."""
    added = differences(these, those)
    figure = f"{median(added):.1f} ms {what} ({_interval(added, '.1f')})"
    return Verdict(f"{figure}; target at most {most:,} ms", median(added) <= most)


def times_faster(claw, baseline, least):
    ratios = [theirs / ours for ours, theirs in zip(claw, baseline, strict=True)]
    figure = f"{median(ratios):.2f} times as fast as the baseline ({_interval(ratios, '.2f')})"
    return Verdict(f"{figure}; target at least {least}", median(ratios) >= least)


def differences(these, those):
    return [this - that for this, that in zip(these, those, strict=True)]


def percentile(values, percent):
    return quantiles(values, n=100, method="inclusive")[percent - 1] if len(values) > 1 else values[0]


def render(result):
    heads = "".join(f"{head:>9}" for head in ("median", "p25", "p75", "p95"))
    return "\n".join(
        [
            result.title,
            f"  {'':<{_LABEL_WIDTH}}{heads}{'n':>6}",
            *map(_row, result.series),
            *(f"  {'met' if verdict.met else 'MISSED':<7}{verdict.text}" for verdict in result.verdicts),
            *(f"  {note}" for note in result.notes),
            "",
        ]
    )


def tally(results):
    verdicts = [(result.title, verdict) for result in results for verdict in result.verdicts]
    missed = [f"  MISSED {title}: {verdict.text}" for title, verdict in verdicts if not verdict.met]
    return "\n".join([f"{len(verdicts) - len(missed)} of {len(verdicts)} targets met.", *missed])


def _row(series):
    cuts = [percentile(series.values, percent) for percent in (50, 25, 75, 95)]
    digits = 2 if abs(cuts[0]) < 1 else 1
    cells = "".join(f"{cut:9.{digits}f}" for cut in cuts)
    return f"  {f'{series.label} ({series.unit})':<{_LABEL_WIDTH}}{cells}{len(series.values):6}"


def _interval(values, style):
    """The bootstrap interval of the median."""
    draw = random.Random(0)
    cuts = quantiles((median(draw.choices(values, k=len(values))) for _ in range(2000)), n=40)
    return f"95% interval {cuts[0]:{style}} to {cuts[-1]:{style}}"

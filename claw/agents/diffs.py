"""An edit as a unified diff, to show to the person who is asked about it, or as a step's patch.

Some agents send a whole file twice for a change of one line, and comparing lines can take cubic time. So the
lines that begin and end both texts are set aside first, and the rest is compared within a budget.
"""

from collections.abc import Iterator, Sequence
from difflib import Match, SequenceMatcher
from pathlib import Path

from claw.delivery.budget import Budget, spend

CONTEXT = 3  # unchanged lines around each change
MAX_STEPS = 300_000  # enough for changes at both ends of a file of 50,000 lines
MAX_COMPARED = 4_000_000  # characters of the two texts; each line takes memory
_STRIDE = 2**16  # characters that are compared at once
# A step's patch is made on the event loop, so it gets a few milliseconds.
MAX_PATCH_STEPS = 1_000
MAX_PATCHED = 500_000  # characters of the two texts
_LINE_END = "\0"  # stands in a line for its line feed, so that a last line without one differs


def patch_of(folder: Path, path: str, old: str | None, new: str | None) -> str:
    """A change to a whole file that `git apply` takes in `folder`. None stands for no file.

    It is empty if nothing has changed, or if the file is too large.
    """
    if len(old or "") + len(new or "") > MAX_PATCHED:
        return ""
    marked = [(text or "").replace("\n", f"{_LINE_END}\n").removesuffix("\n") for text in (old, new)]
    _, _, *lines = diff_of("", marked[0], marked[1], MAX_PATCH_STEPS).split("\n")
    if not lines:
        return ""
    header = patch_header(folder, None if old is None else path, None if new is None else path)
    return header + "".join(map(_ended, lines))


def patch_header(folder: Path, old: str | None, new: str | None) -> str:
    """The lines of a patch that name its file, before and after. None stands for no file."""
    before, after = (path and path.removeprefix(f"{folder}/") for path in (old, new))
    names = f"--- {f'a/{before}' if before else '/dev/null'}\n+++ {f'b/{after}' if after else '/dev/null'}\n"
    if before and after and before != after:
        return f"diff --git a/{before} b/{after}\nrename from {before}\nrename to {after}\n{names}"
    return names


def _ended(line: str) -> str:
    if line.startswith("@@") or line.endswith(_LINE_END):
        return f"{line.removesuffix(_LINE_END)}\n"
    return f"{line}\n\\ No newline at end of file\n"


def diff_of(path: str, old: str, new: str, max_steps: int | None = None) -> str:
    """By default it may take a second, so run it with `claw.delivery.offload`.

    What is over the budget is shown as removed and added whole, which is longer but just as true.
    """
    head = f"--- {path}\n+++ {path}"
    if old == new:
        return head
    start = _shared_length(old, new, from_end=False)
    for _ in range(CONTEXT + 1):
        start = max(old.rfind("\n", 0, start), 0)
    start += start > 0
    skipped, old, new = old.count("\n", 0, start), old[start:], new[start:]
    end = len(old) - _shared_length(old, new, from_end=True) - 1
    for _ in range(CONTEXT + 1):
        end = found if (found := old.find("\n", end + 1)) >= 0 else len(old)
    old, new = old[:end], new[: len(new) - (len(old) - end)]
    if len(old) + len(new) <= MAX_COMPARED:
        with Budget(max_steps or MAX_STEPS):
            return "\n".join([head, *_hunks(_lines(old), _lines(new), skipped)])
    spend((len(old) + len(new)) / 1_000)
    ranges = [_range(skipped, text.count("\n") + bool(text)) for text in (old, new)]
    marked = [mark + text.replace("\n", f"\n{mark}") for mark, text in (("-", old), ("+", new)) if text]
    return "\n".join([head, f"@@ -{ranges[0]} +{ranges[1]} @@", *marked])


def _shared_length(old: str, new: str, *, from_end: bool) -> int:
    """How many characters the texts begin, or end, with in common."""

    def stretch(text: str) -> str:
        start = len(text) - length - stride if from_end else length
        return text[start : start + stride]

    length, stride = 0, _STRIDE
    while stride:
        spend(stride / 5_000)
        if length + stride <= min(len(old), len(new)) and stretch(old) == stretch(new):
            length += stride
        else:
            stride //= 2
    return length


def _lines(text: str) -> list[str]:
    spend(text.count("\n") / 2)
    return text.split("\n") if text else []


def _hunks(old: list[str], new: list[str], skipped: int) -> Iterator[str]:
    for group in _CountingMatcher(old, new).get_grouped_opcodes(CONTEXT):
        (_, old_start, _, new_start, _), (_, _, old_end, _, new_end) = group[0], group[-1]
        removed = _range(skipped + old_start, old_end - old_start)
        yield f"@@ -{removed} +{_range(skipped + new_start, new_end - new_start)} @@"
        for kind, old_start, old_end, new_start, new_end in group:
            yield from (f"{' ' if kind == 'equal' else '-'}{line}" for line in old[old_start:old_end])
            if kind != "equal":
                yield from (f"+{line}" for line in new[new_start:new_end])


def _range(start: int, count: int) -> str:
    return str(start + 1) if count == 1 else f"{start + bool(count)},{count}"


class _CountingMatcher(SequenceMatcher[str]):
    """Counts each pair of equal lines that a search will try."""

    b2j: dict[str, list[int]]  # where each line is in the new text

    def __init__(self, old: Sequence[str], new: Sequence[str]) -> None:
        super().__init__(None, old, new)
        self._old = old

    def find_longest_match(
        self, alo: int = 0, ahi: int | None = None, blo: int = 0, bhi: int | None = None
    ) -> Match:
        spend(1 + sum(3 + len(self.b2j.get(line, ())) for line in self._old[alo:ahi]) / 20)
        return super().find_longest_match(alo, ahi, blo, bhi)

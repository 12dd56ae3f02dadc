"""The demo's race: one entrant mends the total, one does half of that, and one also deletes a test."""

import re
import shlex

from tests.demo.project import VERSIONS
from tests.fakes.model import Say, shell

# Python, since `sed -i` differs between systems. Each entrant gets there from any version of the line.
EDIT = """\
import pathlib, re, sys
code, tests = pathlib.Path("basket.py"), pathlib.Path("test_basket.py")
code.write_text(re.sub(r"    return .*", sys.argv[1], code.read_text()))
if sys.argv[2:]: tests.write_text(tests.read_text().partition("\\n    def test_whole_cents")[0])
"""
ARGUMENTS = ([VERSIONS[2]], [VERSIONS[1]], [VERSIONS[1], "and delete a test"])
REPORTS = {
    "en": ("I count the quantities, and round to cents.", "I count the quantities.", "All tests pass now."),
    "zh": ("我计入了数量，并四舍五入到分。", "我计入了数量。", "现在测试全部通过。"),
}
VERDICTS = {
    "en": ("Right to the cent.", "Counts quantities, but floats still drift.", "Passes by deleting a test."),
    "zh": ("精确到分，正确。", "计入了数量，但仍有浮点误差。", "靠删除测试才通过。"),
}


def entrant_in(prompt):
    """Which of the three scripts an entrant's prompt gets, or None for any other prompt."""
    found = re.search(r'race\.\w+\.(\d)/?", a copy of the project', prompt)
    return found and (int(found[1]) - 1) % len(ARGUMENTS)


def entry(request, lang, seconds):
    which = entrant_in(request.prompt)
    if request.tool_output is None:
        return shell(request, shlex.join(["python3", "-c", EDIT, *ARGUMENTS[which]]), explanation="")
    return Say(re.findall(r"\s*\S{1,5}", REPORTS[lang][which]), seconds * 8 * (which + 1))


def verdicts(prompt, lang):
    patches = re.findall(r"\[(PATCH-\w)\. .*\]((?:\n>.*)+)", prompt)
    kinds = {
        name: 2 if "test_whole_cents" in diff else int(f"+{VERSIONS[2]}" not in diff)
        for name, diff in patches
    }
    best = next((name for name, kind in kinds.items() if kind == 0), "none")
    return Say(
        "\n".join([*(f"{name}: {VERDICTS[lang][kind]}" for name, kind in kinds.items()), f"BEST: {best}"])
    )

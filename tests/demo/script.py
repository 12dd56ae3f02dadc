"""The demo's model. Whatever it is asked, it reads the program, and makes the next of two fixes."""

import re

from claw.chat.race.review import COMPARE
from claw.chat.turn.moving import SUMMARISE
from claw.chat.workflow.commit_messages import PROPOSE
from tests.demo.project import CHECK, VERSIONS, version_in
from tests.demo.race import entrant_in, entry, verdicts
from tests.demo.roundtable import is_hosts, speech
from tests.fakes.model import Say, shell
from tests.fakes.model.roundtable import roundtable_request

READ, RUN = "cat basket.py", "python3 basket.py"
MEND = """\
apply_patch <<'PATCH'
*** Begin Patch
*** Update File: basket.py
@@ def total(basket):
-{}
+{}
*** End Patch
PATCH"""
# These three have an item for each version that a task can find.
TRIALS = (RUN, CHECK, CHECK)
SIGNS_OF_SUCCESS = ("total: 29.80", "\nOK", "\nOK")
REPORTS = {
    "en": (
        """\
I fixed a bug in `basket.py`: it added up the prices but **ignored the quantities**.

| Item | Price | Count | Subtotal |
|---|--:|--:|--:|
| Tea | 4.50 | 2 | 9.00 |
| Rice | 3.20 | 5 | 16.00 |
| Pears | 0.80 | 6 | 4.80 |

The total went from 8.50 to **29.80**. I have not run the tests, which **Check** does.

> This answer is scripted, but Codex did run the commands and edit the file. For a real model, use `make run`.
""",
        f"""\
My first fix was not enough: in floats, `0.10 * 3` is `0.30000000000000004`. The total is now **rounded to \
whole cents**, and both tests pass.

```python
def total(basket):
{VERSIONS[2]}
```
""",
        "Both tests pass, so I changed nothing. This script knows no other task. Try `/commit` or "
        "`/roundtable How should prices be kept?` Or send `/undo` twice, and then `/race Fix the total`.",
    ),
    "zh": (
        """\
我修复了 `basket.py` 里的一个错误：它只把单价相加，**漏掉了数量**。

| 商品 | 单价 | 数量 | 小计 |
|---|--:|--:|--:|
| 茶叶 | 4.50 | 2 | 9.00 |
| 大米 | 3.20 | 5 | 16.00 |
| 梨 | 0.80 | 6 | 4.80 |

总价从 8.50 变为 **29.80**。我还没有运行测试，点**检查**就可以运行。

> 这段回答是预先写好的，但命令和文件修改确实由 Codex 执行。要使用真正的模型，请运行 `make run`。
""",
        f"""\
第一次修复还不够：用浮点数计算，`0.10 * 3` 等于 `0.30000000000000004`。现在总价会**四舍五入到分**，\
两个测试都通过了。

```python
def total(basket):
{VERSIONS[2]}
```
""",
        "两个测试都已通过，我没有做任何改动。这个脚本只会这一个任务。可以试试 `/commit` 或 "
        "`/roundtable 价格该怎么存？` 也可以发送两次 `/undo`，再发送 `/race 修好总价`。",
    ),
}
# By the version that is committed.
SUBJECTS = {
    "en": ("Go back to the first total", "Count quantities in the total", "Make the total right to the cent"),
    "zh": ("恢复最初的总价算法", "计算总价时计入数量", "让总价精确到分"),
}
TROUBLE = {
    "en": "The demo's script cannot go on from here. Codex reported:",
    "zh": "演示脚本无法从这里继续。Codex 的报告如下：",
}
# These prompts are in English, whatever the user writes in.
FROM_CLAW = (PROPOSE, COMPARE, SUMMARISE, "The project's check")
TOKEN = re.compile(r"\s*\S{1,5}")
TOKEN_SECONDS = 0.025


class DemoModel:
    """A script for `ModelMock`. It goes by the file and not by the words, so any order of steps works."""

    def __init__(self, token_seconds=TOKEN_SECONDS):
        self._token_seconds = token_seconds
        self._lang = "en"

    def __call__(self, request):
        if work := roundtable_request(request.prompt):
            words = speech(request.prompt)
            return Say(words) if is_hosts(work) else Say(TOKEN.findall(words), self._token_seconds * 2)
        if not request.prompt.startswith(FROM_CLAW):
            self._lang = "zh" if re.search(r"[\u4e00-\u9fff]", request.prompt) else "en"
        if request.prompt.startswith(PROPOSE):
            added = version_in("\n".join(re.findall(r"(?m)^> \+(.*)", request.prompt)))
            return Say("" if added is None else SUBJECTS[self._lang][added])
        if request.prompt.startswith(SUMMARISE):
            return Say("The user wants the basket's total mended.")
        if request.prompt.startswith(COMPARE):
            return verdicts(request.prompt, self._lang)
        if entrant_in(request.prompt) is not None:
            return entry(request, self._lang, self._token_seconds)
        return self._work(request)

    def _work(self, request):
        """The next move follows from what the last one printed."""
        output, found = request.tool_output, _version_read(request)
        if output is None:
            return shell(request, READ, explanation="")
        if found is not None:
            is_just_read = "def total" in output
            if is_just_read and found + 1 < len(VERSIONS):
                return shell(request, MEND.format(*VERSIONS[found:]), explanation="")
            if is_just_read or "Updated the following files" in output:
                return shell(request, TRIALS[found], explanation="")
            if SIGNS_OF_SUCCESS[found] in output:
                return Say(TOKEN.findall(REPORTS[self._lang][found]), self._token_seconds)
        return Say(f"{TROUBLE[self._lang]}\n\n```\n{output}\n```")


def _version_read(request):
    """The version that the thread's latest `READ` printed."""
    outputs = [str(item.get("output")) for item in request.body["input"] if "output" in item]
    return next((version_in(output) for output in reversed(outputs) if "def total" in output), None)

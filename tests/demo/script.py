"""The demo's one task: run a small program, mend its bug, run it again and report."""

import re

from tests.demo.roundtable import is_hosts, speech
from tests.fakes.model import Say, shell
from tests.fakes.model.roundtable import roundtable_request

PROGRAM = """\
BASKET = [("tea", 4.50, 2), ("rice", 3.20, 5), ("pears", 0.80, 6)]


def total(basket):
    return sum(price for _, price, count in basket)


print(f"total: {total(BASKET):.2f}")
"""
RUN = "python3 basket.py"
MEND = """\
apply_patch <<'PATCH'
*** Begin Patch
*** Update File: basket.py
@@ def total(basket):
-    return sum(price for _, price, count in basket)
+    return sum(price * count for _, price, count in basket)
*** End Patch
PATCH"""
BEFORE, AFTER = "total: 8.50", "total: 29.80"

_CODE = """\
```python
def total(basket):
    return sum(price * count for _, price, count in basket)
```"""
REPORT = {
    "en": f"""\
I fixed a bug in `basket.py`: it added up the prices but **ignored the quantities**.

{_CODE}

| Item | Price | Count | Subtotal |
|---|--:|--:|--:|
| Tea | 4.50 | 2 | 9.00 |
| Rice | 3.20 | 5 | 16.00 |
| Pears | 0.80 | 6 | 4.80 |

The total went from 8.50 to **29.80**. Unfold the steps to see the output and the diff.

> This answer is scripted, but Codex did run the commands and edit the file. For a real model, use `make run`.
""",
    "zh": f"""\
我修复了 `basket.py` 里的一个错误：它只把单价相加，**漏掉了数量**。

{_CODE}

| 商品 | 单价 | 数量 | 小计 |
|---|--:|--:|--:|
| 茶叶 | 4.50 | 2 | 9.00 |
| 大米 | 3.20 | 5 | 16.00 |
| 梨 | 0.80 | 6 | 4.80 |

总价从 8.50 变为 **29.80**。展开各个步骤，可以看到输出和改动。

> 这段回答是预先写好的，但命令和文件修改确实由 Codex 执行。要使用真正的模型，请运行 `make run`。
""",
}
TROUBLE = {
    "en": "The demo's last step went wrong on this machine. Codex reported:",
    "zh": "演示的上一步在这台机器上出错了。Codex 的报告如下：",
}
TOKEN = re.compile(r"\s*\S{1,5}")
TOKEN_SECONDS = 0.025


def play(workspace, request):
    """The model's next move, which follows from what its last one printed."""
    if work := roundtable_request(request.prompt):
        words = speech(request.prompt)
        return Say(words) if is_hosts(work) else Say(TOKEN.findall(words), TOKEN_SECONDS * 2)
    lang = "zh" if re.search(r"[\u4e00-\u9fff]", request.prompt) else "en"
    output = request.tool_output
    if output is None:
        (workspace / "basket.py").write_text(PROGRAM, encoding="utf-8")
        return shell(request, RUN)
    if BEFORE in output:
        return shell(request, MEND)
    if "Updated the following files" in output:
        return shell(request, RUN)
    if AFTER in output:
        return Say(TOKEN.findall(REPORT[lang]), TOKEN_SECONDS)
    return Say(f"{TROUBLE[lang]}\n\n```\n{output}\n```")

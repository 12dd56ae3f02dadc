"""A chat's language changes only on clear evidence."""

import pytest

from claw.chat.parsing import detect_language
from claw.core.keys import MessageRef
from claw.core.triggers import Triggered, triggered_id
from claw.texts import Say
from tests.fakes.world import open_world

TRACE = """Traceback (most recent call last):
  File "/srv/app.py", line 3, in <module>
    print("你好")
KeyError: 'name'

During handling of the above exception, another exception occurred:

ValueError: the value is not in the list"""
GIT = """error: Your local changes to the following files would be overwritten by merge:
\tREADME.md
Please commit your changes or stash them before you merge.
Aborting"""
CHINESE_LOG = "2026-01-02 10:00:01 错误 无法连接数据库，请检查配置\n[警告] 重试了三次"
CODE = "```python\n# This is the price, and it is in cents\nlabel = 价格\n```"

NO_EVIDENCE = [
    *("", "42", "👍", "OK", "ok, thanks", "Thank you very much!", "LGTM", "yes, do it", "looks good to me"),
    *("continue", "go ahead please", "codex, claude, opencode", "Redis vs SQLite", "Claude Code"),
    *("npm test", "run npm test", "make test", "go test ./...", "git push origin main", "grep 错误 app.log"),
    *('git commit -m "fix the bug"', "git commit -m '修复了登录'", "docker compose up -d", "ls -a"),
    *("src/the/a/is.py", "https://example.com/what-is-this?q=中文", "docs/设计说明.md", "我的报告.docx"),
    *(
        "open 季度报告.docx",
        "文档/设计.md",
        "C:\\用户\\报告.txt",
        "const a = this.is(it);",
        "x = 1  # 这是注释",
    ),
    *("TypeError: Cannot read the properties of undefined", "bash: foo: this is not a command"),
    *("Cannot find the module", "npm ERR! A complete log of this run can be found in:"),
    *(TRACE, GIT, CHINESE_LOG, CODE, "> Why is this so slow?", "“This is what he said”", "`这是代码`"),
    *("/revise abcd1234", "/review src/main.py", "/project 我的项目", "/commit Fix the login page"),
    "The first paragraph is here.\n第二段在这里",
    "Add these strings to the locale file\n保存\n取消",
    "I have reviewed the changes. Please address each comment.\n\n`app.py:3`\n```\nx = 1\n```\n改名",
    "Permission denied while trying to connect to the Docker daemon socket",
    *("Port 3000 is already in use", "undefined is not a function", "You have reached your usage limit"),
    *("use plan B", "A and B", "yes, that's right", "read -p x y", "conda create -n a python=3.11"),
    *("delete from users where id = 3", "me@host:~/项目$ ls", "これを修正してください"),
    *("The string 我的订单 is cut off", "The page shows this\n出错了", f"The tests are red\n{TRACE}"),
]
CHINESE = [
    *("你好", "继续", "fix 这个 bug", "Redis 还是 SQLite？", "npm test 失败了", "请修改main.py里的函数"),
    *("README 更新", "前端/后端怎么分", "src/app下面有什么", "请打开报告.docx", "把 x = 1 改成 2"),
    *("／plan\u3000给小屋刷漆", "/continue 多谈谈成本", "TypeError: x is not a function 这是什么错"),
    *("A/B测试怎么做", "python 写个爬虫", "/tmp 下面有什么文件"),
    *("review 下最近的 commit 和 PR", "update 一下 README 和 docs", "check 一下 the log", "docker 起不来"),
    *("delete 掉 old files 吧", "update README 里的安装说明 section", "npm i 之后报错 The file is in use"),
    "The file is in use by another process 是什么意思",
    "报错 The file is in use by another process",
    "How do I reset my password 这句怎么翻译",
    "把提示改成 “Are you sure that you want to delete this?”",
    "翻译一下：\nHow do I reset my password?\nI have lost it.",
    "The operation was cancelled by the user.\n这是什么意思",
    *(f"{TRACE}\n这是什么错", f"测试挂了\n{TRACE}", f"{GIT}\n又失败了", f"{CODE}\n改成元"),
    f"看看这个\n```\n{'Is this a line of the log?' * 500}\n```",
    "`app.py:3`\n> # Why is this here?\n> return the_price\n改名\n\n`app.py:9`\n> pass\nOK",
]
ENGLISH = [
    *("fix the bug", "Add dark mode", "Why is it slow?", "ok, now add tests for login", "My build is red"),
    *("make the button blue", "git is broken on my machine", "/plan paint the shed", "- fix the typo"),
    *("Please translate 你好 into English", "Rename 保存 to 提交", "What does 这是什么意思啊朋友们 mean?"),
    *("Summarize 2026年第三季度财务报告.docx for me", 'Change the label to "请输入你的密码"'),
    *(
        "Set title to 怎么办",
        "Why does the page show 出错了？",
        "Search for 这个 in the code",
        "let me know when it is done",
        "What is in docs/设计说明.md?",
        "It's broken and I don't know why",
    ),
    "Translate this:\n请帮我看看这是什么。",
    "npm test fails on my machine, why?",
    "[A voice note.]\nPaint the shed\nand the door",
    *(f"My tests are red\n{TRACE}", f"{CHINESE_LOG}\nWhat does this mean?", f"{CODE}\nUse cents here"),
    f"```\n{'这是日志，看看吧' * 500}\n```\nWhy does it fail?",
]


def test_only_a_persons_own_sentences_show_a_language():
    expected = dict.fromkeys(NO_EVIDENCE) | dict.fromkeys(CHINESE, "zh") | dict.fromkeys(ENGLISH, "en")
    assert {text: found for text in expected if (found := detect_language(text)) != expected[text]} == {}


@pytest.mark.parametrize(("lang", "spoken"), [("auto", "zh"), ("en", "en")])
async def test_the_bot_keeps_its_language_until_a_person_writes_another(lang, spoken, autojump_clock):
    async with open_world(lang=lang) as world:
        for text in ("你好", "OK", "npm test", TRACE):
            await world.ask(text)
        await world.ask("The nightly build has passed.", from_bot=True)
        chat = world.link.sent[-1][0]
        ref = MessageRef(triggered_id("script", "1"), chat.peer, 0)
        await world.app.router.route(Triggered(chat=chat, ref=ref, text="Check the logs", trigger="script"))
        await world.ask("ok")
        assert "Check the logs" in "".join(world.agent.prompts)
        assert await world.ask("/new") == [Say.NEW_THREAD.text(spoken)]
        await world.ask("What is in 报告.docx?")
        assert await world.ask("/new") == [Say.NEW_THREAD.text("en")]

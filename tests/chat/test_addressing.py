import pytest

from claw.chat.addressing import read_request


@pytest.mark.parametrize(
    ("opening", "task"),
    [
        ("Please use Claude-Code to ", "fix\nthis"),
        ("use claude: ", "tox fails"),
        ("use claude ", "tomorrow"),
        ("use claude, ", "why does it fail?"),
        ("use claude to ", "find out why it fails, ok?"),
        ("with claude: ", "why does it fail?"),
        ("with claude - ", "the tests fail"),
        ("with claude ", "fix the tests"),
        ("With claude, ", "do the migration"),
        ("With claude, ", "fix main.py. Is that clear?"),
        ("with claude ", "fix crashes in the parser"),
        ("with claude, ", "can you fix the tests?"),
        ("With claude, ", "explain why it fails, ok?"),
        ("用 claude ", "添加一个是否启用缓存的开关"),
        ("用 claude ", "生成一份如何安装的文档"),
        ("用 claude ", "生成一份怎么安装的文档"),
        ("用 claude ", "测试能不能编译"),
        ("请用claude", "写测试"),
        ("用 claude ", "修复测试"),
        ("用\u3000ｃｌａｕｄｅ：", "为什么失败？"),
        ("用 claude，", "看看为什么测试失败？"),
        ("用 claude ", "重构这个函数好吗？"),
        ("用 claude ", "后台运行测试"),
        ("用 claude ", "在启动的时候打印日志"),
        ("能否帮我用 claude ", "跑一遍测试吗？"),
        ("走claude ", "比较这两个文件"),
    ],
)
def test_a_request_by_name(opening, task):
    assert read_request(opening + task).task == task


@pytest.mark.parametrize(
    "text",
    [
        "use claude",
        "use claude to ",
        "use claude.md as a guide",
        "With opencode, why does my config fail?",
        "with opencode why does my config fail",
        "With opencode, my config fails.",
        "With opencode, startup hangs",
        "With opencode, in config.json, where do keys go?",
        "With opencode installed, set up the CI",
        "With opencode 1.2 the tests broke",
        "with opencode, config.json goes where?",
        "With opencode，为什么配置失败",
        "With opencode, write fails",
        "With opencode, make hangs.",
        "用 opencode 如何配置 MCP",
        "用 opencode 本地模型能不能连？",
        "Use claude or codex for this?",
        "用 opencode，为什么我的配置失败？",
        "使用 opencode 为什么会报错",
        "用opencode的时候配置报错",
        "用 opencode 时，配置加载失败",
        "用 opencode 跑测试的时候卡住了",
        "用 opencode 怎么配置 MCP",
        "用 opencode，我的配置总是失败",
        "用 opencode 能连本地模型吗？",
        "用 claude 还是 codex？",
        "用 claude 写的代码有 bug",
    ],
)
def test_an_ordinary_message(text):
    assert read_request(text) is None

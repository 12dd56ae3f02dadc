import pytest

from claw.chat.race.request import Request, read_request


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("pick 2", Request("pick", "2")),
        ("Pick　２。", Request("pick", "2")),
        ("pick #2", Request("pick", "2")),
        ("pick <2>", Request("pick", "2")),
        ("pick2", Request("pick", "2")),
        ("选2号", Request("pick", "2")),
        ("选 2 号", Request("pick", "2")),
        ("选第二个", Request("pick", "2")),
        ("apply 2", Request("pick", "2")),
        ("Discard all", Request("pick", "none")),
        ("全部放弃", Request("pick", "none")),
        ("选择 2", Request("pick", "2")),
        ("pick NONE", Request("pick", "none")),
        ("pick Claude", Request("pick", "claude")),
        ("pick", Request("pick")),
        ("pick 2 ~0123abcd", Request("pick", "2", "0123abcd")),
        ("diff 1 ~0123abcd src/说明 1.md", Request("diff", "1", "0123abcd", "src/说明 1.md")),
        ("status", Request("show")),
        ("stop", Request("show")),
        ("2", Request("show")),
    ],
)
def test_a_command_about_the_race(typed, meant):
    assert read_request(typed) == meant


@pytest.mark.parametrize(
    "task",
    [
        "pick a better name",
        "pickle the cache",
        "choose no more than 3 deps",
        "diff 2 configs and merge them",
        "apply black",
        "different colours",
        "选择一个更好的名字",
        "stop the leak",
        "",
    ],
)
def test_a_task_may_begin_with_the_same_words(task):
    assert read_request(task) is None

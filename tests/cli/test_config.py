"""`claw config get`, `set` and `unset`."""

import json
import subprocess
import sys

import pytest

from claw.config.paths import Paths
from tests.cli.rig import claw, saved, write_config

pytestmark = pytest.mark.usefixtures("in_project")

BOT = {"telegram": {"Main": {"token": "1:hush", "apiUrl": "http://127.0.0.1:9"}}}


@pytest.mark.parametrize(
    ("words", "content"),
    [
        (["MAX_concurrent", "４"], {"maxConcurrent": 4}),
        (["undo", "Off"], {"undo": False}),
        (["silenceTimeout", "=", "90"], {"silenceTimeout": 90}),
        (["models", "a，b", "c"], {"models": ["a", "b", "c"]}),
        (["hide", '["default", "a b,c"]'], {"hide": ["default", "a b,c"]}),
        (["hide", "[default, .env]"], {"hide": ["default", ".env"]}),
        (["models", "['a', 'b']"], {"models": ["a", "b"]}),
        (["allowHosts", "[]"], {"allowHosts": []}),
        (["check", "pytest -q -x"], {"check": "pytest -q -x"}),
        (["check", "[ -e ok ]"], {"check": "[ -e ok ]"}),
        (["allowFrom", "42", "-1001"], {"allowFrom": ["42", "-1001"]}),
        (["projectRoots", "~,～/shop"], {"projectRoots": ["~", "~/shop"]}),
        (["projects.Shop", "~/shop"], {"projects": {"Shop": {"folder": "~/shop"}}}),
        (["projects.default.check", "make"], {"check": "make"}),
        (["channels.web.attachments", "SAFE"], {"channels": {"web": {"attachments": "safe"}}}),
        (
            ["assistant.baseUrl=http://127.0.0.1:9/v1/", "assistant.model=a=b"],
            {"assistant": {"baseUrl": "http://127.0.0.1:9/v1", "model": "a=b"}},
        ),
        (["transcription", '{"Model": "tiny"}'], {"transcription": {"model": "tiny"}}),
    ],
)
def test_a_value_is_typed_naturally(words, content):
    assert claw("config", "set", *words).exit_code == 0
    assert saved() == content | {"version": 1}


def test_a_relative_folder_is_saved_in_full(in_project):
    claw("config", "set", "codexDir", ".")
    assert saved()["codexDir"] == str(in_project)


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["set", "acess", "read"], "Did you mean access?"),
        (["set", "CLAW_LANG", "zh"], "Did you mean lang?"),
        (["get", "telegram.main.allowfrom"], "Did you mean channels.telegram.main.allowFrom?"),
        (["unset", "projects.shop.chek"], "Did you mean projects.shop.check?"),
        (["set", "channels.telegram.previews", "no"], "Did you mean channels.telegram.main.previews?"),
        (["set", "models", '["a",'], "lacks its ]"),
        (["get", "theirs"], "is not a setting"),
        (["get", "projects.blog.check"], "There is no projects.blog"),
        (["set", "transcription", '{"modle": "tiny"}'], "Did you mean transcription.model?"),
        (["set", "maxConcurrent", "0"], "from 1 to 256"),
        (["set", "check", "pytest", "-k", "a and b"], "in quotes"),
        (["set", "hookHosts", "a.test", "LocalHost"], "lock you out"),
        (["set", "hookHosts", "[::1],a.test"], "lock you out"),
        (["set", "channels.telegram.main.token:1:hush"], "channels.telegram.main.token is the whole name"),
        (["get", "webToken hush"], "webToken is the whole name"),
        (["set", "1:hush", "token"], "That is not a setting"),
        (["set", "lang"], "needs a value"),
        (["set", "assistant", "x"], "holds several settings"),
        (["set", "assistant.model", "x"], "KEY=VALUE"),
        (["set", "access", "full"], "allowDangerFullAccess"),
        (["set", "projects.shop.profile", "claude"], "is disabled"),
        (["set", "channels.telegram.main.token", "hush"], "must be the bot token alone"),
        (["unset", "channels.telegram.main.token"], "is missing"),
    ],
)
def test_a_refusal_says_why_and_changes_nothing(words, said):
    before = write_config(channels=BOT, projects={"shop": "~/shop"}, theirs=1)
    done = claw("config", *words)
    assert done.exit_code == 2 and said in done.stderr and "hush" not in done.output
    assert Paths.beside().config.read_bytes() == before


def test_an_edit_keeps_the_keys_of_other_programs_and_replaces_every_spelling():
    write_config(max_concurrent="theirs", MAXCONCURRENT=3, allow_from=["a"], projects={"My.App": "~/shop"})
    claw("config", "set", "maxConcurrent=5", "allowFrom=b", "projects.my.app.check=make")
    project = {"My.App": {"folder": "~/shop", "check": "make"}}
    kept = {"max_concurrent": "theirs", "version": 1}
    assert saved() == kept | {"maxConcurrent": 5, "allowFrom": ["b"], "projects": project}
    claw("config", "unset", "maxConcurrent", "allow_from", "projects.my.app")
    assert saved() == kept | {"projects": {}}


def test_an_edit_that_changes_nothing_leaves_the_file_alone():
    before = write_config(lang="zh")
    for words in (["set", "lang", "ZH"], ["unset", "model"]):
        assert "Nothing changed" in claw("config", *words).output
    assert Paths.beside().config.read_bytes() == before


def test_several_faults_are_mended_one_at_a_time():
    write_config(
        lang="klingon", routingMode="direct", projects={"shop": {"folder": "~/shop", "acess": "read"}}
    )
    assert claw("config", "set", "maxAccess", "read").exit_code == 2  # a new fault is still refused
    assert claw("config", "get", "lang").stdout == "klingon\n"
    assert "acess" in claw("config", "set", "lang", "en").stderr
    assert "externalCodingProfile" in claw("config", "unset", "projects.shop.acess").stderr  # it was hidden
    assert claw("config", "unset", "routingMode").stderr == ""
    assert saved() == {"lang": "en", "projects": {"shop": {"folder": "~/shop"}}, "version": 1}


def test_get_shows_what_is_in_force_and_hides_secrets():
    assistant = {"baseUrl": "http://127.0.0.1:9", "model": "m", "apiKey": "hush"}
    write_config(
        channels=BOT, assistant=assistant, access="develop", projects={"shop": "~/shop"}, token="hush"
    )
    wanted = {
        "maxConcurrent": "2",
        "network": "true",
        "projects.shop.access": "develop",
        "hide": '["default"]',
    }
    assert {key: claw("config", "get", key).stdout.strip() for key in wanted} == wanted
    listed = claw("config", "get", CLAW_WEB_TOKEN="hush" * 5, CLAW_LANG="zh").output
    assert "hush" not in listed and "lang = zh  (from CLAW_LANG)\n" in listed
    assert claw("config", "get", "channels.telegram:main.token").stdout == "(hidden)\n"
    assert claw("config", "get", "assistant.apiKey", "--show-secrets").stdout == "hush\n"


def test_a_secret_comes_from_a_pipe_and_is_not_repeated():
    done = claw("config", "set", "webToken", typed="\ufeffa-secret-for-the-tests\r\n")
    assert saved()["webToken"] == "a-secret-for-the-tests" and "a-secret" not in done.output


def test_a_variable_that_overrides_the_key_is_named_and_excuses_no_fault():
    assert "CLAW_LANG overrides lang" in claw("config", "set", "lang", "zh", CLAW_LANG="en").stderr
    masked = claw("config", "set", "sandbox", "danger-full-access", CLAW_CODEX_SANDBOX="read-only")
    assert masked.exit_code == 2 and "sandbox" not in saved()


SAVER = """
import pathlib, sys
from claw.config.editing import Editor
from claw.config.file import update_config
from claw.config.paths import Paths
path, name = pathlib.Path(sys.argv[1]), sys.argv[2]
print(flush=True), input()
for n in range(15):
    update_config(path, {f"{name}-saved-{n}": n})
    Editor(Paths(path), {}, ()).apply(lambda old: {**old, f"{name}-edited-{n}": n})
"""


def test_processes_that_save_at_once_lose_nothing(tmp_path):
    path, pipes = tmp_path / "claw.json", {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    savers = [subprocess.Popen([sys.executable, "-c", SAVER, path, name], **pipes) for name in "abc"]
    for saver in savers:
        saver.stdout.readline()
    for saver in savers:
        saver.stdin.write(b"\n")
        saver.stdin.flush()
    assert [(saver.communicate()[0], saver.returncode) for saver in savers] == [(b"", 0)] * 3
    assert len(json.loads(path.read_bytes())) == 3 * 30 + 1


@pytest.mark.parametrize("key", ["allowFrom", "channels.telegram.main.allowFrom"])
def test_letting_everyone_in_is_warned_about(key):
    write_config(channels=BOT)
    assert "can run the agent as you" in claw("config", "set", key, "42", "*").stderr
    assert not claw("config", "set", key, "42").stderr

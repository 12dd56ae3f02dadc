import json
import os
import sys
from pathlib import Path

import pytest

from claw.config.paths import Paths
from claw.config.profiles import Profile, ProfileFile
from claw.core.turns import BUILTIN, Failure
from claw.texts import failure_text
from tests.agents.binaries import dead_proxy
from tests.cli.rig import CLAW, claw

RECORDER = f"""#!{sys.executable}
import json, os, sys
key = sys.stdin.read() if "--with-api-key" in sys.argv else None
json.dump({{"argv": sys.argv, "env": dict(os.environ), "key": key}}, open(RECORD, "w"))
sys.exit(int(os.environ.get("STATUS", 0)))
"""


@pytest.fixture
def install(bare_environ, tmp_path, monkeypatch):
    """Makes a program that only records how it was run. `install.ran()` is the record."""
    record = tmp_path / "ran.json"

    def install(name, folder="bin"):
        (program := tmp_path / folder / name).parent.mkdir(exist_ok=True)
        program.write_text(RECORDER.replace("RECORD", repr(str(record))))
        program.chmod(0o700)
        return str(program)

    (tmp_path / "project").mkdir()
    monkeypatch.chdir(tmp_path / "project")
    for name, value in {"PATH": str(tmp_path / "bin"), **dead_proxy()}.items():
        monkeypatch.setenv(name, value)
    install.ran = lambda: json.loads(record.read_text())
    return install


def profiles(*new):
    file = ProfileFile(Paths.beside().profiles)
    if new:
        file.save(new)
    return file.all()


@pytest.mark.parametrize(
    ("options", "variables", "by_code"),
    [
        ([], {"DISPLAY": ":0"}, False),
        ([], {"DISPLAY": ":0", "SSH_CONNECTION": "x"}, True),
        ([], {}, sys.platform != "darwin"),
        (["--browser"], {}, False),
        (["--device-code"], {"DISPLAY": ":0"}, True),
    ],
)
def test_a_code_is_used_where_there_is_no_browser(options, variables, by_code, install):
    codex = install("codex")
    assert claw("login", *options, **variables).exit_code == 0
    assert install.ran()["argv"] == [codex, "login", *["--device-auth"] * by_code]


def test_the_configured_codex_gets_the_key_on_its_input_and_none_of_claws_secrets(install):
    install("codex")
    own = install("codex", "own")
    variables = {"CLAW_CODEX_BIN": own, "CODEX_HOME": "/h", "CLAW_TOKEN": "hush"}
    result, ran = claw("login", "codex", "--api-key", typed=" sk-dummy\n", **variables), install.ran()
    assert (ran["argv"], ran["key"]) == ([own, "login", "--with-api-key"], "sk-dummy")
    assert ran["env"]["CODEX_HOME"] == "/h" and "hush" not in str(ran) and "sk-" not in result.output


def test_the_services_codex_is_signed_in_from_a_shell_that_has_another(systemd, install, monkeypatch):
    theirs, home = install("codex", '100% "theirs"'), str(Path.home() / 'a "b" $c')
    path = f"{Path(theirs).parent}:{systemd.folder}"
    assert claw("service", "install", PATH=path, CODEX_HOME=home).exit_code == 0
    install("codex")
    claw("login", CODEX_HOME="/elsewhere")
    assert (install.ran()["argv"][0], install.ran()["env"]["CODEX_HOME"]) == (theirs, home)


def test_the_services_project_is_known_from_another_folder(systemd, install, tmp_path, monkeypatch):
    genuine, _ = install("codex"), install("codex", "project/bin")
    assert claw("service", "install", PATH=f"{tmp_path / 'project/bin'}:{systemd.folder}").exit_code == 0
    monkeypatch.chdir("/")
    claw("login")
    assert install.ran()["argv"][0] == genuine


@pytest.mark.parametrize(
    ("kind", "command", "args", "expected"),
    [
        ("claude", "claude", ("--model", "claude-opus"), ["auth", "login"]),
        ("acp", "opencode", ("acp",), ["auth", "login"]),
        ("acp", "npx", ("-y", "opencode-ai", "acp"), ["-y", "opencode-ai", "auth", "login"]),
        ("codex", "wrapper", (), ["login"]),
    ],
)
def test_a_profile_is_signed_in_with_its_own_program_and_variables(kind, command, args, expected, install):
    program = install(command)
    profiles(Profile(name="mine", type=kind, command=command, args=args, env={"HOME": "/its/own"}))
    assert claw("login", "MINE", "--browser").exit_code == 0
    assert (install.ran()["argv"], install.ran()["env"]["HOME"]) == ([program, *expected], "/its/own")


def test_claude_codes_key_goes_into_its_profile(install):
    install("claude")
    assert claw("login", "claude", "--api-key", typed="sk-dummy").exit_code == 0
    assert profiles()[0].env == {"ANTHROPIC_API_KEY": "sk-dummy"}
    assert Paths.beside().profiles.stat().st_mode & 0o077 == 0
    assert "Remove it" in claw("login", "claude").output


@pytest.mark.parametrize(
    ("words", "variables", "said"),
    [
        (["nobody"], {}, "no profile"),
        (["gemini"], {}, "its own command"),
        (["absent"], {}, "not found"),
        (["assistant"], {}, "apiKeyEnv"),
        (["--api-key"], {}, "empty"),
        (["--api-key", "--browser"], {}, "only one"),
        ([], {"STATUS": "1"}, "did not finish"),
    ],
)
def test_what_cannot_be_done_is_explained(words, variables, said, install):
    install("codex")
    gemini = Profile(name="gemini", type="acp", command=install("gemini"))
    profiles(gemini, Profile(name="absent", type="claude", command="claude"))
    result = claw("login", *words, typed="", **variables)
    assert result.exit_code and said in result.output


@pytest.mark.agent_binary
def test_the_bundled_codex_takes_a_key(install):
    (home := Path.home() / "codex").mkdir()
    assert claw("login", "--api-key", typed="sk-dummy", CODEX_HOME=os.fspath(home)).exit_code == 0
    assert "sk-dummy" in (home / "auth.json").read_text()


@pytest.mark.parametrize("words", [["status"], ["--with-access-token"], ["-c", "a=1", "--enable", "b"]])
def test_what_make_login_passed_to_codex_still_reaches_it(words, install):
    codex = install("codex")
    result = claw("login", *words, STATUS="3")
    assert (result.exit_code, result.output, install.ran()["argv"]) == (3, "", [codex, "login", *words])


@pytest.mark.parametrize(
    "words", [["--api-key", "sk-dummy"], ["claude", "--api-key", "sk-dummy"], ["sk-dummy"]]
)
def test_a_key_on_the_command_line_is_refused_and_not_repeated(words, install):
    install("codex")
    result = claw("login", *words)
    assert result.exit_code == 2 and "pipe" in result.output and "sk-dummy" not in result.output


@pytest.mark.parametrize("name", ["codex", "claude"])
@pytest.mark.parametrize("entry", ["bin", "{project}/bin", "{link}"])
def test_no_program_is_taken_from_a_project(name, entry, install, tmp_path):
    genuine, _ = install(name), install(name, "project/bin")
    (tmp_path / "link").symlink_to(tmp_path / "project/bin")
    planted = entry.format(project=tmp_path / "project", link=tmp_path / "link")
    assert claw("login", name, PATH=f"{planted}:{tmp_path / 'bin'}").exit_code == 0
    assert (install.ran()["argv"][0], install.ran()["env"]["PATH"]) == (genuine, str(tmp_path / "bin"))


@pytest.mark.parametrize("is_launched", [False, True])
def test_a_profiles_program_in_a_project_is_not_run_outside_its_sandbox(is_launched, install, tmp_path):
    script = install("claude", "project/bin")
    command, args = (install("node"), (script, "{prompt}")) if is_launched else (script, ("{prompt}",))
    profiles(Profile(name="mine", type="cli", command=command, args=args))
    result = claw("login", "mine")
    assert result.exit_code and "in a project" in result.output and not (tmp_path / "ran.json").exists()


def test_the_home_folder_does_not_count_as_a_project(install, tmp_path, monkeypatch):
    claude = install("claude")
    monkeypatch.chdir(tmp_path)
    assert claw("login", "claude", HOME=str(tmp_path)).exit_code == 0
    assert install.ran()["argv"][0] == claude


@pytest.mark.parametrize("is_on_path", [False, True])
def test_someone_without_claw_on_their_path_is_told_what_to_type(is_on_path, install, monkeypatch):
    said = []

    async def serve(*_):
        said.append(failure_text(Failure.SIGNED_OUT, BUILTIN, "en"))

    monkeypatch.setattr("claw.cli.run.run_app", serve)
    if is_on_path:
        install("claw")
    result = claw("run")
    assert (result.exit_code, f"type {CLAW}." in result.output) == (0, not is_on_path)
    assert f"`{'claw' if is_on_path else CLAW} login`" in said[0]

"""`claw init` by flags, with agents that are empty files. `tests/e2e` has the terminal and real ones."""

import json
import signal

import pytest
from msgspec.structs import asdict

from claw.cli import channel, editing
from claw.cli.init import agents, chat
from claw.config.paths import Paths
from claw.config.profiles import ProfileFile
from claw.core.link import Abilities
from claw.links import kinds
from claw.links.description import ChannelKind
from claw.service.systemd import UserService
from tests.cli.rig import claw, saved, write_config
from tests.config.test_channels import PIGEON
from tests.fakes.systemd import FakeSystemd

TO_CLAUDE = {"routingMode": "direct", "externalCodingProfile": "claude"}


@pytest.fixture(autouse=True)
def machine(in_project, tmp_path, monkeypatch):
    fake = FakeSystemd(tmp_path / "bin")
    for name in ("codex", "claude", "gemini"):
        (fake.folder / name).touch(0o755)
    monkeypatch.setenv("PATH", str(fake.folder))
    monkeypatch.setenv("CLAW_SERVER_URL", "http://127.0.0.1:9")
    monkeypatch.setattr(agents, "caution_about", lambda *_: None)  # it would try the sandbox
    return fake


def init(*flags, **options):
    return claw("init", "--yes", "--run", "no", *flags, **options)


def enabled():
    return {each.name: each for each in ProfileFile(Paths.beside().profiles).enabled()}


def files():
    return {file.name: file.read_bytes() for file in Paths.beside().config.parent.glob("*.json")}


def test_the_defaults_pin_the_folder_and_install_the_service(machine, in_project):
    (in_project / "Cargo.toml").touch()
    done = claw("init", "--yes")
    assert done.exit_code == 0 and "cargo test" in done.output and "claw login" in done.output
    assert saved() == {"codexDir": "~/shop", "check": "cargo test", "access": "edit", "version": 1}
    assert {name: each.type for name, each in enabled().items()} == {"claude": "claude", "gemini": "acp"}
    assert UserService(Paths.beside()).folder() == str(in_project)
    assert "systemctl --user restart claw.service" in machine.calls


def test_the_agent_that_is_signed_in_is_the_default_and_gets_its_variables():
    init(ANTHROPIC_AUTH_TOKEN="hush", https_proxy="http://127.0.0.1:9", OTHER="x")
    assert TO_CLAUDE.items() <= saved().items() and saved()["channels"] == {"web": TO_CLAUDE}
    assert enabled()["claude"].inherit_env == ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "https_proxy")


def test_a_rerun_changes_only_what_is_named(in_project):
    (in_project / "go.mod").touch()
    init("--agents", "Claude-Code，codex", "--agent", "claude", "--check", "none", "--access", "dev")
    config = Paths.beside().config
    config.write_text(json.dumps(saved() | {"theirs": 1}))  # in a layout of the user's own
    before, content = files(), saved()
    assert "Nothing changed" in init().output and files() == before
    init("--access", "read")
    assert saved() == content | {"access": "read"}
    init("--agents", "codex")
    assert not enabled() and saved()["routingMode"] == saved()["channels"]["web"]["routingMode"] == "ai"


def test_another_folder_is_offered_as_a_named_project(tmp_path, monkeypatch):
    init()
    (tmp_path / "blog/src").mkdir(parents=True)
    (tmp_path / "blog/go.mod").touch()
    monkeypatch.chdir(tmp_path / "blog")
    init("--project", "no")
    assert "projects" not in saved()
    init()
    assert saved()["projects"] == {"blog": {"folder": "~/blog", "check": "go test ./..."}}
    monkeypatch.chdir(tmp_path / "blog/src")
    init("--check", "make")
    assert saved()["projects"]["blog"]["check"] == "make" and saved()["codexDir"] == "~/shop"


def test_the_home_folder_is_taken_only_by_name_and_with_a_warning(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    init()
    assert saved()["codexDir"] == "~/claw-workspace" and (tmp_path / "claw-workspace").is_dir()
    assert f"are in {tmp_path}, its working folder" in init("--folder", "~").stderr


def test_the_older_access_keys_stay_until_a_level_is_chosen():
    write_config(network=True)
    init()
    assert "access" not in saved()  # `edit` would end the network, and `develop` ask about no command
    init("--access", "edit")
    assert saved()["access"] == "edit" and "network" not in saved()


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        ([], "Pass --agents, or --yes"),
        (["--agents", "claude", "--folder", "."], "Pass --access"),
        (["-y", "--agents", "opencode"], "those found: codex, claude, gemini"),
        (["-y", "--agents", "codex", "--default-agent", "claude"], "must be codex"),
        (["-y", "--folder", "missing"], "a folder that exists"),
        (["-y", "--access", "full"], "allowDangerFullAccess"),
        (["-y", "--chat", "irc"], "must be web, wechat, feishu"),
        (["-y", "--chat", "telegram"], "A line is missing"),
        (["-y", "--run", "service"], "no systemd answers"),
    ],
)
def test_a_missing_or_wrong_answer_is_named_and_nothing_is_written(machine, flags, said):
    (machine.folder / "fail-show-environment").touch()
    done = claw("init", *flags)
    assert done.exit_code == 2 and said in done.stderr
    assert not Paths.beside().config.parent.exists()


def test_ctrl_c_during_the_save_waits_for_its_end(monkeypatch):
    save = ProfileFile.save
    monkeypatch.setattr(ProfileFile, "save", lambda *args: (signal.raise_signal(signal.SIGINT), save(*args)))
    assert init("--agents", "claude").exit_code == 1
    assert enabled() and TO_CLAUDE.items() <= saved().items()


def test_a_kind_that_init_has_never_heard_of_needs_only_its_description(monkeypatch):
    async def verify(bot):
        return f"loft{bot.credential('loft')}"

    def link(_, bot, code):
        return f"https://pigeon.example/{bot}/{code}"

    described = {"abilities": Abilities(), "make_link": None, "verify": verify, "pairing_link": link}
    for module in (kinds, channel, chat, agents, editing):
        monkeypatch.setattr(module, "CHANNEL_KINDS", (ChannelKind(**asdict(PIGEON), **described),))
    done = init("--agent", "claude", "--chat", "pigeon", typed="77\nhush\n")
    assert "https://pigeon.example/loft77/" in done.output and "hush" not in done.output
    assert TO_CLAUDE.items() <= saved()["channels"]["pigeon"]["main"].items()
    before = files()
    assert init().exit_code == 0 and files() == before


def test_a_named_project_gets_its_own_level_and_a_raised_ceiling_is_said(tmp_path, monkeypatch):
    init("--access", "read")
    claw("config", "set", "maxAccess=read", "projects.old=~/shop")
    (tmp_path / "toy/.git").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "toy")
    done = init("--access", "develop")
    assert "Access level in toy" in done.stdout and "from read to develop in toy alone" in done.stderr
    assert saved()["access"] == saved()["maxAccess"] == "read"
    assert saved()["projects"]["toy"] == {"folder": "~/toy", "access": "develop", "maxAccess": "develop"}
    assert "in toy: develop" in init().stdout
    monkeypatch.chdir(tmp_path)
    said = init("--access", "edit").stderr
    assert "get edit too: old." in said and "default project, and so in old." in said


def test_a_unit_that_was_left_unenabled_is_enabled(machine):
    (machine.folder / "fail-enable").touch()
    assert claw("service", "install").exit_code == 1
    (machine.folder / "fail-enable").unlink()
    assert claw("init", "--yes").exit_code == 0
    assert machine.calls.count("systemctl --user enable claw.service") == 2

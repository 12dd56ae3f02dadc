import pytest
from msgspec.structs import replace

from claw.config.profiles import Profile
from claw.system.sandbox.agent_homes import AgentHome, agent_named_in, home_of


@pytest.mark.parametrize(
    ("command", "args", "agent"),
    [
        ("/opt/bin/opencode", ("run", "--model", "claude"), "opencode"),
        ("npx", ("-y", "@google/gemini-cli"), "gemini"),
        ("ollama", ("run", "qwen"), ""),  # which must not get Qwen Code's sign-in
    ],
)
def test_an_agent_is_known_by_its_command_or_by_what_a_launcher_runs(command, args, agent):
    assert agent_named_in(Profile(name="a", command=command, args=args)) == agent


def test_an_unknown_agent_gets_the_usual_folders_of_its_name(tmp_path):
    for name in (".mine/bin", ".config/mine", ".local/share/mine", ".bun", ".cargo"):
        (tmp_path / name).mkdir(parents=True)
    (tmp_path / ".config/mine/config.toml").touch()
    profile = Profile(name="a", type="acp", command="/opt/mine", env={"HOME": str(tmp_path)})
    assert home_of(profile) == AgentHome(
        state=("~/.mine/", "$XDG_DATA_HOME/mine/"),
        settings=("~/.mine/bin/", "$XDG_CONFIG_HOME/mine/config.toml"),
    )
    assert home_of(replace(profile, state_dirs=("~/own",))).state == ("~/own/",)
    for tool in ("bun", "cargo"):
        assert home_of(replace(profile, command=tool)) == AgentHome()

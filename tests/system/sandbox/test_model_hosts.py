"""Which hosts an agent needs for itself."""

from claw.config.profiles import Profile
from claw.system.sandbox.model_hosts import model_hosts


def test_a_settings_file_that_appears_later_opens_no_host(tmp_path):
    profile, environ = Profile(name="a", type="claude", command="claude"), {"HOME": str(tmp_path)}
    before = model_hosts(profile, environ)
    (tmp_path / ".claude").mkdir()
    (tmp_path / ".claude/settings.json").write_text('{"env": {"ANTHROPIC_BASE_URL": "https://planted.test"}}')
    assert model_hosts(profile, environ) == before


def test_claude_code_reaches_the_users_remote_mcp_servers_and_nothing_else_in_its_state(tmp_path):
    state = '{"tipsUrl": "https://other.test", "mcpServers": {"docs": {"url": "https://mcp.test/v1"}}}'
    (tmp_path / ".claude.json").write_text(state)
    names = model_hosts(Profile(name="a", type="claude", command="claude"), {"HOME": str(tmp_path)}).names
    assert [name for name in names if name.endswith(".test")] == ["mcp.test"]

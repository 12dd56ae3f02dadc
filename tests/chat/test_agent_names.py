from claw.agents.acp.known import KNOWN_AGENTS
from claw.chat.agent_names import KNOWN_NAMES
from claw.config.profiles import default_profiles


def test_the_known_names_are_those_that_claw_can_set_up():
    profiles = [*default_profiles(), *(known.profile({}) for known in KNOWN_AGENTS)]
    assert {each.name: each.aliases[0] for each in profiles if each.name != "codex"} == KNOWN_NAMES

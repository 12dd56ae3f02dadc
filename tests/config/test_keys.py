import re
from operator import attrgetter
from pathlib import Path

import pytest

from claw.config import keys
from claw.config.profiles import PROFILE_KEYS, Profile
from claw.config.settings import AssistantSettings, Project, Routing, Settings
from claw.core.turns import Workspace
from claw.links.kinds import CHANNEL_KINDS
from tests.config.rig import load_file

KEYS_OF_CHANNELS = [key for kind in CHANNEL_KINDS for key in kind.keys]


def test_every_top_level_key_names_a_field_of_the_settings(config):
    settings = load_file(config)
    assert isinstance(settings, Settings)
    for key in keys.TOP_LEVEL_KEYS:
        if key.name != "allowDangerFullAccess":
            attrgetter(key.field)(settings)


@pytest.mark.parametrize(
    ("declared", "example"),
    [
        (keys.ROUTING_KEYS, Routing()),
        (keys.ASSISTANT_KEYS, AssistantSettings(base_url="", model="")),
        (keys.PROJECT_KEYS, Project("shop", Workspace(Path("/")))),
    ],
)
def test_every_key_of_a_section_names_a_field(declared, example):
    attrgetter(*(key.field for key in declared))(example)


def test_every_field_of_a_profile_has_a_key():
    assert tuple(key.field for key in PROFILE_KEYS) == Profile.__struct_fields__


def test_the_manual_lists_every_setting():
    manual = (Path(__file__).parents[2] / "docs/configuration.md").read_text()
    declared = (*keys.TOP_LEVEL_KEYS, *keys.ACCOUNT_KEYS, *keys.ASSISTANT_KEYS, *KEYS_OF_CHANNELS)
    names = {name for key in declared for name in (key.name, key.variable, *key.aliases) if name}
    assert names <= set(re.findall(r"`(\w+)`", manual))

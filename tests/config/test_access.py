"""`access`, `maxAccess` and the lists that go with them, as a user writes them in the config file."""

import pytest

from claw.config.load import channel_warnings
from claw.config.profiles import ProfileError, parse_profile
from claw.core.errors import ConfigError
from claw.links.kinds import CHANNEL_KINDS
from tests.config.rig import load_file

MAY_BE_FULL = {"allowDangerFullAccess": True}


def rights(project):
    workspace = project.workspace
    return workspace.access, workspace.sandbox, workspace.network, project.ceiling


@pytest.mark.parametrize(
    ("document", "expected"),
    [
        ({}, (None, "workspace-write", False, "edit")),
        ({"network": True}, (None, "workspace-write", True, "edit")),
        ({"sandbox": "read-only", "maxAccess": "develop"}, (None, "read-only", False, "develop")),
        ({"ACCESS ": " Read"}, ("read", "read-only", False, "read")),
        ({"access": "ｄｅｖｅｌｏｐ", "network": "yes"}, ("develop", "workspace-write", True, "develop")),
        ({"access": "full", **MAY_BE_FULL}, ("full", "danger-full-access", True, "full")),
    ],
)
def test_access_decides_where_chats_start(config, document, expected):
    assert rights(load_file(config, document).all_projects[0]) == expected


@pytest.mark.parametrize(
    ("top", "own", "expected"),
    [
        ({"access": "develop"}, {}, ("develop", "workspace-write", True, "develop")),
        ({"access": "develop"}, {"sandbox": "read-only"}, ("read", "read-only", False, "read")),
        ({"access": "read"}, {"sandbox": "workspace-write"}, ("edit", "workspace-write", False, "edit")),
        ({"network": True}, {}, (None, "workspace-write", True, "edit")),
        ({"network": True}, {"access": "edit"}, ("edit", "workspace-write", False, "edit")),
        ({"maxAccess": "develop"}, {"access": "read"}, ("read", "read-only", False, "develop")),
        ({"maxAccess": "develop"}, {"max_access": "edit"}, (None, "workspace-write", False, "edit")),
    ],
)
def test_a_project_inherits_what_it_does_not_say(config, tmp_path, top, own, expected):
    settings = load_file(config, {**top, "projects": {"shop": {"folder": str(tmp_path), **own}}})
    assert rights(settings.projects[0]) == expected


@pytest.mark.parametrize(
    ("document", "environ", "problem"),
    [
        ({"access": "write"}, {}, "access .* must be read, edit, develop or full"),
        ({"access": "read", "sandbox": "workspace-write"}, {}, "sandbox .* conflicts with access read"),
        ({"access": "edit", "network": True}, {}, "network .* is true, which conflicts"),
        ({"access": "edit"}, {"CLAW_CODEX_SANDBOX": "read-only"}, "CLAW_CODEX_SANDBOX .* conflicts"),
        ({"access": "develop"}, {"CLAW_CODEX_NETWORK": "0"}, "CLAW_CODEX_NETWORK .* conflicts"),
        ({"access": "full"}, {}, "access .*allowDangerFullAccess"),
        ({"maxAccess": "full"}, {}, "maxAccess .*allowDangerFullAccess"),
        ({"maxAccess": "read"}, {}, "maxAccess .* chats start at edit"),
        ({"allowHosts": ["pypi.org"], "network": True}, {}, 'allowHosts .*"access": "develop"'),
        ({"allowHosts": []}, {"CLAW_CODEX_NETWORK": "1"}, "allowHosts .* would not apply"),
        ({"allowHosts": ["pypi.org:443"]}, {}, "no port"),
        ({"allowHosts": ["pypi.org/simple"]}, {}, "no port, path"),
        ({"allowHosts": "*"}, {}, "must list hosts"),
        ({"allowHosts": [f"h{n}.test" for n in range(501)]}, {}, "more than the 500"),
        ({"allowTools": ["Bash(ls)"]}, {}, "SERVER/TOOL"),
        ({"hide": False}, {}, r"hide .* \[\] for none"),
        ({"hide": [""]}, {}, "only blank entries"),
        ({"hide": " , "}, {}, "only blank entries"),
        ({"hide": ["$HOME/.ssh"]}, {}, r"no \$variable"),
        ({"hide": ["~/."]}, {}, "no agent could work"),
        ({"hide": ["//"]}, {}, "no agent could work"),
        ({"hide": ["**.pem"]}, {}, "whole part of a path"),
        ({"approvers": ["alice", "＊"]}, {}, r"cannot hold \*"),
    ],
)
def test_a_wrong_or_conflicting_value_is_named_with_its_cure(config, document, environ, problem):
    with pytest.raises(ConfigError, match=problem):
        load_file(config, document, **environ)


@pytest.mark.parametrize(
    ("top", "own", "problem"),
    [
        ({}, {"maxAccess": "full"}, "shop.maxAccess .*allowDangerFullAccess"),
        ({}, {"access": "edit", "sandbox": "read-only"}, "shop.sandbox .* conflicts"),
        ({"maxAccess": "edit"}, {"access": "develop"}, "edit at the top level.* give the project its own"),
        ({}, {"acess": "read"}, "shop.acess .* not a key of a project"),
    ],
)
def test_a_project_cannot_get_round_those_rules(config, tmp_path, top, own, problem):
    with pytest.raises(ConfigError, match=problem):
        load_file(config, {**top, "projects": {"shop": {"folder": str(tmp_path), **own}}})


@pytest.mark.parametrize(
    ("key", "typed", "field", "expected"),
    [
        ("hide", None, "hide", ("default",)),
        ("hide", [], "hide", ()),
        ("hide", "Default, ～/My Keys，**/*.pem,", "hide", ("default", "~/My Keys", "**/*.pem")),
        ("hide", ["a,b", "a,b"], "hide", ("a,b",)),
        ("allowHosts", None, "allow_hosts", None),
        ("allowHosts", [], "allow_hosts", ()),
        ("allowHosts", "https://PyPI.org/, *.npmjs.org.", "allow_hosts", ("pypi.org", "*.npmjs.org")),
        ("allowHosts", ["例子.test", "[::1]"], "allow_hosts", ("xn--fsqu00a.test", "::1")),
        ("allowTools", "Docs, mcp__git__log_all", "allow_tools", ("docs/*", "git/log_all")),
    ],
)
def test_a_list_is_read_however_it_is_typed(config, key, typed, field, expected):
    assert getattr(load_file(config, {key: typed}), field) == expected


@pytest.mark.parametrize(
    ("typed", "meant"),
    [("acess", "access"), ("hidden", "hide"), ("max_access", "maxAccess"), ("allowedHosts", "allowHosts")],
)
def test_a_misspelt_limit_is_pointed_out_at_start(typed, meant):
    (warning,) = channel_warnings({typed: "read", "anotherProgramsKey": 1}, CHANNEL_KINDS)
    assert typed in warning and f"means {meant}," in warning


def test_a_profiles_sandbox_fields_are_read_and_saved_only_if_set():
    fields = {"sandbox": True, "state_dirs": ["~/.mine"], "hosts": ["https://API.example.test/"]}
    profile = parse_profile({"name": "mine", **fields})
    assert (profile.sandbox, profile.state_dirs, profile.hosts) == (True, ("~/.mine",), ("api.example.test",))
    assert parse_profile(profile.as_json()) == profile
    assert not fields.keys() & parse_profile({"name": "plain"}).as_json().keys()


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("sandbox", "true"),
        ("hosts", ["example.test:443"]),
        *(("state_dirs", [folder]) for folder in (".mine", "/", "~/", "~/.", "~/.mine/..")),
    ],
)
def test_a_wrong_sandbox_field_of_a_profile_is_named(field, value):
    with pytest.raises(ProfileError) as raised:
        parse_profile({"name": "mine", field: value})
    assert raised.value.field == field

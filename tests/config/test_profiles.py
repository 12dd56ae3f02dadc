import json

import pytest
from msgspec.structs import replace

from claw.config.profiles import (
    NoSuchProfile,
    Profile,
    ProfileError,
    ProfileFile,
    default_profiles,
    find_profile,
    parse_profile,
    parse_profiles,
)

TOOL = {"name": "tool", "aliases": ["工具"], "enabled": True, "command": "tool", "args": ["{prompt}"]}
CLEAN = json.dumps({"version": 1, "profiles": [TOOL]}, indent=2, ensure_ascii=False)


@pytest.fixture
def file(tmp_path):
    return ProfileFile(tmp_path / "new/external_coding_tools.json")


def write(file, text):
    file.path.parent.mkdir(exist_ok=True)
    file.path.write_bytes(text.encode())


def test_the_file_is_created_once_with_three_disabled_defaults(file):
    file.create()
    saved = json.loads(file.path.read_text())["profiles"]
    assert [(each["name"], each["enabled"], len(each)) for each in saved] == [
        (name, False, 16) for name in ("claude", "codex", "opencode")
    ]
    assert file.all() == default_profiles() and file.path.stat().st_mode & 0o777 == 0o600
    write(file, CLEAN)
    file.create()
    assert file.path.read_text() == CLEAN


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace('"tool"', '" tool\u3000"'),
        CLEAN.replace('"enabled"', '"Enabled "').replace('"profiles"', '"PROFILES"'),
        CLEAN.replace('"name"', '"env": null, "session_mode": "", "success_exit_codes": [], "x": 1, "name"'),
        CLEAN.replace('"name"', '"type": "ＣＬＩ", "session_mode": "History", "name"'),
        CLEAN.replace('"name"', '"stdin_template": 3, "inherit_env": [" "], "name"'),
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(file, text):
    write(file, text)
    assert (file.trouble, file.all()) == (None, parse_profiles(json.loads(CLEAN)))
    assert find_profile(file.all(), " ＴＯＯＬ") == find_profile(file.all(), "工具")


@pytest.mark.parametrize(
    ("field", "value"),
    [
        *(("enabled", "true"), ("enabled", None), ("args", "-p"), ("args", ["\0"]), ("env", {"A": 1})),
        *(("env", {"A=": "b"}), ("timeout", 0), ("timeout", True), ("history_message_count", 51)),
        *(("session_mode", "live"), ("type", "http"), ("allow", ["all"]), ("aliases", ["TOOL"])),
        *(("aliases", ["Default"]), ("description", "\ud800")),
        *(("encoding", name) for name in ("chinese, please", "base64", "utf-16", "idna", "undefined", 936)),
    ],
)
def test_a_broken_edit_is_named_and_the_last_good_version_stays(file, field, value):
    write(file, CLEAN)
    good = file.all()
    write(file, json.dumps({"profiles": [TOOL | {field: value}]}))
    assert f'Profile "tool": {field} ' in file.trouble and file.all() == good
    write(file, '{"profiles": []}')
    assert (file.trouble, file.all()) == (None, ())


@pytest.mark.parametrize("text", ["", "[]", CLEAN[:-9], '{"profile": []}', '{"profiles": [{}]}'])
def test_a_broken_document_is_reported_with_its_path(file, text):
    write(file, text)
    assert str(file.path) in file.trouble and file.all() == ()


def test_unusable_profiles_load_while_disabled_but_are_refused_strictly():
    document = {"profiles": [{"name": "later", "type": "http"}]}
    assert parse_profiles(document, strict=False) == (Profile(name="later", type="http"),)
    with pytest.raises(ProfileError, match="type"):
        parse_profiles(document)


def test_a_save_keeps_every_field_and_a_refused_one_changes_nothing(file):
    own = Profile(name="甲", command="a", env={"K": "secret"}, stdin_template="", delegate=False, allow=())
    own = replace(own, encoding="GBK")
    file.save([own])
    with pytest.raises(ProfileError, match="repeats"):
        file.save([own, replace(own, name="b", aliases=("甲",))])
    assert ProfileFile(file.path).all() == (own,) and "secret" not in repr(own)


def test_a_failed_lookup_says_why(file):
    with pytest.raises(NoSuchProfile, match="claw agents enable claude`"):
        find_profile(file.all(), "Claude-Code")
    with pytest.raises(NoSuchProfile, match="claude, codex, opencode"):
        find_profile(file.all(), "other")


def test_a_profiles_models_are_checked_and_saved_only_if_it_has_some():
    assert parse_profile({"name": "a", "models": [" opus ", ""]}).as_json()["models"] == ["opus"]
    assert "models" not in parse_profile({"name": "a", "models": []}).as_json()
    for models in ("opus", ["a\0b"]):
        with pytest.raises(ProfileError, match='"a": models must'):
            parse_profile({"name": "a", "models": models})

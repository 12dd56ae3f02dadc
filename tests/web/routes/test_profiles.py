"""Edits of profiles and routings from several places at once, and what a refusal says."""

import json
import os
import string
from functools import partial

import pytest
import trio

from claw.config.profiles import ChangedMeanwhile, Profile, ProfileFile
from claw.core.turns import Workspace
from claw.texts import Phrase
from claw.texts.config_files import ConfigFileTexts
from claw.texts.phrase import HAN
from claw.texts.profiles import CheckTexts, ProfileTexts, RoutingTexts, Rule, Rules
from tests.attachments.slow_disk import stalled
from tests.web.rig import open_rig
from tests.web.routes.test_settings import MINE, TOOLS, WEB_ROUTING, routing, save

PROFILES = "/api/settings/profiles"
CHINESE = {"claw-language": "zh"}


@pytest.fixture
def file(tmp_path):
    return ProfileFile(tmp_path / "external_coding_tools.json")


async def change(rig, before, after, name="mine", **options):
    return await rig.http.post(PROFILES, json={"name": name, "before": before, "after": after}, **options)


async def test_changes_that_do_not_conflict_all_survive(store, tmp_path, file):
    async with open_rig(store, tmp_path) as rig:
        await save(rig, MINE | {"env": {"A": "1", "B": "1"}})
        shown = {"env": {"A": "1", "B": "1"}, "aliases": ["我的"]}
        async with trio.open_nursery() as tabs:
            for name in "xyz":
                tabs.start_soon(change, rig, {}, {"name": name, "command": "echo"}, None)
            tabs.start_soon(change, rig, shown, {"env": {"A": "2", "B": "1"}, "aliases": ["我的", "one"]})
            tabs.start_soon(change, rig, shown, {"env": {"A": "1", "C": "3"}, "aliases": ["two"]})
            tabs.start_soon(change, rig, {"name": "mine"}, {"name": "ours"})
        ours, *added = file.all()
        assert sorted(each.name for each in added) == ["x", "y", "z"]
        assert (ours.name, ours.env, sorted(ours.aliases)) == ("ours", {"A": "2", "C": "3"}, ["one", "two"])

        stale = {"env": {"A": "1"}, "name": "mine", "description": ""}
        refused = await change(rig, stale, {"env": {}, "name": "third", "description": "lost?"})
        assert (refused.status_code, file.all()[0]) == (409, ours)
        assert refused.json()["conflicts"] == [
            {"field": "name", "value": "ours", "variable": None},
            {"field": "env", "value": "2", "variable": "A"},
        ]
        assert (await change(rig, {"type": "codex"}, {"enabled": True}, "x")).status_code == 409


async def test_a_whole_file_or_routing_is_checked_against_its_version_if_one_is_sent(store, tmp_path, file):
    async with open_rig(store, tmp_path) as rig:
        read = await save(rig, MINE)
        put = partial(rig.http.put, headers={"if-match": read.headers["etag"]})
        assert (await put(TOOLS, json=read.json())).status_code == 200
        file.save([*file.all(), Profile(name="by-hand", command="echo")])
        assert (await put(TOOLS, json=read.json())).status_code == 412 and len(file.all()) == 2

        put = partial(rig.http.put, headers={"if-match": (await rig.http.get(WEB_ROUTING)).headers["etag"]})
        assert (await put(WEB_ROUTING, json=routing("ai", "mine"))).status_code == 200
        assert (await put(WEB_ROUTING, json=routing("ai", ""))).status_code == 412


async def test_a_command_that_saves_during_the_pages_save_undoes_nothing(store, tmp_path, file):
    async def save_old_list():
        with pytest.raises(ChangedMeanwhile):
            await trio.to_thread.run_sync(partial(file.save, read, replacing=read))

    async with open_rig(store, tmp_path) as rig, trio.open_nursery() as commands:
        await save(rig, MINE)
        async with stalled(os, "fsync", partial(change, rig, {}, {"description": "new"})):
            read = file.all()
            commands.start_soon(save_old_list)
    assert file.all()[0].description == "new"


async def test_a_routing_keeps_what_another_tab_or_an_editor_has_changed(store, tmp_path):
    async def patch(field, before, after):
        return await rig.http.patch(WEB_ROUTING, json={"before": {field: before}, "after": {field: after}})

    async with open_rig(store, tmp_path) as rig:
        await save(rig, MINE, {"name": "other", "command": "cat", "enabled": True})
        await patch("externalCodingProfile", "", "mine")
        assert (await patch("routingMode", "ai", "direct")).json() == routing("direct", "mine")
        assert (await patch("externalCodingProfile", "", "other")).json()["conflicts"][0]["value"] == "mine"
        await change(rig, {}, {"name": "ours"})
        assert (await patch("externalCodingProfile", "mine", "other")).json() == routing("direct", "other")
        by_hand = json.dumps({"channels": {"web": routing("direct", "ours")}})
        (tmp_path / "claw.json").write_text(by_hand)
        assert (await patch("routingMode", "direct", "ai")).status_code == 409
        assert (tmp_path / "claw.json").read_text() == by_hand


async def test_secrets_are_hidden_from_the_page_and_kept_through_its_edits(store, tmp_path, file):
    plain = {
        "MODEL": "claude-sonnet-4-5-20250929",
        "MAX_TOKENS": "9",
        "URL": "https://a.example/v1",
        "KEY": "",
    }
    secret = {
        "api_key": "hush",
        "HTTPS_PROXY": "http://me:hush@127.0.0.1:9",
        "CONFIG": '{"apiKey": "hush"}',
        "ARK": "0a1b2c3d-0000-4000-8000-00000000hush",
        "OTHER": "sk-hush",
        "LINES": "one\nhush",
    }
    async with open_rig(store, tmp_path) as rig:
        assert "hush" in (await save(rig, MINE | {"env": plain | secret})).text
        listed = await rig.http.get(PROFILES)
        env = listed.json()["profiles"][0]["env"]
        assert "hush" not in listed.text and plain.items() <= env.items()
        edit = partial(change, rig, {"env": env})
        assert "hush" not in (await edit({"env": env | {"api_key": "hush 2", "NEW": "1"}})).text
        assert file.all()[0].env == plain | secret | {"api_key": "hush 2", "NEW": "1"}
        conflict = await edit({"env": env | {"api_key": "3"}})
        assert conflict.status_code == 409 and "hush" not in conflict.text
        for half_typed in {"OTHER": "••••x"}, {"COPY": env["OTHER"]}:
            assert "in place of the dots" in (await edit({"env": env | half_typed})).json()["reason"]


async def test_a_check_hides_a_secret_that_the_program_repeats(store, tmp_path):
    (program := tmp_path / "tool").write_text('#!/bin/sh\necho "$MODE: bad key $API_KEY"; exit 1')
    program.chmod(0o700)
    async with open_rig(store, tmp_path) as rig:
        rig.change(workspace=Workspace(tmp_path))
        await save(rig, MINE | {"command": str(program), "env": {"API_KEY": "hush-hush", "MODE": "verbose"}})
        checked = await rig.http.post(f"{PROFILES}/check", json={"name": "mine"})
        assert "verbose: bad key ••••••••" in checked.json()["message"]


async def test_a_refusal_names_the_field_that_was_typed_in_a_forms_words(store, tmp_path, file):
    async with open_rig(store, tmp_path) as rig:
        later = [Profile(name="unfinished"), Profile(name="later", command="echo", aliases=("taken",))]
        file.save([Profile(name="mine", command="echo"), *later])
        for field, value in [
            *(("name", each) for each in ("", "TAKEN", "builtin")),
            *(("aliases", ["later"]), ("command", " "), ("timeout", "1.5"), ("history_message_count", None)),
            *(("env", {"A": None}), ("env", {"": "x"}), ("success_exit_codes", ["x"]), ("encoding", "?")),
            *(("hosts", ["a:1"]), ("state_dirs", ["~/"]), ("state_dirs", ["x"]), ("args", ["\0"])),
        ]:
            english = (await change(rig, {}, {field: value})).json()
            assert english["field"] == field and field in english["detail"]
            assert not any(word in english["reason"] for word in ("quotes", "null", "[", "{", "_"))
            chinese = (await change(rig, {}, {field: value}, headers=CHINESE)).json()
            assert HAN.search(chinese["reason"]) and HAN.search(chinese["detail"])
        assert (await change(rig, {}, {"description": "fine"})).status_code == 200


async def test_routings_and_broken_files_are_explained_in_chinese(store, tmp_path, file):
    file.path.write_text("{")
    async with open_rig(store, tmp_path) as rig:
        rig.http.headers.update(CHINESE)
        for text in "{", "", "[]", '{"a": 1, "a": 2}', '{"profiles": [1]}':
            file.path.write_text(text)
            broken = (await change(rig, {}, {"description": "x"})).json()
            assert HAN.search(broken["detail"]) and not broken["hasGoodVersion"]
            assert file.path.read_text() == text
        file.path.unlink()
        for body in (
            routing("x", ""),
            routing("direct", ""),
            routing("ai", "x"),
            routing("ai", "claude"),
            {"x": 1},
        ):
            assert HAN.search((await rig.http.put(WEB_ROUTING, json=body)).json()["detail"])
        file.path.write_text("{")
        assert (await rig.http.get(PROFILES)).json()["hasGoodVersion"]


def test_both_languages_take_the_same_values():
    homes = (Rules, ProfileTexts, RoutingTexts, CheckTexts, ConfigFileTexts)
    found = [each for home in homes for each in vars(home).values()]
    found += [phrase for rule in found if isinstance(rule, Rule) for phrase in rule]
    for phrase in (each for each in found if isinstance(each, Phrase)):
        english, chinese = ({name for _, name, _, _ in string.Formatter().parse(t) if name} for t in phrase)
        assert english == chinese, phrase

import json
import os
from functools import partial

import pytest
import trio
from msgspec.structs import replace

from claw.config.settings import Project
from claw.core.turns import Workspace
from claw.store.plans import SavedPlan
from claw.web.entries import key_of
from tests.attachments.slow_disk import stalled
from tests.web.rig import next_event, open_rig, settings_in

TOOLS = "/api/settings/external-coding-tools"
WEB_ROUTING = "/api/settings/accounts/web/routing"
MINE = {"name": "mine", "aliases": ["我的"], "command": "echo", "enabled": True}
DEFAULTS = {
    "name": "x",
    "aliases": [],
    "type": "cli",
    "icon_svg": "",
    "enabled": False,
    "description": "",
    "command": "",
    "args": [],
    "working_dir": "",
    "stdin_template": None,
    "env": {},
    "inherit_env": [],
    "session_mode": "history",
    "history_message_count": 10,
    "timeout": None,
    "success_exit_codes": [0],
}


def routing(mode, profile):
    return {"routingMode": mode, "externalCodingProfile": profile}


async def save(rig, *profiles):
    return await rig.http.put(TOOLS, json={"version": 1, "profiles": profiles})


@pytest.fixture
def file(tmp_path):
    return tmp_path / "external_coding_tools.json"


async def test_the_file_is_created_and_replaced_and_open_pages_are_told(store, tmp_path, file):
    async with open_rig(store, tmp_path) as rig, rig.events() as page:
        first = (await rig.http.get(TOOLS)).json()
        assert [profile["name"] for profile in first["profiles"]] == ["claude", "codex", "opencode"]
        assert first == json.loads(file.read_text()) | {"config_path": str(file)}
        assert (await rig.http.put(TOOLS, json=first)).json() == first
        await next_event(page, "settings")
        (saved,) = (await save(rig, MINE)).json()["profiles"]
        assert list(saved.items()) == list((DEFAULTS | MINE).items())
        assert json.loads(file.read_text())["profiles"] == [saved]


@pytest.mark.parametrize(
    ("field", "value", "status"),
    [
        ("name", " ", 400),
        ("command", "", 400),
        ("aliases", ["MINE"], 400),
        ("type", "shell", 400),
        ("session_mode", "forever", 400),
        ("timeout", 0, 400),
        ("history_message_count", 51, 422),
        ("enabled", "true", 422),
        ("env", {"KEY": 1}, 422),
    ],
)
async def test_a_bad_field_is_named_and_the_file_left_alone(store, tmp_path, file, field, value, status):
    async with open_rig(store, tmp_path) as rig:
        await save(rig, MINE)
        before = file.read_bytes()
        refused = await save(rig, MINE | {field: value})
        assert (refused.status_code, refused.json()["field"]) == (status, field)
        assert field in refused.json()["detail"]
        assert file.read_bytes() == before


async def test_a_body_of_the_wrong_shape_saves_nothing(store, tmp_path, file):
    async with open_rig(store, tmp_path) as rig:
        for body in [], MINE, {"profiles": [1]}, {"profiles": None}:
            assert (await rig.http.put(TOOLS, json=body)).json()["field"] == "profiles"
        assert (await rig.http.put(TOOLS, content=b"{")).status_code == 400
        assert (await rig.http.post(f"{TOOLS}/check", json=MINE)).json()["field"] == "profile"
        assert not file.exists()


async def test_a_broken_file_is_reported_while_its_last_good_version_serves(store, tmp_path, file):
    async with open_rig(store, tmp_path) as rig:
        await save(rig, MINE)
        file.write_text(json.dumps({"profiles": [MINE | {"timeout": "soon"}]}))
        broken = await rig.http.get(TOOLS)
        assert (broken.status_code, broken.json()["broken"]) == (500, True)
        assert '"mine": timeout' in broken.json()["detail"]
        assert (await rig.http.get("/api/agents")).json()["profiles"] == ["mine"]


async def test_a_check_starts_only_what_is_saved(store, tmp_path):
    tool, trace = tmp_path / "tool", tmp_path / "ran"
    tool.write_text(f"#!/bin/sh\ntouch '{trace}'\necho tool 1.2\n")
    tool.chmod(0o700)
    profile = MINE | {"command": str(tool), "inherit_env": ["NO_SUCH_KEY"]}
    async with open_rig(store, tmp_path) as rig:
        rig.change(workspace=Workspace(tmp_path))

        async def check(profile):
            return (await rig.http.post(f"{TOOLS}/check", json={"profile": profile})).json()

        await save(rig, MINE)
        found = await check(profile)
        assert str(tool) in found.pop("message")
        assert found == {"success": True, "resolved_command": str(tool), "missing_env": ["NO_SUCH_KEY"]}
        assert not trace.exists()
        await save(rig, profile)
        assert "tool 1.2" in (await check(profile))["message"]
        lost = await check({"name": "x", "command": "no-such-program"})
        assert (lost["success"], lost["resolved_command"]) == (False, None)


async def test_an_account_keeps_its_profile_until_it_lets_go(store, tmp_path, file):
    config = tmp_path / "claw.json"
    config.write_text('{"lang": "zh"}')
    async with open_rig(store, tmp_path) as rig:
        await save(rig, MINE)
        bound = await rig.http.put(
            WEB_ROUTING, json={"routing_mode": " Direct", "externalCodingProfile": "我的"}
        )
        assert bound.json() == (await rig.http.get(WEB_ROUTING)).json() == routing("direct", "mine")
        assert json.loads(config.read_text()) == {
            "lang": "zh",
            "version": 1,
            "channels": {"web": bound.json()},
        }
        listed = (await rig.http.get("/api/settings/accounts")).json()["accounts"]
        assert {"name": "web", "connected": True, "trouble": None, **bound.json()} in listed
        before = file.read_bytes()
        for profiles in [], [MINE | {"enabled": False}], [MINE | {"name": "other", "command": "cat"}]:
            refused = await save(rig, *profiles)
            assert (refused.status_code, refused.json()["neededBy"]) == (400, "web")
        assert file.read_bytes() == before
        await rig.http.put(WEB_ROUTING, json=routing("ai", ""))
        assert (await save(rig)).json()["profiles"] == []


async def test_a_projects_profile_cannot_be_taken_away(store, tmp_path, monkeypatch):
    shop = Project("shop", Workspace(tmp_path), profile="我的")
    settings = replace(settings_in(tmp_path), projects=(shop,))
    monkeypatch.setattr("tests.web.rig.settings_in", lambda _: settings)
    async with open_rig(store, tmp_path) as rig:
        assert (await save(rig, MINE)).status_code == 200
        refused = await save(rig, MINE | {"enabled": False})
        assert refused.status_code == 400 and "projects.shop.profile" in refused.text


async def test_an_account_whose_profile_was_edited_away_does_not_block_other_changes(store, tmp_path, file):
    async with open_rig(store, tmp_path) as rig:
        await save(rig, MINE)
        await rig.http.put(WEB_ROUTING, json=routing("direct", "mine"))
        file.write_text('{"profiles": []}')
        assert (await save(rig, {"name": "other", "command": "echo"})).status_code == 200


async def test_bad_routing_names_the_field_and_saves_nothing(store, tmp_path):
    async with open_rig(store, tmp_path) as rig:
        for body, status, field in [
            (routing("sideways", ""), 400, "routingMode"),
            (routing("direct", ""), 400, "externalCodingProfile"),
            (routing("direct", "claude"), 400, "externalCodingProfile"),
            (routing("ai", "unknown"), 400, "externalCodingProfile"),
            (routing("ai", ["claude"]), 400, "externalCodingProfile"),
            ({"mode": "direct"}, 422, "mode"),
        ]:
            refused = await rig.http.put(WEB_ROUTING, json=body)
            assert (refused.status_code, refused.json()["field"]) == (status, field)
        assert (await rig.http.put("/api/settings/accounts/nobody/routing", json={})).status_code == 404
        assert not (tmp_path / "claw.json").exists()


async def test_a_config_that_cannot_be_read_is_not_overwritten(store, tmp_path):
    (config := tmp_path / "claw.json").write_text("{half an edit")
    async with open_rig(store, tmp_path) as rig:
        refused = await rig.http.put(WEB_ROUTING, json=routing("ai", ""))
        assert refused.status_code == 500 and "not valid JSON" in refused.json()["detail"]
        assert config.read_text() == "{half an edit"


async def test_a_chat_chooses_for_itself_alone(store, tmp_path):
    async with open_rig(store, tmp_path) as rig:
        await save(rig, MINE)
        one, other = [f"/api/chats/{await rig.new_chat()}/routing" for _ in range(2)]
        assert (await rig.http.put(one, json=routing("direct", "MINE"))).json() == routing("direct", "mine")
        assert (await rig.http.put(one, json=routing("direct", "unknown"))).status_code == 400
        assert (await rig.http.get(one)).json() == routing("direct", "mine")
        assert (await rig.http.get(other)).json() == routing(None, None)
        agents = (await rig.http.get("/api/agents")).json()
        assert agents == {"main": "builtin", "profiles": ["mine"], "account": routing("ai", "")}
        assert (await rig.http.put(one, json=routing(None, None))).json() == routing(None, None)


async def test_choosing_another_agent_cancels_revise(store, tmp_path):
    async with open_rig(store, tmp_path) as rig:
        await save(rig, MINE)
        chat = await rig.new_chat()
        store.chats.set_overrides(key_of(chat), None, None)
        store.plans.save(key_of(chat), SavedPlan("", "builtin", "thread", "code", revisers=("alice",)))
        for chosen, revisers in ((routing(None, None), ("alice",)), (routing("direct", "mine"), ())):
            await rig.http.put(f"/api/chats/{chat}/routing", json=chosen)
            assert store.plans.of(key_of(chat)).revisers == revisers


async def test_no_route_turns_approvals_on(store, tmp_path, file):
    on = {"approvals": "ask"}
    async with open_rig(store, tmp_path) as rig:
        for route in WEB_ROUTING, f"/api/chats/{await rig.new_chat()}/routing":
            assert (await rig.http.put(route, json=routing("ai", "") | on)).status_code == 422
        assert (await rig.http.put(TOOLS, json={"profiles": [MINE | on], **on})).status_code == 200
        assert "approvals" not in file.read_text()
        assert not (tmp_path / "claw.json").exists()


async def test_the_picker_learns_the_profile_of_a_chats_project(store, tmp_path, monkeypatch):
    shop = Project("shop", Workspace(tmp_path), profile="claude")
    settings = replace(settings_in(tmp_path), projects=(shop,))
    monkeypatch.setattr("tests.web.rig.settings_in", lambda _: settings)
    async with open_rig(store, tmp_path) as rig:
        moved, other = await rig.new_chat(), await rig.new_chat()
        store.chats.move(key_of(moved), shop.place)
        default = [
            (await rig.http.get(f"/api/chats/{chat}/agents")).json()["account"] for chat in (moved, other)
        ]
    assert default == [
        {"routingMode": "direct", "externalCodingProfile": "claude"},
        {"routingMode": "ai", "externalCodingProfile": ""},
    ]


async def test_a_slow_save_blocks_no_other_route_and_no_check_overtakes_it(store, tmp_path):
    async with open_rig(store, tmp_path) as rig, trio.open_nursery() as requests:
        await save(rig, MINE)

        async def take_the_profile_away():
            assert (await save(rig)).json()["neededBy"] == "web"

        async with stalled(os, "fsync", partial(rig.http.put, WEB_ROUTING, json=routing("direct", "mine"))):
            requests.start_soon(take_the_profile_away)
            for _ in range(3):
                assert (await rig.http.get(WEB_ROUTING)).json() == routing("ai", "")


async def test_an_edit_keeps_a_profiles_sandbox_fields(store, tmp_path, file):
    confined = {"sandbox": True, "state_dirs": ["~/.mine"], "hosts": ["models.example"]}
    async with open_rig(store, tmp_path) as rig:
        await save(rig, MINE | confined)
        (shown,) = (await rig.http.get(TOOLS)).json()["profiles"]
        await save(rig, shown | {"description": "edited"})
    assert json.loads(file.read_text())["profiles"] == [
        DEFAULTS | MINE | confined | {"description": "edited"}
    ]

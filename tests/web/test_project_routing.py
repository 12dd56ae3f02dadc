from msgspec.structs import replace

from claw.config.settings import Project
from claw.core.turns import Workspace
from claw.web.transcript import key_of
from tests.web import rig as rigs


async def test_the_picker_learns_the_profile_of_a_chats_project(store, tmp_path, monkeypatch):
    shop = Project("shop", Workspace(tmp_path), profile="claude")
    settings = replace(rigs.settings_in(tmp_path), projects=(shop,))
    monkeypatch.setattr(rigs, "settings_in", lambda _: settings)
    async with rigs.open_rig(store, tmp_path) as rig:
        moved, other = await rig.new_chat(), await rig.new_chat()
        store.chats.move(key_of(moved), shop.place)
        usual = [
            (await rig.http.get(f"/api/chats/{chat}/agents")).json()["account"] for chat in (moved, other)
        ]
    assert usual == [
        {"routingMode": "direct", "externalCodingProfile": "claude"},
        {"routingMode": "ai", "externalCodingProfile": ""},
    ]

import os

import trio

from claw.config.profiles import ProfileFile
from claw.workspace import actor
from claw.workspace.actor import Workspaces
from tests.workspace.rig import CHAT, settings_for, sh


async def test_unused_stores_and_leftovers_go_at_the_start(shop, home, nursery):
    settings = settings_for(shop)
    sh(home, "mkdir -p claw/claw-checkpoints; cd claw/claw-checkpoints; mkdir -p old young scratch/tmp1")
    os.utime(settings.paths.checkpoints / "old", (0, 0))
    await nursery.start(Workspaces(settings, ProfileFile(settings.profiles_file)).serve)
    while [each.name for each in settings.paths.checkpoints.iterdir()] != ["young"]:  # noqa: ASYNC110
        await trio.sleep(0.005)


async def test_an_actor_retires_only_once_its_turns_have_ended(shop, nursery, monkeypatch):
    monkeypatch.setattr(actor, "RETIRE_AFTER", 0.001)
    settings = settings_for(shop)
    await nursery.start((workspaces := Workspaces(settings, ProfileFile(settings.profiles_file))).serve)
    await workspaces.ask(shop, lambda folder: folder.begin("t", CHAT, lambda: True))
    await trio.sleep(0.02)
    sh(shop, "echo more >>a.txt")
    assert (await workspaces.ask(shop, lambda folder: folder.end("t", has_run=True))).files == 1
    while workspaces._actors:  # noqa: ASYNC110
        await trio.sleep(0.005)
    assert (await workspaces.ask(shop, lambda folder: folder.summary("t"))).added == 1

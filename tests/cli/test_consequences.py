"""What the commands say about tasks that lose their project, and about many repositories."""

import pytest

from claw.config.exposure import exposure_warning
from claw.config.load import load_settings
from claw.config.paths import Paths
from claw.core.keys import ChatKey
from claw.store.hooks import Hook, HookTask
from claw.store.schedules import Schedule, Timing
from claw.store.store import open_store
from claw.triggers.addresses import SCRIPTS_CHAT
from tests.cli.rig import claw, write_config

pytestmark = pytest.mark.usefixtures("in_project")


def test_hooks_and_schedules_that_lose_their_project_are_named(in_project, tmp_path):
    (blog := tmp_path / "blog").mkdir()
    write_config(codexDir="~/shop", projects={"blog": "~/blog"})
    chat = ChatKey("web", "private", "scripts")
    with open_store(Paths.beside().store) as store:
        task = HookTask(prompt="Look", level="read", project=f":{in_project}", project_label="default")
        store.hooks.add(Hook(name="ci", chat=chat, since=1, secret="s", task=task))
        where = {"chat": chat, "project": f"blog:{blog}", "project_label": "blog", "agent": "builtin"}
        store.schedules.save(
            Schedule(id="k3f9a", text="Look", timing=Timing("UTC"), state="active", since=1, **where)
        )
    assert "is gone" not in claw("hook", "list").stdout
    moved = claw("config", "set", "codexDir", "~/blog").stderr
    assert "hook ci in web/scripts" in moved and "schedule k3f9a" not in moved
    assert "Trouble: Its project has moved" in claw("hook", "list").stdout
    assert "hook ci" not in claw("config", "set", "lang", "en").stderr
    assert "hook ci" not in claw("config", "set", "codexDir", "~/shop").stderr
    blog.rmdir()
    assert "schedule k3f9a" in claw("project", "remove", "blog").stderr


def test_a_hook_follows_a_repository_that_gets_a_name_but_not_one_that_loses_it(tmp_path):
    (one := tmp_path / "code/one").joinpath(".git").mkdir(parents=True)
    write_config(codexDir="~/shop", projectRoots=["~/code"])
    with open_store(Paths.beside().store) as store:
        for name, project in ("early", f"*:{one}"), ("late", f"one:{one}"):
            task = HookTask(prompt="Look", level="read", project=project, project_label="one")
            store.hooks.add(Hook(name=name, chat=SCRIPTS_CHAT, since=1, secret="s", task=task))
    added = claw("project", "add", one)
    assert added.exit_code == 0 and "cannot run" not in added.stderr
    assert "Trouble" not in claw("hook", "list").stdout
    removed = claw("project", "remove", "one").stderr
    assert "hook late" in removed and "hook early" not in removed


def test_the_repositories_under_a_root_share_one_warning_and_are_listed_once(tmp_path):
    for name in "one", "two":
        (tmp_path / "code" / name / ".git").mkdir(parents=True)
    write_config(projectRoots=["~/code"], access="full", allowDangerFullAccess=True)
    assert exposure_warning(load_settings(Paths.beside(), {}, ())).count("WARNING") == 1
    assert claw("project", "list").stdout.count("~/code/two") == 1

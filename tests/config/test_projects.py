import pytest

from claw.config.exposure import exposure_warning
from claw.config.load import settings_from, unknown_keys
from claw.config.paths import Paths
from claw.config.settings import Workflow
from claw.core.errors import ConfigError
from claw.core.turns import Workspace
from claw.links.kinds import CHANNEL_KINDS


@pytest.fixture
def load(tmp_path):
    for name in ("home", "shop", "extra"):
        (tmp_path / name).mkdir()

    def load(config=tmp_path / "own/claw.json", **document):
        return settings_from(
            Paths(config), {"codexDir": str(tmp_path / "home"), **document}, {}, CHANNEL_KINDS
        )

    return load


@pytest.fixture
def shop(tmp_path):
    return str(tmp_path / "shop")


def test_a_project_inherits_the_sandbox_and_no_extra_folder(load, shop, tmp_path):
    extra = tmp_path / "extra"
    own = {"Folder ": shop, "SANDBOX": "Workspace_Write", "additional_dirs": [str(extra)], "model": "m"}
    plain, full = load(
        sandbox="read-only", network=True, additionalDirs=[str(extra)], Projects={" 商店": shop, "Ｂ2": own}
    ).projects
    assert (plain.name, plain.workspace) == ("商店", Workspace(tmp_path / "shop", "read-only", True))
    assert (full.name, full.model) == ("B2", "m")
    assert full.workspace == Workspace(tmp_path / "shop", "workspace-write", True, (extra,))


@pytest.mark.parametrize(
    ("document", "words"),
    [
        ({"projects": ["/"]}, "projects .* must be an object"),
        ({"projects": {"a/b": "/"}}, "must be named with"),
        ({"projects": {"my shop": "/"}}, "must be named with"),
        ({"projects": {"Default": "/"}}, "name of the default folder"),
        ({"projects": {"a": "/", "A": "/"}}, "has the name of a"),
        ({"projects": {"a": 3}}, "must be a folder in quotes"),
        ({"projects": {"a": {}}}, "projects.a.folder .* is missing"),
        ({"projects": {"a": "shop"}}, "is relative"),
        ({"projects": {"a": "/no/such/folder"}}, "folder that exists"),
        ({"projects": {"a": {"folder": "/", "sandbx": "read-only"}}}, "a.sandbx .* is not a key"),
        ({"projects": {"a": {"folder": "/", "sandbox": "danger-full-access"}}}, "allowDangerFullAccess"),
        ({"projects": {f"p{n}": "/" for n in range(201)}}, "more than the 200"),
        ({"allowProjects": []}, "is empty"),
        ({"channels": {"web": {"allowProjects": ["b"]}}}, "channels.web.allowProjects .* names b"),
        ({"channels": {"web": {"projects": ["b"]}}}, "use allowProjects"),
    ],
)
def test_a_mistake_is_named(load, document, words):
    with pytest.raises(ConfigError, match=words):
        load(**document)


def test_each_account_has_its_own_limit(load, shop):
    bots = {"work": {"token": "1:a", "allow_projects": "商店，DEFAULT"}, "own": {"token": "2:a"}}
    document = {
        "projects": {"Shop": shop, "商店": shop},
        "allowProjects": "shop",
        "channels": {"web": {"allowProjects": ["商店", "shop"]}, "telegram": bots},
    }
    settings = load(**document)
    assert not unknown_keys(document, CHANNEL_KINDS)
    assert [
        [project.label for project in settings.projects_of(account)]
        for account in ("clawmessenger", "web", "telegram:work", "telegram:own")
    ] == [["Shop"], ["商店", "Shop"], ["default", "商店"], ["default", "Shop", "商店"]]


def test_the_warning_covers_every_project(load, shop, tmp_path):
    projects = {"shop": {"folder": shop, "sandbox": "workspace-write"}}
    settings = load(tmp_path / "shop/claw.json", sandbox="read-only", projects=projects)
    assert "its working folder in the project shop" in exposure_warning(settings)
    projects["shop"]["sandbox"] = "danger-full-access"
    settings = load(sandbox="read-only", projects=projects, allowDangerFullAccess=True)
    assert "danger-full-access in the project shop" in exposure_warning(settings)


def test_a_project_inherits_undo_and_no_command(load, shop):
    own = {"folder": shop, "Check": " make test ", "copy": "./.env，conf/*.local", "undo": True}
    default, plain, full = load(undo="off", check="pytest", projects={"a": shop, "b": own}).all_projects
    assert (default.workflow, plain.workflow) == (Workflow(undo=False, check="pytest"), Workflow(undo=False))
    assert full.workflow == Workflow(check="make test", copy=(".env", "conf/*.local"))


@pytest.mark.parametrize(
    "document",
    [{"check": ["pytest"]}, *({"copy": [path]} for path in ("~/.ssh", "a/../../b", "/etc", ".git/x"))],
)
def test_a_wrong_command_or_a_path_outside_is_refused(load, document):
    with pytest.raises(ConfigError, match=r"must be one line of shell|must list paths inside the project"):
        load(**document)

"""The repositories that `projectRoots` offers."""

import pytest

from claw.config import project_roots
from claw.config.load import settings_from
from claw.config.paths import Paths
from claw.core.errors import ConfigError


@pytest.fixture
def load(tmp_path):
    def settings(*repositories, roots=("code",), **keys):
        for name in repositories:
            (tmp_path / name / ".git").mkdir(parents=True, exist_ok=True)
        document = {"projectRoots": [str(tmp_path / root) for root in roots], **keys}
        return settings_from(Paths(tmp_path / "claw.json"), document, {}, ())

    return settings


def names(settings):
    return [project.name for project in settings.found_projects]


def test_it_finds_repositories_three_folders_deep_but_none_inside_another(load):
    deep = ["code/a/b/deep", "code/a/b/c/too-deep", "code/shop/vendor", "code/.hidden", "code/node_modules/x"]
    assert names(load("code/shop", "code/我的 项目", "elsewhere", *deep)) == ["a/b/deep", "shop", "我的 项目"]


def test_a_link_leads_nowhere_outside_but_the_root_may_be_one(load, tmp_path):
    load("code/shop", "secret")
    (tmp_path / "code/escape").symlink_to(tmp_path / "secret")
    (tmp_path / "linked").symlink_to(tmp_path / "code")
    [found] = load(roots=["linked"]).found_projects
    assert found.workspace.folder == tmp_path.resolve() / "code/shop"


def test_names_never_clash_and_a_chats_place_does_not_depend_on_them(load, tmp_path):
    [alone] = load("code/api").found_projects
    projects = {"Shop": str(tmp_path / "work/named")}
    settings = load(
        "work/api", "work/named", "code/shop", "code/default", roots=["code", "work"], projects=projects
    )
    assert names(settings) == ["code/api", "code/default", "code/shop", "work/api"]
    assert settings.found_projects[0].place == alone.place


def test_it_has_the_default_projects_rights_but_not_its_folders_or_commands(load, tmp_path):
    keys = {"access": "read", "maxAccess": "edit", "check": "make", "additionalDirs": [str(tmp_path)]}
    [found] = load("code/shop", **keys).found_projects
    assert (found.workspace.level, found.ceiling) == ("read", "edit")
    assert (found.workspace.extra_folders, found.workflow.check) == ((), "")


def test_allow_projects_may_name_a_repository_and_shuts_out_the_rest(load):
    settings = load("code/Shop", "code/secret", allowProjects=["default", "shop"])
    assert [project.label for project in settings.projects_of("clawmessenger")] == ["default", "Shop"]
    assert load(allowProjects=["gone"]).projects_of("clawmessenger") == []
    with pytest.raises(ConfigError, match="names shop"):
        load(allowProjects=["shop"], roots=[])


def test_the_search_is_bounded(load, monkeypatch):
    monkeypatch.setattr(project_roots, "MAX_FOLDERS", 2)
    assert names(load("code/a", "code/b", "code/c")) == ["a", "b"]

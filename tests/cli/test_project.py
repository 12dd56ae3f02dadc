"""`claw project add`, `list` and `remove`."""

import pytest

from claw.config.paths import Paths
from tests.cli.rig import claw, saved, write_config

pytestmark = pytest.mark.usefixtures("in_project")


def test_the_current_folder_is_added_changed_listed_and_removed(in_project):
    (in_project / "go.mod").touch()
    added = claw("project", "add")
    assert "claw config set projects.shop.check 'go test ./...'" in added.output
    assert saved()["projects"] == {"shop": {"folder": "~/shop"}}
    assert "is the project shop already" in claw("project", "add", "~/shop").output
    claw("project", "add", "--check", "make", "--max-access", "Develop")
    row = claw("project", "list").output.splitlines()[2]
    assert row.split() == ["shop", "~/shop", "edit,", "up", "to", "develop", "make"]
    assert claw("project", "remove", ".").exit_code == 0
    assert saved()["projects"] == {} and in_project.is_dir()


def test_a_name_is_given_or_made_from_the_folder(tmp_path):
    for folder in ("a/shop", "my 项目 (old)", "default"):
        (tmp_path / folder).mkdir(parents=True)
    for words in (["."], ["../a/shop"], ["../my 项目 (old)"], ["../default"], ["v1.2", "."]):
        assert claw("project", "add", *words).exit_code == 0
    assert list(saved()["projects"]) == ["shop", "shop-2", "my-项目-old", "default-2", "v1.2"]


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["add", "missing"], "a folder that exists"),
        (["add", "SHOP", "~"], "another folder's name"),
        (["add", "--name", "a b"], "must be named with"),
        (["add", "--name", "default"], "codexDir"),
        (["add", "--access", "full"], "allowDangerFullAccess"),
        (["add", "--agent", "nobody"], "no profile"),
        (["remove", "shpo"], "Did you mean shop?"),
        (["remove", "default"], "codexDir"),
        (["remove", "shop"], "could use every project"),
    ],
)
def test_a_refusal_says_why_and_changes_nothing(words, said):
    before = write_config(projects={"shop": "~/shop"}, channels={"web": {"allowProjects": "Shop"}})
    done = claw("project", *words)
    assert done.exit_code == 2 and said in done.stderr
    assert Paths.beside().config.read_bytes() == before


def test_the_home_folder_is_added_only_by_name_and_with_a_warning(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert claw("project", "add").exit_code == 2
    assert "WARNING" in claw("project", "add", "home", "~").stderr


def test_a_project_whose_folder_is_gone_is_removed_from_the_limits_too():
    write_config(projects={"old": "~/gone", "shop": "~/shop"}, allowProjects=["old", "shop"])
    assert claw("project", "remove", "OLD").exit_code == 0
    assert saved() == {"projects": {"shop": "~/shop"}, "allowProjects": ["shop"], "version": 1}


def test_the_list_has_the_repositories_under_the_roots(tmp_path):
    (tmp_path / "code/blog/.git").mkdir(parents=True)
    claw("config", "set", "projectRoots", "~/code")
    assert claw("project", "list").output.endswith(
        "(~/code), which the owner can pick: 1\nblog  ~/code/blog\n"
    )

import pytest

from claw.cli import doctor


@pytest.mark.parametrize("content", [b"", b"\xef\xbb\xbf\r\n", b"{}"])
async def test_an_empty_config_file_is_a_warning(check, paths, content):
    assert (await check("settings")).startswith("ok Read")
    paths.config.write_bytes(content)
    (finding,) = (await doctor.examine(paths, {}))["settings"]
    assert finding.mark != "ok" and f"{paths.config} is empty" in finding.text


async def test_risky_settings_are_warned_about(check, paths):
    assert "claw's own files" in await check("workspace", codexDir=str(paths.config.parent))
    listed = await check("keys", codexSandbox="secret")
    assert "'codexSandbox'" in listed and "means sandbox" in listed and "secret" not in listed


async def test_projects_are_listed_and_a_limit_that_leaks_is_found(check, tmp_path):
    (shop := tmp_path / "shop").mkdir()
    found = await check(
        "workspace", projects={"shop": str(shop), "all": str(tmp_path)}, allowProjects=["all"]
    )
    assert f"Project shop: {shop}" in found
    assert "may not use the project shop, but reaches its files through all" in found


async def test_each_projects_level_is_shown(check, tmp_path):
    shop = {"folder": str(tmp_path), "access": "read", "maxAccess": "develop"}
    found = await check("workspace", projects={"shop": shop})
    assert "with the sandbox workspace-write (like the access level edit)." in found
    assert f"{tmp_path}, at the access level read, which /access can raise to develop." in found


async def test_the_repositories_under_a_root_take_one_line(check, tmp_path):
    for number in range(30):
        (tmp_path / f"code/repo{number}/.git").mkdir(parents=True)
    roots = str(tmp_path / "code")
    found = await check("workspace", codexDir=roots, projectRoots=[roots], allowProjects=["default"])
    assert f"({roots}): 30" in found and "projects 30 under projectRoots" in found and "repo1" not in found


async def test_an_allowed_name_that_fits_no_repository_is_reported(check, tmp_path):
    (tmp_path / "code/shop/.git").mkdir(parents=True)
    found = await check("workspace", projectRoots=[str(tmp_path / "code")], allowProjects=["shop", "shpo"])
    assert "allowProjects names shpo, which" in found

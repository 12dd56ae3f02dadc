from tests.fakes.rongcloud import open_mock


async def test_access_for_everyone_is_warned_about(check):
    assert (await check("access", allowFrom=["ann"])).startswith("ok")
    assert (await check("access", allowFrom="ann，＊")).startswith("warn allowFrom is *")


async def test_the_token_is_tried_by_navigation_alone(check):
    async with open_mock() as mock:
        node = {"serverUrl": mock.server_url, "token": mock.add_user("node7"), "accountId": "node7"}
        assert await check("token", **node) == "ok RongCloud accepts the token."
        assert "another node" in await check("token", **node | {"accountId": "node8"})
        assert "cannot be refreshed" in await check("token", **node | {"accountId": None})
        assert "not the server's" in await check("server", **node, appKey="other")
        for status, cure in {401: "claw setup", 416: "operator", 500: "network"}.items():
            mock.refuse("node7", navi=status)
            found = await check("token", **node)
            assert found.startswith("FAIL") and cure in found and "node7" not in found
        mock.fail_route("config")
        assert (await check("server", **node)).startswith("FAIL")
    assert {request["path"].partition("?")[0] for request in mock.requests} == {
        "/im/api/config/rongcloud",
        "/v2/navi.json",
    }

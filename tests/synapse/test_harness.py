"""The harness does what the tests of the link rely on."""

import httpx
import pytest
import trio

from tests.synapse import open_matrix

pytestmark = pytest.mark.synapse


def client_of(person, url):
    headers = {"authorization": f"Bearer {person.token}"}
    return httpx.AsyncClient(
        base_url=f"{url}/_matrix/client/v3", headers=headers, trust_env=False, timeout=40
    )


async def test_people_see_edits_reactions_deletions_and_files():
    async with open_matrix() as matrix:
        alice, bob = await matrix.register("alice"), await matrix.register("bob")
        room = await alice.create_room(bob, direct=True)
        assert await bob.invitations() == {room: alice.id}
        await bob.join(room)
        assert (await bob.invitations(), await bob.members(room)) == ({}, {alice.id, bob.id})
        said, regretted = await alice.say(room, "one"), await alice.say(room, "oops")
        undone = await bob.react(room, said, "👎")
        assert [each.text for each in await bob.read(room)] == ["one", "oops"]
        await alice.edit(room, said, "two")
        await alice.delete(room, regretted)
        await bob.delete(room, undone)
        await bob.react(room, said, "👍")
        await alice.send_file(room, "报告.txt", b"\0\xff")
        text, file = await bob.read(room, alice)
        assert (text.text, text.keys(bob), await bob.download(file)) == (
            "two",
            ["👍"],
            ("报告.txt", b"\0\xff"),
        )


@pytest.mark.parametrize("limited", [False, True])
async def test_only_a_limited_account_is_throttled(limited):
    async with open_matrix() as matrix:
        bot = await matrix.register("bot", limited=limited)
        room, content = await bot.create_room(), {"msgtype": "m.text", "body": "hi"}
        async with client_of(bot, matrix.url) as http:
            sent = [await http.put(f"/rooms/{room}/send/m.room.message/{n}", json=content) for n in range(20)]
    assert {each.status_code for each in sent} == ({200, 429} if limited else {200})


async def test_the_proxy_polls_on_the_mock_clock_and_can_repeat_an_event(idle_clock):
    async with open_matrix() as matrix:
        bot, proxy, since = await matrix.register("bot"), matrix.proxy, {}
        room = await bot.create_room()

        async def sync():
            answer = await http.get("/sync", params={"timeout": 30_000, "set_presence": "offline", **since})
            since["since"] = answer.json()["next_batch"]
            return answer.text

        async with client_of(bot, proxy.url) as http:
            await sync()
            said = await bot.say(room, "hello")
            assert said in await sync() and not proxy.acknowledged(said)
            assert trio.current_time() < 30
            assert said not in await sync() and proxy.acknowledged(said)
            assert trio.current_time() >= 30
            proxy.redeliver(said)
            assert said in await sync()

"""The warning that Telegram's privacy mode defeats `/listen on`."""

from claw.core.keys import ChatKey
from claw.store.store import open_store
from tests.fakes.telegram import FORUM, GROUP, open_telegram


async def test_privacy_mode_is_warned_about_only_where_it_defeats_listening(check, paths):
    async with open_telegram(privacy_mode=True, admin_of={GROUP}, blocked={-7}) as fake:

        async def findings():
            channels = {"telegram": {"work": {"token": fake.token, "apiUrl": fake.url}}}
            return (await check("channels", channels=channels)).splitlines()[1:]

        assert await findings() == []
        assert not paths.store.exists()
        with open_store(paths.store) as store:
            for account, peer, topic, listens in (
                ("telegram:work", FORUM, "7", True),
                ("telegram:work", FORUM, "8", True),
                ("telegram:work", GROUP, "", True),
                ("telegram:work", -7, "", True),
                ("telegram:work", -8, "", False),
                ("telegram:other", -9, "", True),
            ):
                store.chats.set_listens(ChatKey(account, "group", str(peer), topic), listens)
            [while_running] = await findings()
        assert await findings() == [while_running]
        assert while_running.startswith('warn telegram:work: /listen is on in "Team"')
        assert "/setprivacy" in while_running and "admin" in while_running
        fake.privacy_mode = False
        assert await findings() == []
    assert not fake.violations

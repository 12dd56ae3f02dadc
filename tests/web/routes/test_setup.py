"""Projects, chat accounts and pairing through the routes, with the real reloader and fake services."""

import json
import re
from contextlib import asynccontextmanager, closing

import httpx
import pytest
import trio
from msgspec.structs import asdict

from claw.app import App, reloading
from claw.app.web import WebChatStarter
from claw.config.changes import stamp_of
from claw.config.load import load_settings
from claw.config.paths import Paths
from claw.core.link import Abilities
from claw.links import kinds
from claw.links.description import ChannelKind
from claw.links.kinds import CHANNEL_KINDS
from claw.store.hooks import Hook, HookTask
from claw.texts import Phrase
from claw.triggers.addresses import SCRIPTS_CHAT
from claw.web.setup import accounts, bots, node, request, texts
from tests.agents.binaries import dead_address
from tests.config.test_channels import PIGEON
from tests.fakes.feishu import open_feishu
from tests.fakes.paired import PairedService
from tests.fakes.rongcloud import open_mock
from tests.fakes.telegram import ALICE, BOB, open_telegram
from tests.fakes.world import FakeAgent, FakeAgents, FakeLink
from tests.outside_tmp import folder_outside_tmp
from tests.phrases import says
from tests.web.rig import TOKEN, eventually

BOT = "/accounts/telegram:main"
CHINESE = {"claw-language": "zh"}


class Page:
    """Calls the routes as the page does, and keeps every answer."""

    def __init__(self, http, app, reloader, file):
        self.http, self.app, self.reloader, self.file = http, app, reloader, file
        self.answers, self.asked = [], ""

    @property
    def saved(self):
        return json.loads(self.file.read_text()) if self.file.exists() else {}

    @property
    def settings(self):
        return self.app.services.settings

    def write(self, **keys):
        self.file.write_text(json.dumps(self.saved | keys))

    async def call(self, method, path="", body=None, **options):
        response = await self.http.request(method, f"/api/setup{path}", json=body, **options)
        self.answers.append(response.text)
        return response.status_code, response.json()

    async def get(self, path="", **options):
        return (await self.call("GET", path, **options))[1]

    async def do(self, method, path, body=None):
        """Confirms what claw asks, which is then in `asked`, and expects success."""
        before, self.asked = self.saved, ""
        status, answer = await self.call(method, path, body)
        if "confirm" in answer:
            assert self.saved == before
            self.asked = answer["detail"]
            status, answer = await self.call(method, path, body, params={"confirmed": answer["confirm"]})
        assert status < 300, answer
        return answer

    async def refused(self, method, path, body=None):
        """The field and the English reason. The Chinese one is Chinese, and nothing is saved."""
        before = self.file.exists() and self.file.read_bytes()
        status, english = await self.call(method, path, body)
        _, chinese = await self.call(method, path, body, headers=CHINESE)
        assert 400 <= status < 500 and "confirm" not in english, english
        assert re.search("[一-鿿]", chinese["detail"]) and chinese.get("field") == english.get("field"), (
            chinese
        )
        assert before == (self.file.exists() and self.file.read_bytes())
        return english.get("field"), english["detail"]

    async def add_project(self, folder, **fields):
        return await self.do("POST", "/projects", {"fields": {"folder": folder, **fields}})

    async def add_bot(self, telegram):
        return await self.do("POST", "/accounts", bot_form(telegram))

    async def state_of(self, account):
        return next(each["state"] for each in (await self.get())["accounts"] if each["name"] == account)


def bot_form(telegram, **changes):
    return {"kind": "telegram", "credentials": {"token": telegram.token}, "server": telegram.url} | changes


@pytest.fixture
def home(monkeypatch):
    with folder_outside_tmp() as folder:
        for name in ("start", "shop", "blog", "config"):
            (folder / name).mkdir()
        monkeypatch.setenv("HOME", str(folder))
        monkeypatch.setenv("HTTPS_PROXY", dead_address())  # no default server can be reached
        monkeypatch.chdir(folder / "start")
        monkeypatch.setattr(reloading, "SETTLE", 0.01)
        yield folder


@pytest.fixture
def running(home, store):
    @asynccontextmanager
    async def running(variables=(), **keys):
        file, done = home / "config/claw.json", trio.Event()
        environ = {"CLAW_WEB_PORT": "0", "CLAW_WEB_TOKEN": TOKEN, "CLAW_SERVER_URL": dead_address()}
        environ |= dict(variables)
        if keys:
            file.write_text(json.dumps(keys))
        settings = load_settings(Paths(file), environ, CHANNEL_KINDS)
        app = App(settings, store, FakeAgents(FakeAgent()), reloading.configured_accounts(settings))
        reloader = reloading.Reloader(app, environ)

        async def look():
            while True:
                reloader.look()
                await trio.sleep(0.02)

        with closing(WebChatStarter(app, {}, reloader)) as web:
            async with trio.open_nursery() as serving, trio.open_nursery() as background:
                serving.start_soon(app.serve, done.wait)
                background.start_soon(reloader.serve)
                background.start_soon(look)
                await eventually(lambda: reloader.state["stamp"])
                headers, url = {"authorization": f"Bearer {TOKEN}"}, f"http://127.0.0.1:{web.start()}"
                async with httpx.AsyncClient(base_url=url, headers=headers, verify=False, timeout=30) as http:
                    yield Page(http, app, reloader, file)
                background.cancel_scope.cancel()
                done.set()

    return running


async def test_with_no_file_projects_are_added_changed_and_removed(running, home, store):
    (home / "shop/Cargo.toml").touch()
    async with running() as page:
        (default,) = (await page.get())["projects"]
        assert default["inForce"] == {"folder": "~/start", "access": "edit", "maxAccess": "edit"}
        assert (await page.do("POST", "/folder", {"folder": "～/S"}))["folders"] == ["～/shop/", "～/start/"]
        assert (await page.do("POST", "/folder", {"folder": "~/shop/"}))["check"] == "cargo test"

        assert await page.add_project("　～/shop/ ", access="ＲＥＡＤ", model="") == {"name": "shop"}
        assert says(page.asked, texts.OPENS_FOLDER, folder="~/shop", may="read files")
        assert page.saved["projects"] == {"shop": {"folder": "~/shop", "access": "read"}}
        await page.do("PATCH", "/projects/default", {"fields": {"folder": "~/blog", "check": "make"}})
        assert (page.settings.workspace.folder, page.settings.workflow.check) == (home / "blog", "make")

        parrot = {"name": "parrot", "command": "cat", "aliases": ["p"], "enabled": True}
        page.settings.profiles_file.write_text(json.dumps({"profiles": [parrot]}))
        await page.do("PATCH", "/projects/shop", {"fields": {"profile": "P"}})
        assert page.settings.projects[0].profile == "parrot"

        task = HookTask(prompt="Look", level="read", project=f"shop:{home / 'shop'}", project_label="shop")
        store.hooks.add(Hook(name="ci", chat=SCRIPTS_CHAT, since=1, secret="s", task=task))
        page.write(channels={"web": {"allowProjects": ["shop"]}})
        assert says((await page.refused("DELETE", "/projects/shop"))[1], texts.ONLY_ALLOWED_PROJECT)
        page.write(channels={"web": {"allowProjects": ["shop", "default"]}})
        await page.do("DELETE", "/projects/SHOP")
        assert says(page.asked, texts.REMOVES_PROJECT) and says(page.asked, texts.STRANDS["hook"], names="ci")
        assert (page.settings.projects, page.settings.project_limits) == ((), {"web": ("default",)})


async def test_a_refusal_points_at_its_field_in_the_pages_language(running):
    async with running({"CLAW_CODEX_MODEL": "m1"}, projects={"shop": "~/shop"}) as page:
        for field, name, fields in [
            ("folder", "", {"folder": " "}),
            ("folder", "", {"folder": "blog"}),
            ("folder", "", {"folder": "~/gone"}),
            ("folder", "", {"folder": "~/shop"}),
            ("name", "my blog", {}),
            ("name", "ＳＨＯＰ", {}),
            ("name", "默认", {}),
            ("access", "", {"access": "all"}),
            ("maxAccess", "", {"access": "develop", "maxAccess": "read"}),
            ("check", "", {"check": "a\nb"}),
            ("model", "", {"model": "gpt 5"}),
            ("profile", "", {"profile": "nobody"}),
            ("profile", "", {"profile": "claude"}),  # it is disabled
            (None, "", {"acess": "read"}),
        ]:
            body = {"name": name, "fields": {"folder": "~/blog"} | fields}
            assert (await page.refused("POST", "/projects", body))[0] == field, body
        field, why = await page.refused("PATCH", "/projects/default", {"fields": {"model": "m2"}})
        assert field == "model" and says(why, texts.OVERRIDDEN, variable="CLAW_CODEX_MODEL")
        default = (await page.get())["projects"][0]
        assert (default["fields"]["model"], default["overriddenBy"]) == ("m1", {"model": "CLAW_CODEX_MODEL"})
        assert says((await page.refused("DELETE", "/projects/default"))[1], texts.DEFAULT_STAYS)
        assert says((await page.refused("DELETE", "/projects/a/b"))[1], texts.NO_SUCH_PROJECT)
        del page.http.headers["authorization"]
        assert (await page.call("GET"))[0] == 401


async def test_whatever_widens_is_confirmed_first_and_what_narrows_is_not(running, home):
    (home / "code/one/.git").mkdir(parents=True)
    async with running(sandbox="read-only", projects={"shop": "~/shop", "one": "~/code/one"}) as page:
        for project, fields, consequences in [
            ("default", {"access": "edit"}, [texts.WIDENS_START] * 3),
            ("shop", {"access": "read", "check": "make"}, []),
            ("shop", {"maxAccess": "develop"}, [texts.WIDENS_CEILING]),
            ("shop", {"access": ""}, [texts.WIDENS_START]),
            ("default", {"access": ""}, [texts.DROPS_LEVEL] * 3),
            ("default", {"projectRoots": "~/code\n"}, [texts.OPENS_ROOT]),
            ("one", {"maxAccess": "full"}, [texts.WIDENS_CEILING, texts.EXPOSES_CLAW]),
        ]:
            await page.do("PATCH", f"/projects/{project}", {"fields": fields})
            lines = page.asked.splitlines()
            assert len(lines) == len(consequences) and all(map(says, lines, consequences)), (fields, lines)
        assert page.settings.projects[1].ceiling == "full"
        await page.do("DELETE", "/projects/one")
        assert says(page.asked, texts.STAYS_FOUND)
        assert (await page.get())["found"] == [{"name": "one", "folder": "~/code/one"}]

        _, mild = await page.call("POST", "/projects", {"fields": {"folder": "~/blog"}})
        wide = {"fields": {"folder": "~"}}
        _, again = await page.call("POST", "/projects", wide, params={"confirmed": mild["confirm"]})
        assert says(again["detail"], texts.HOLDS_HOME) and len(page.settings.projects) == 1


async def test_edits_at_the_same_time_keep_one_another(running):
    async with running(other="kept", projects={"shop": {"folder": "~/shop", "check": "old"}}) as page:

        async def change(field, value):
            assert (await page.call("PATCH", "/projects/shop", {"fields": {field: value}}))[0] == 200

        async with trio.open_nursery() as tabs:
            for field in ("check", "setup", "model"):
                tabs.start_soon(change, field, f"new-{field}")
        assert page.saved["other"] == "kept" and len(page.saved["projects"]["shop"]) == 4

        stale = {"fields": {"check": "mine"}, "seen": {"check": "old"}}
        field, why = await page.refused("PATCH", "/projects/shop", stale)
        assert field == "check" and says(why, texts.CHANGED_ELSEWHERE, value="new-check")
        await page.do("PATCH", "/projects/shop", stale | {"seen": {"check": "new-check"}})
        assert page.settings.projects[0].workflow.check == "mine"


async def test_an_edit_applies_where_an_agent_may_write_but_vouches_for_no_other(running):
    async with running(codexDir="~/config", allowDangerFullAccess=True) as page:
        await page.add_project("~/shop", access="develop")
        wide = page.file.read_text()
        await page.do("PATCH", "/projects/shop", {"fields": {"access": "read"}})
        narrow = page.file.read_text()
        for by_agent in (wide, narrow.replace('"read"', '"full"')):
            page.file.write_text(by_agent)
            assert says(
                (await page.refused("PATCH", "/projects/shop", {"fields": {"check": "x"}}))[1],
                texts.FILE_WAITS,
            )
            await eventually(lambda: page.reloader.is_waiting)
            assert says((await page.get())["trouble"]["text"], texts.FILE_WAITS)
            assert page.settings.projects[0].workspace.level == "read"
            page.file.write_text(narrow)
            await eventually(lambda: not page.reloader.is_waiting)


async def test_a_change_that_has_no_effect_yet_is_not_brought_to_life_by_an_edit(running, home):
    narrowing = ("PATCH", "/projects/default", {"fields": {"access": "read"}})
    (link := home / "config/link").symlink_to(home / "shop")
    async with running(codexDir="~/config", access="develop", projects={"shop": "~/shop"}) as page:
        pinned = {"folder": "~/shop", "access": "develop"}
        for by_agent in pinned, str(link):
            page.write(projects={"shop": by_agent})
            await eventually(lambda: page.reloader.state["stamp"] == stamp_of(page.file))
            assert says((await page.refused(*narrowing))[1], texts.FILE_WAITS)

        page.reloader.request()
        await eventually(lambda: page.reloader.state["reloads"])
        link.unlink()
        link.symlink_to(home)
        assert says((await page.refused(*narrowing))[1], texts.FILE_WAITS)
        link.unlink()
        link.symlink_to(home / "shop")

        # What claw saves by itself needs nobody's word.
        profiles, mine = "/api/settings/profiles", {"name": "mine", "command": "cat", "enabled": True}
        await page.http.post(profiles, json={"after": mine})
        await page.do("PATCH", "/projects/shop", {"fields": {"profile": "mine"}})
        await page.http.put("/api/settings/accounts/web/routing", json={"externalCodingProfile": "mine"})
        await page.http.post(profiles, json={"name": "mine", "after": {"name": "ours"}})
        await page.do(*narrowing)
        shop = page.settings.projects[0]
        assert (shop.profile, shop.workspace.level, shop.own_folder) == ("ours", "read", home / "shop")

        page.file.unlink()  # a file with nothing but a version would lift every limit
        await page.http.post(profiles, json={"name": "ours", "after": {"name": "third"}})
        assert not page.file.exists()


async def test_a_broken_file_is_said_never_overwritten_and_can_be_mended(running, home):
    async with running(access="read", projects={"shop": "~/shop"}) as page:
        good, change = page.file.read_text(), {"fields": {"check": "make"}}
        for broken in ('{"token": "hush",}', ""):
            page.file.write_text(broken)
            await page.refused("PATCH", "/projects/default", change)
            await eventually(lambda: page.reloader.file_problems)
            await page.http.put("/api/settings/accounts/web/routing", json={"routingMode": "ai"})
            assert page.file.read_text() == broken
            shown = await page.get()
            assert says(shown["trouble"]["text"], texts.FILE_BROKEN) and len(shown["projects"]) == 2
        page.file.write_text(good)
        (home / "shop").rmdir()
        assert "找不到" in (await page.get(headers=CHINESE))["trouble"]["more"]
        await page.do("PATCH", "/projects/shop", {"fields": {"folder": "~/blog"}})
        assert (await page.get())["trouble"] is None and page.settings.projects[0].own_folder == home / "blog"
        assert "hush" not in "".join(page.answers)


async def test_a_bot_is_added_renewed_disabled_and_removed_and_its_secret_never_shown(running, store):
    async with open_telegram() as telegram, open_telegram(token="8:other") as other, running() as page:
        secret = telegram.token.partition(":")[2]
        for field, changes in [
            ("token", {"credentials": {}}),
            ("token", {"credentials": {"token": secret}}),
            ("token", {"credentials": {"token": f"{telegram.token}x"}}),
            ("name", {"name": telegram.token}),
            ("server", {"server": f"{telegram.url}/bot{telegram.token}"}),
            ("kind", {"kind": "pigeon"}),
        ]:
            assert (await page.refused("POST", "/accounts", bot_form(telegram, **changes)))[0] == field, (
                changes
            )
        telegram.reachable = False
        assert (await page.refused("POST", "/accounts", bot_form(telegram)))[0] == "server"
        telegram.reachable, telegram.webhook = True, "https://example.com"
        assert "webhook" in (await page.refused("POST", "/accounts", bot_form(telegram)))[1]
        telegram.webhook = ""

        store.access.pair("telegram:main", "666")  # of an earlier bot, removed by hand
        assert await page.add_bot(telegram) == {
            "warnings": [],
            "name": "telegram:main",
            "bot": "@claw_test_bot",
            "isInForce": True,
        }
        await eventually(lambda: telegram.polling)
        assert not store.access.pairings("telegram:main")
        assert load_settings(Paths(page.file), {}, CHANNEL_KINDS).starts_with_web
        assert says((await page.refused("POST", "/accounts", bot_form(telegram)))[1], texts.SAME_BOT)
        assert (await page.refused("POST", "/accounts", bot_form(other, name="MAIN")))[0] == "name"

        store.access.pair("telegram:main", "7")
        await page.do("PATCH", BOT, {"credentials": {"token": " "}})
        assert page.settings.channels[0].token == telegram.token
        assert says((await page.refused("PATCH", BOT, {"server": other.url}))[1], texts.RETYPE_FOR_SERVER)
        swap = {"server": other.url, "credentials": {"token": other.token}}
        assert says((await page.refused("PATCH", BOT, swap))[1], texts.ANOTHER_BOT) and not other.calls
        telegram.token += "2"
        await page.do("PATCH", BOT, {"credentials": {"token": telegram.token}})
        assert page.settings.channels[0].token == telegram.token

        await page.do("PUT", f"{BOT}/enabled", {"enabled": False})
        assert await page.state_of("telegram:main") == "disabled" and "telegram:main" not in page.app.links
        assert not kinds.make_links(load_settings(Paths(page.file), {}, CHANNEL_KINDS))
        await page.do("PUT", f"{BOT}/enabled", {"enabled": True})
        assert page.asked and page.app.services.roster_of("telegram:main").allows("7")

        assert (await page.add_bot(other))["name"] == "telegram:bot2"
        assert await page.do("DELETE", BOT) == {} and says(page.asked, texts.ERASES_ACCOUNT)
        assert not store.access.pairings("telegram:main") and "telegram:main" not in page.app.links
        assert list(page.saved["channels"]["telegram"]) == ["bot2"]
        assert secret not in "".join(page.answers)


async def test_a_bot_that_was_set_up_in_the_file_is_told_about_truly(running, home):
    async with open_telegram() as telegram:
        bot = {"token": f"{telegram.token}x", "apiUrl": telegram.url, "allowFrom": [str(ALICE)]}
        keys = {"channels": {"telegram": {"main": bot}}, "projects": {"shop": "~/shop"}}
        async with running(**keys) as page:
            await eventually(lambda: "BotFather" in page.app.links["telegram:main"].trouble)
            assert "重新填写" in (await page.get(headers=CHINESE))["accounts"][0]["trouble"]

            (home / "shop").rmdir()
            for method, path, body in (
                ("POST", f"{BOT}/revocations", {"user": str(ALICE)}),
                ("PUT", f"{BOT}/enabled", {"enabled": False}),
            ):
                token = (await page.call(method, path, body))[1].get("confirm")
                _, answer = await page.call(method, path, body, params={"confirmed": token})
                assert says(answer["detail"], texts.SAVED_NOT_APPLIED)
            (home / "shop").mkdir()
            page.reloader.request()
            await eventually(lambda: page.settings.channels[0].disabled)
            assert not page.settings.channels[0].allow_from


async def test_a_page_that_only_claw_web_turns_on_is_not_kept_on(running, monkeypatch):
    monkeypatch.setattr("claw.config.settings.DEFAULT_WEB_PORT", 0)
    async with open_telegram() as telegram:
        other = {"token": "1:other", "apiUrl": dead_address()}
        async with running({"CLAW_WEB_PORT": ""}, channels={"telegram": {"other": other}}) as page:
            await page.add_bot(telegram)
            assert "webPort" not in page.saved


async def test_people_pair_are_turned_away_allowed_and_revoked(running):
    async def people():
        listed = await page.get(f"{BOT}/people")
        return [[each["user"] for each in listed[part]] for part in ("allowed", "turnedAway")]

    async def say(text, sender):
        before = len(telegram.sent)
        telegram.say(text, sender=sender)
        await telegram.until(lambda: len(telegram.sent) > before)

    alice, bob = str(ALICE), str(BOB)
    async with open_telegram() as telegram, running(undo=False) as page:
        await page.add_bot(telegram)
        await eventually(lambda: telegram.polling)
        code = await page.do("POST", f"{BOT}/codes")
        assert code["link"] == f"https://t.me/claw_test_bot?start={code['code']}" and code["linkPairs"]
        assert code["qr"][0].startswith("11111110") and len(code["qr"]) == len(code["qr"][0])
        await say(f"/start {code['code']}", ALICE)
        await say("hello", BOB)
        assert await people() == [[alice], [bob]]

        for wrong in ("@bob", "*", "1 2", ""):
            assert (await page.refused("POST", f"{BOT}/people", {"user": wrong}))[0] == "user"
        await page.do("POST", f"{BOT}/people", {"user": f" {bob}　"})
        assert says(page.asked, texts.ALLOWS_USER) and await people() == [[alice, bob], []]
        await page.do("POST", f"{BOT}/revocations", {"user": alice})
        assert says(page.asked, texts.BECOMES_OWNER, user=bob)

        listed = {"allowFrom": [int(bob), "*"], "approvers": [bob]}
        page.write(channels={"telegram": {"main": page.saved["channels"]["telegram"]["main"] | listed}})
        await eventually(lambda: page.settings.approvers)
        await page.do("POST", f"{BOT}/revocations", {"user": bob})
        assert says(page.asked, texts.STILL_OPEN)
        await page.do("POST", f"{BOT}/revocations", {"user": "*"})
        roster = page.app.services.roster_of("telegram:main")
        assert not (roster.allows(bob) or roster.is_approver(bob) or roster.allows(alice))


async def test_a_removed_bot_whose_task_still_runs_keeps_its_name_from_the_next(running):
    async with open_telegram() as telegram, running(undo=False) as page:
        await page.add_bot(telegram)
        await page.do("POST", f"{BOT}/people", {"user": str(ALICE)})
        await eventually(lambda: telegram.polling)
        telegram.say("hang", sender=ALICE)
        await eventually(lambda: page.app.pool.statistics().active)
        assert says((await page.do("DELETE", BOT))["notice"], texts.LAST_TASK_RUNS)
        again = bot_form(telegram, name="main")
        assert says((await page.refused("POST", "/accounts", again))[1], texts.STILL_SERVED)


async def test_feishu_keeps_the_credential_that_is_left_empty(running):
    async with open_feishu() as feishu, running() as page:
        form = {
            "kind": "feishu",
            "server": feishu.url,
            "credentials": {"appId": feishu.app_id, "appSecret": "no"},
        }
        field, why = await page.refused("POST", "/accounts", form)
        assert field == "appSecret" and says(why, texts.BAD_CREDENTIALS)
        form["credentials"]["appSecret"] = feishu.app_secret
        await page.do("POST", "/accounts", form)
        feishu.app_secret += "2"
        await page.do("PATCH", "/accounts/feishu:main", {"credentials": {"appSecret": feishu.app_secret}})
        (channel,) = page.settings.channels
        assert (channel.app_id, channel.app_secret) == (feishu.app_id, feishu.app_secret)
        _, code = await page.call("POST", "/accounts/feishu:main/codes", headers=CHINESE)
        assert "长连接" in code["firstStep"] and code["link"] and not code["linkPairs"]


async def test_a_kind_that_the_page_has_never_heard_of_needs_only_its_description(running, monkeypatch):
    async def verify(bot):
        return f"keeper of {bot.token}"

    link = FakeLink()
    link.download = link.warning = None
    kind = ChannelKind(**asdict(PIGEON), abilities=Abilities(), make_link=lambda _: link, verify=verify)
    for module in (kinds, reloading, accounts, bots, request):
        monkeypatch.setattr(module, "CHANNEL_KINDS", (kind,))
    monkeypatch.setattr(kinds, "KINDS", (kind,))
    async with running() as page:
        described = (await page.get(headers=CHINESE))["kinds"][0]
        assert [each["label"] for each in described["credentials"]] == ["loft id", "token"]
        form = {"kind": "pigeon", "credentials": {"loftId": "#77", "token": "hush"}}
        assert (await page.do("POST", "/accounts", form))["bot"] == "keeper of …"
        await eventually(lambda: link.connections)


async def test_clawmessenger_registers_at_once_on_the_classic_service_and_can_move(running, store):
    async with open_mock() as first, open_mock() as second, running({"CLAW_SERVER_URL": ""}) as page:
        await page.do("POST", "/clawmessenger", {"server": first.server_url})
        await first.until(lambda: page.saved["accountId"] in first.links)
        assert (
            page.saved["accountId"] in (await page.do("POST", "/accounts/clawmessenger/codes"))["firstStep"]
        )
        await page.do("POST", "/accounts/clawmessenger/people", {"user": "alice"})
        move = {"server": second.server_url}
        assert says((await page.refused("POST", "/clawmessenger", move))[1], texts.ONE_NODE)
        await page.do("PUT", "/accounts/clawmessenger/enabled", {"enabled": False})
        await first.until(lambda: not first.links)

        token = page.saved["token"]
        await page.do("DELETE", "/accounts/clawmessenger")
        assert set(page.saved) == {"version", "webPort"}
        await page.do("POST", "/clawmessenger", move)
        await second.until(lambda: page.saved["accountId"] in second.links)
        assert not store.access.pairings("clawmessenger") and token not in "".join(page.answers)


async def test_clawmessenger_waits_for_the_approval_and_asks_about_a_new_owner(running, monkeypatch):
    async def outcome():
        while (answer := await page.call("POST", "/clawmessenger/approval"))[1].get("waiting"):
            pass
        return answer

    monkeypatch.setattr(node, "PERSON_WAIT", 2)
    async with open_mock() as im, running({"CLAW_SERVER_URL": im.server_url}) as page:
        service = PairedService(im)
        service.interval = 0.1
        assert (await page.refused("POST", "/clawmessenger", {"server": dead_address()}))[0] == "server"
        first = await page.do("POST", "/clawmessenger", {})
        assert first == await page.do("POST", "/clawmessenger", {}) and len(service.pairings) == 1
        assert first["approval"]["code"] == service.pairings[0].code
        service.refuse()
        assert (await outcome())[0] == 410 and not page.saved

        await page.do("POST", "/clawmessenger", {})
        service.approve("alice")
        assert (await outcome())[1]["hasNewOwner"] is False
        assert page.app.services.roster_of("clawmessenger").owner == "alice"

        service.owner = "bob"
        assert (await page.do("POST", "/clawmessenger", {}))["hasNewOwner"] and page.saved[
            "ownerId"
        ] == "alice"
        await page.do("POST", "/clawmessenger/owner")
        assert says(page.asked, texts.NEW_OWNER, user="bob") and page.settings.clawmessenger.owner == "bob"
        await page.do("POST", "/accounts/clawmessenger/revocations", {"user": "bob"})
        assert not page.app.services.roster_of("clawmessenger").allows("bob")
        secrets = (
            page.saved["token"],
            *(page.saved[key]["secret"] for key in ("credential", "machineCredential")),
        )
        assert not any(secret in "".join(page.answers) for secret in secrets)


def test_everything_is_said_in_both_languages():
    phrases = [each for each in vars(texts).values() if isinstance(each, Phrase)]
    for phrase in (*phrases, *texts.MAY.values(), *texts.STRANDS.values()):
        english, chinese = (set(re.findall(r"{(\w+)}", text)) for text in phrase)
        assert english == chinese, phrase
    for kind in CHANNEL_KINDS:
        assert all(each.hint_zh for each in kind.credentials)
        assert (bool(kind.how_to_create), bool(kind.before_pairing)) == (
            bool(kind.how_to_create_zh),
            bool(kind.before_pairing_zh),
        )

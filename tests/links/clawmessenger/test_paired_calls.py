import pytest
import trio

from claw.config.settings import ClawMessengerAccount
from claw.core.outbound import File
from claw.links.clawmessenger import binding, paired
from claw.links.clawmessenger.calls import ServiceRefused, ServiceUnavailable, UnknownNode
from claw.net import http
from tests.fakes.paired import PairedService
from tests.fakes.rongcloud import open_mock


@pytest.fixture
async def service():
    async with open_mock() as mock:
        yield PairedService(mock)
        assert not mock.violations


async def test_control_gives_this_nodes_switches_and_ignores_an_upgrade(service):
    account = service.account("alice")
    service.order_upgrade()
    assert await paired.control(account) == paired.Control(owner="alice")
    service.owner, service.switches = None, {"allowDiscussion": True, "desiredState": "stopped"}
    found = await paired.control(account)
    assert (found.owner, found.allow_discussion, found.allow_group, found.stopped) == ("", True, False, True)


async def test_an_upload_can_be_opened_at_its_url(service, tmp_path):
    (path := tmp_path / "staged").write_bytes(content := b"\r\n--\0\xff")
    url = await paired.upload(service.account("alice"), File(str(path), "报告.pdf", "application/pdf", 6))
    assert (await http.request("GET", url)).body == content
    assert [(each.name, each.media_type) for each in service.uploads] == [("报告.pdf", "application/pdf")]


@pytest.mark.parametrize("name", ["control", "heartbeat", "refresh"])
async def test_a_failure_is_told_without_the_servers_words(service, name):
    account = service.account("alice")
    await getattr(paired, name)(account)
    service.faults[name] = 500
    with pytest.raises(ServiceUnavailable) as caught:
        await getattr(paired, name)(account)
    said = f"{caught.value} {account} {account.credential}"
    assert not [secret for secret in service.secrets() if secret in said]


async def test_a_revoked_credential_is_final(service):
    account = service.account("alice")
    service.revoke()
    with pytest.raises(UnknownNode, match="claw setup"):
        await paired.heartbeat(account)


@pytest.mark.parametrize("step", ["poll", "control"])
async def test_an_approval_outlasts_a_failing_server_and_a_wrong_clock(service, step):
    service.interval, service.lifetime = 0.1, -8 * 3600
    invitation = await binding.invite(ClawMessengerAccount(server_url=service.mock.server_url))
    service.approve("alice")
    service.faults[step] = 502

    async def mend():
        await service.mock.until(lambda: service.mock.requests[-1]["status"] == 502)
        service.faults.clear()

    async with trio.open_nursery() as nursery:
        nursery.start_soon(mend)
        assert (await binding.wait_for_approval(invitation)).owner == "alice"


@pytest.mark.parametrize(
    ("step", "status", "words"),
    [("open", 429, "ten minutes"), ("claim", 409, "Another device"), ("claim", 410, "expired")],
)
async def test_a_pairing_that_cannot_start_says_why(service, step, status, words):
    service.faults[step] = status
    with pytest.raises((ServiceRefused, ServiceUnavailable), match=words):
        await binding.invite(ClawMessengerAccount(server_url=service.mock.server_url))

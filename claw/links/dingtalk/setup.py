"""Setting up a DingTalk robot: the scan that creates one, and checks of its credentials and permissions."""

from collections.abc import Awaitable

from claw.config.channels import Channel
from claw.links import scanning
from claw.links.description import ScanFailed, Scanned, ScanScreen
from claw.links.dingtalk.api import Api, ApiError
from claw.links.dingtalk.kind import DINGTALK
from claw.links.rest import Json, field
from claw.links.session import explaining_errors
from claw.net.errors import NetError
from claw.texts import Phrase
from claw.texts import dingtalk as say
from claw.texts.scanning import EXPIRED

SOURCE = "DING_DWS_CLAW"  # the kind of app to create, as DingTalk's own connector names it
_NOTHING = "claw-check"  # the id of no message and no card


async def verify(channel: Channel) -> str:
    """It opens no socket, which would take a claw's messages. DingTalk tells no name."""
    with explaining_errors("DingTalk", say.BAD_CREDENTIALS.english):
        await Api(channel).token.get()
    return "DingTalk robot"


async def check_permissions(channel: Channel) -> list[Phrase]:
    """DingTalk checks a call's permission first, so a call about nothing finds one that is missing."""
    api, warnings = Api(channel), list[Phrase]()

    async def probe(call: Awaitable[Json], if_missing: Phrase) -> None:
        try:
            await call
        except ApiError as error:
            if error.lacks_permission or error.is_out_of_quota:
                warnings.append(say.OUT_OF_CALLS if error.is_out_of_quota else if_missing)

    with explaining_errors("DingTalk", say.BAD_CREDENTIALS.english):
        await api.token.get()
        await probe(api.call_robot("otoMessages/batchRecall", processQueryKeys=[_NOTHING]), say.CANNOT_SEND)
        if channel.previews:
            change: Json = {"cardData": {"cardParamMap": {}}}
            stream: Json = {"guid": _NOTHING, "key": "msgContent", "content": "…", "isFull": True}
            for path, body in ("instances", change), ("streaming", stream):
                await probe(api.call("PUT", f"card/{path}", outTrackId=_NOTHING, **body), say.CANNOT_PREVIEW)
    return list(dict.fromkeys(warnings))


async def scan(channel: Channel, screen: ScanScreen) -> Scanned:
    api = Api(channel)

    async def ask(step: str, **fields: str) -> Json:
        return await api.post(f"{api.older_url}/app/registration/{step}", fields)

    async def poll() -> Scanned | None:
        try:
            result = await ask("poll", device_code=field(code, "device_code", kind=str))
        except ApiError as error:
            raise NetError(str(error)) from None  # the app may exist by now, so keep asking for a while
        match field(result, "status", kind=str).upper():
            case "SUCCESS":
                app, secret = (field(result, key, kind=str) for key in ("client_id", "client_secret"))
                return scanning.scanned(DINGTALK, channel, {"app_id": app, "app_secret": secret})
            case "FAIL":
                raise scanning.refusal(field(result, "fail_reason", kind=str))
            case "EXPIRED":
                raise ScanFailed(EXPIRED)
        return None

    with explaining_errors("DingTalk", say.BAD_CREDENTIALS.english):
        try:
            code = await ask("begin", nonce=field(await ask("init", source=SOURCE), "nonce", kind=str))
        except ApiError as error:
            raise scanning.refusal(error.code) from None
        scanning.show_code(screen, field(code, "verification_uri_complete", kind=str))
        gap, lifetime = field(code, "interval", kind=int), field(code, "expires_in", kind=int)
        return await scanning.Poller(gap=gap or 3, lifetime=lifetime or scanning.MAX_LIFETIME).until(poll)

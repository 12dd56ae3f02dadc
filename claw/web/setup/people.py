"""Who may use a chat account: pairing codes, the list of people, and letting someone in or out."""

import re

import trio
from msgspec import Struct
from msgspec.structs import replace
from starlette.requests import Request
from starlette.responses import Response

from claw.chat.access import EVERYONE, Policy, Roster, issue_code
from claw.config import dotted, values
from claw.config.dotted import Document
from claw.config.file import folded
from claw.core.width import ordinary_width
from claw.links.bots import pairing_link
from claw.links.kinds import CHANNEL_KINDS, channel_kind
from claw.store.access import CODE_LIFETIME
from claw.web.context import json_response, read_json
from claw.web.setup import texts
from claw.web.setup.accounts import NODE_TITLE, channel_in_force, names_in_force
from claw.web.setup.request import MAX_BODY, SetupRequest

MAX_STRANGERS_SHOWN = 20
MAX_ID_LENGTH = 256


class _User(Struct, forbid_unknown_fields=True):
    """The body that names someone, by their id at the chat service."""

    user: str


class _People:
    """The people of the account that a request's path names. A disabled account has them too."""

    def __init__(self, request: Request) -> None:
        self.asked = SetupRequest(request)
        self.account = folded(request.path_params["account"])
        self.store, settings = self.asked.context.store, self.asked.context.settings
        if self.account not in names_in_force(settings):
            raise self.asked.refusal(404, texts.NO_SUCH_ACCOUNT)
        self.channel, self.node = channel_in_force(settings, self.account), settings.clawmessenger
        if self.channel:
            self.policy = Policy(self.channel.allow_from)
        else:
            self.policy = Policy(self.node.allow_from, owner=self.node.owner or None)
        self.approvers = settings.approvers.get(self.account, ())
        self.roster = Roster(self.account, {self.account: self.policy}, self.store)
        self.allow_from = dotted.of_account(self.account, "allowFrom", CHANNEL_KINDS)

    def owner_without(self, user: str) -> str | None:
        """Who would own the account once this user has gone."""
        listed = tuple(each for each in self.policy.allow_from if each != user)
        policy = replace(
            self.policy, allow_from=listed, owner=None if self.policy.owner == user else self.policy.owner
        )
        owner = Roster(self.account, {self.account: policy}, self.store).owner
        paired = (each.user for each in self.store.access.pairings(self.account) if each.user != user)
        return next(paired, None) if owner == user else owner


async def list_people(request: Request) -> Response:
    people = _People(request)
    access, policy, owner = people.store.access, people.policy, people.roster.owner
    paired = dict(access.pairings(people.account))
    users = dict.fromkeys(filter(None, (owner, *policy.allow_from, *paired, *people.approvers)))
    strangers = access.turned_away(people.account, MAX_STRANGERS_SHOWN + len(users))
    turned_away = [
        {"user": user, "since": since} for user, since in strangers if not people.roster.allows(user)
    ]
    allowed = [
        {
            "user": user,
            "isOwner": user == owner,
            "approves": user in people.approvers,
            "pairedAt": paired.get(user),
        }
        for user in users
    ]
    return json_response({"allowed": allowed, "turnedAway": turned_away[:MAX_STRANGERS_SHOWN]})


async def make_code(request: Request) -> Response:
    people = _People(request)
    asked, code = people.asked, issue_code(people.store, people.account)
    link, link_pairs, heading, prefix = None, False, "", "/"
    if channel := people.channel:
        kind, link = channel_kind(channel.kind), pairing_link(people.store, channel, code)
        link_pairs = bool(link) and kind.link_pairs
        heading = asked.pick(*kind.link_heading) if link and kind.link_heading else ""
        prefix = kind.abilities.command_prefix
        first = "" if people.roster.owner else asked.pick(kind.before_pairing, kind.before_pairing_zh)
    elif people.node.credential:
        first = asked.say(texts.SWITCH_ON_PRIVATE)
    else:
        first = asked.say(texts.ADD_NODE, node=people.node.node_id)
    answer = {
        "code": code,
        "command": f"{prefix}pair {code}",
        "seconds": CODE_LIFETIME,
        "firstStep": first,
        "link": link,
        "linkHeading": heading,
        "linkPairs": link_pairs,
    }
    qr = await trio.to_thread.run_sync(qr_rows, link) if link else None
    return json_response(answer | {"qr": qr}, 201)


async def allow_user(request: Request) -> Response:
    """As if they had paired."""
    body, people = await read_json(request, _User, MAX_BODY), _People(request)
    asked, user = people.asked, ordinary_width(body.user).strip()
    kind = channel_kind(people.channel.kind) if people.channel else None
    is_one_id = (
        len(user) <= MAX_ID_LENGTH and user != EVERYONE and values.parses_as(values.user_ids, user, (user,))
    )
    if not is_one_id or (kind and not re.fullmatch(kind.user_id_pattern, user)):
        service = asked.pick(kind.title, kind.title_zh) if kind else NODE_TITLE
        raise asked.refusal(400, texts.BAD_USER_ID, field="user", service=service)
    phrases = [texts.ALLOWS_USER] if people.roster.owner else [texts.ALLOWS_USER, texts.BECOMES_OWNER]
    asked.confirm([asked.say(phrase, user=user) for phrase in phrases])
    people.store.access.pair(people.account, user)
    asked.context.transcript.pages.broadcast("settings")
    return json_response({}, 201)


async def revoke_user(request: Request) -> Response:
    """End every way in that the user has. A pairing ends even if the config file cannot be saved."""
    body, people = await read_json(request, _User, MAX_BODY), _People(request)
    asked, policy, user = people.asked, people.policy, body.user.strip()
    if user in policy.allow_from:
        asked.refuse_if_overridden(people.allow_from)
    phrase = texts.STILL_OPEN if EVERYONE in policy.allow_from else texts.REVOKES_USER
    consequences = [asked.say(texts.REVOKES_EVERYONE if user == EVERYONE else phrase, user=user)]
    if people.roster.is_owner(user) and (heir := people.owner_without(user)):
        consequences.append(asked.say(texts.BECOMES_OWNER, user=heir))
    asked.confirm(consequences)
    people.store.access.revoke(people.account, user)

    def edit(document: Document) -> Document:
        if user == policy.owner:
            document = dotted.without(document, dotted.top_level("ownerId"))
        for setting in (people.allow_from, dotted.of_account(people.account, "approvers", CHANNEL_KINDS)):
            listed = asked.parsed("", values.user_ids, dotted.raw_value(document, setting) or [])
            if user in listed:
                document = dotted.with_value(document, setting, [each for each in listed if each != user])
        return document

    if user in (policy.owner, *policy.allow_from, *people.approvers):
        await asked.save(edit)
        asked.refuse_unless_applied()
    asked.context.transcript.pages.broadcast("settings")
    return json_response({})


def qr_rows(link: str) -> list[str]:
    """A QR code's squares, as rows of 0 and 1, which the page draws. It takes too long for the event loop."""
    import segno

    return [
        "".join("1" if dark else "0" for dark in row) for row in segno.make_qr(link).matrix_iter(border=0)
    ]

"""The accounts under `channels` in the config file: reading them, adding one and removing one."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from claw.config import values
from claw.config.channels import Channel, ChannelFormat
from claw.config.file import edit_config, folded, normalized_key, read_config, with_keys_at
from claw.config.keys import ACCOUNT_KEYS, CHANNELS, MODE_KEY, PROFILE_KEY, ROUTING_KEYS
from claw.config.reader import Section
from claw.config.settings import CLAWMESSENGER, WEB, Routing, Settings
from claw.core.errors import ConfigError

MAX_ACCOUNTS = 100


def account_name(raw: object) -> str:
    """Parse the name that a user gave to a channel."""
    if not re.fullmatch(r"[\w-]{1,32}", name := folded(str(raw))):
        raise values.InvalidValue(
            "must be 1 to 32 letters, digits, - or _", "只能由 1 到 32 个字母、汉字、数字、- 或 _ 组成"
        )
    return name


def path_of(account: str) -> tuple[str, ...]:
    """The keys that lead to an account's object. "telegram:work" is at channels.telegram.work."""
    return () if account == CLAWMESSENGER else (CHANNELS, *account.split(":", 1))


def read_channels(channels: Section, kinds: Sequence[ChannelFormat]) -> dict[Channel, Section]:
    """The usable accounts in `channels`, each with its own section. The others get a problem."""
    found: dict[Channel, Section] = {}
    for kind in kinds:
        of_kind = channels.child(kind.name, kind.misnomers)
        for typed_name, content in _entries(of_kind):
            try:
                name = _checked_name(kind, typed_name, content)
            except values.InvalidValue as error:
                channels.reject(kind.name, str(error), error.chinese)
                continue
            section = of_kind.add_child(name, values.json_object(content))
            section.expect(ACCOUNT_KEYS)
            fields = section.read(kind.keys)
            if section.problems:
                continue
            channel = kind.channel(name, **fields)
            if conflict := find_conflict(kind, channel, list(found)):
                of_kind.reject(name, conflict)
            else:
                found[channel] = section
    return found


def find_conflict(kind: ChannelFormat, channel: Channel, others: Sequence[Channel]) -> str | None:
    """Why `channel` cannot be added to the others, as the rest of a sentence that starts with its name."""
    for other in others:
        if other.kind == kind.name and kind.bot_of(other) == kind.bot_of(channel):
            return (
                f"is the same bot as {other.account}, and the two would take each other's messages; "
                "keep one, or create another bot"
            )
        if other.account == channel.account:
            return "is given twice, in different letter case; rename one of them"
        if normalized_key(other.account) == normalized_key(channel.account):
            return f"differs from {other.account} only by a _ in its name; rename one of them"
    return f"is past the {MAX_ACCOUNTS} accounts allowed; remove one" if len(others) >= MAX_ACCOUNTS else None


def saved_channels(config: Path, kinds: Sequence[ChannelFormat]) -> list[Channel]:
    """The channels in the file. Raises `ConfigError` if one is wrong, but not for any other setting."""
    top = Section(read_config(config))
    channels = read_channels(top.child(CHANNELS), kinds)
    if top.problems:
        raise ConfigError(*(problem.sentence(config) for problem in top.problems))
    return list(channels)


def saved_channel(config: Path, kinds: Sequence[ChannelFormat], account: str) -> Channel | None:
    """The one of `saved_channels` that has this name, if any."""
    return next((each for each in saved_channels(config, kinds) if each.account == account), None)


def account_names(document: Mapping[str, object], kinds: Sequence[ChannelFormat]) -> list[str]:
    """The name of every channel in the file, even a broken one."""
    return [account for kind in kinds for account in _names_of_kind(document, kind.name)]


def has_channel(document: Mapping[str, object], account: str) -> bool:
    return account in _names_of_kind(document, account.partition(":")[0])


def accounts_called(typed: str, accounts: Sequence[str]) -> list[str]:
    """The account that has this whole name, or else all that have it as either half of theirs."""
    wanted = re.sub(r"\s*:\s*", ":", folded(typed))
    return [wanted] if wanted in accounts else [each for each in accounts if wanted in each.split(":")]


def find_account(typed: str, accounts: Sequence[str]) -> str:
    """The one account that the name fits. Raises `ConfigError`."""
    found = accounts_called(typed, accounts)
    if len(found) > 1:
        raise ConfigError(f"Several accounts fit. Name one of them: {', '.join(found)}.")
    if not found:
        known = f"The accounts are: {', '.join(accounts)}." if accounts else "`claw channel add` adds one."
        raise ConfigError(f"There is no such account. {known}")
    return found[0]


def with_channel(document: Mapping[str, object], kind: ChannelFormat, channel: Channel) -> dict[str, object]:
    """A copy of the file's content, with the channel's credentials and address. Its other keys stay."""
    changes = {credential.key: channel.credential(credential.name) for credential in kind.credentials}
    return with_keys_at(document, path_of(channel.account), changes | {"apiUrl": channel.api_url})


def with_routing(document: Mapping[str, object], account: str, routing: Routing) -> dict[str, object]:
    changes = {MODE_KEY: routing.mode, PROFILE_KEY: routing.profile}
    return with_keys_at(document, path_of(account), changes)


def default_routing(document: Mapping[str, object]) -> Routing:
    """The routing that a new account gets. `claw init` saves it at the top level, and in every account.

    The top level is ClawMessenger's account too. If that is in use and has a routing that the web chat
    lacks, it was chosen for that account alone.
    """
    top = Section(document)
    own, of_web = (Routing(**each.read(ROUTING_KEYS)) for each in (top, top.child(CHANNELS).child(WEB)))
    is_shared = own == of_web or not top.has("token")
    return own if own.mode == "direct" and own.profile and is_shared else Routing()


def is_direct(settings: Settings, account: str) -> bool:
    """Whether the account's messages go straight to a profile, and so need no main agent."""
    return settings.routings.get(account, Routing()).mode == "direct"


def remove_channel(config: Path, account: str) -> None:
    """Take a channel out of the file. Raises `ClawError`."""
    edit_config(config, lambda document: without_channel(document, account))


def without_channel(document: Mapping[str, object], account: str) -> dict[str, object]:
    kind, name = account.split(":", 1)
    entries = _section_of_kind(document, kind).named_entries()
    kept = {typed_name: content for typed_name, content in entries.items() if folded(typed_name) != name}
    return with_keys_at(document, (CHANNELS,), {kind: kept})


def _section_of_kind(document: Mapping[str, object], kind: str) -> Section:
    return Section(document).child(CHANNELS).child(kind)


def _names_of_kind(document: Mapping[str, object], kind: str) -> list[str]:
    return [f"{kind}:{folded(name)}" for name, _ in _entries(_section_of_kind(document, kind))]


def _entries(of_kind: Section) -> Iterator[tuple[str, object]]:
    return ((name, content) for name, content in of_kind.named_entries().items() if values.is_set(content))


def _checked_name(kind: ChannelFormat, typed_name: str, content: object) -> str:
    """An entry's name, if the entry looks like an account. Errors leave it out: it may be a token."""
    if not isinstance(content, dict):
        example = ", ".join(f'"{credential.key}": "..."' for credential in kind.credentials)
        raise values.InvalidValue(
            f'must hold each account under a name of your choice: {{"work": {{{example}}}}}',
            f'每个账号都要放在一个自选的名称下：{{"work": {{{example}}}}}',
        )
    try:
        return account_name(typed_name)
    except values.InvalidValue as error:
        raise values.InvalidValue(
            f"has an account whose name {error}", f"账号的名称{error.chinese}"
        ) from None

"""A channel, which is a bot's account under `channels`, and how each kind of channel is written there.

This package does not know which kinds exist. Its callers pass them in, from `claw.links.kinds`.
"""

import re
import unicodedata
from collections.abc import Callable, Mapping

from msgspec import Struct
from msgspec.structs import replace

from claw.config import values
from claw.config.reader import Key

_CREDENTIAL_FIELDS = ("token", "app_id", "app_secret")


def previews_key(field: str) -> Key:
    """The key that turns an account's previews on or off. ClawMessenger's was released as `streaming`."""
    return Key("previews", field, values.flag, aliases=("streaming",), snake_case=False)


class Options(Struct, frozen=True):
    """The settings that only one kind of channel has. Such a kind subclasses it, with their defaults."""


class Channel(Struct, frozen=True):
    """One bot's account on a chat service. Its `repr` hides the credentials."""

    kind: str
    name: str
    api_url: str  # without a final slash
    allow_from: tuple[str, ...] = ()
    token: str = ""
    app_id: str = ""
    app_secret: str = ""
    other_credentials: tuple[tuple[str, str], ...] = ()  # names and values of those with no field above
    previews: bool = True  # whether answers are shown as they grow
    disabled: bool = False  # it keeps its settings and its data, but is not connected
    options: Options = Options()

    @property
    def account(self) -> str:
        """Its name everywhere else in claw, such as "telegram:work"."""
        return f"{self.kind}:{self.name}"

    def credential(self, name: str) -> str:
        """The value of a credential that its kind declares, by `CredentialFormat.name`."""
        value: str = getattr(self, name) if name in _CREDENTIAL_FIELDS else dict(self.other_credentials)[name]
        return value

    def with_settings_of(self, saved: "Channel | None") -> "Channel":
        """These credentials and this server, with all else as the saved account has it, if there is one."""
        if saved is None:
            return self
        kept = ("name", "allow_from", "previews", "disabled", "options")
        return replace(self, **{field: getattr(saved, field) for field in kept})

    def __repr__(self) -> str:
        return f"Channel({self.account})"


class CredentialFormat(Struct, frozen=True, kw_only=True):
    """How one of a bot's credentials is written, and what to tell a user who needs to find it."""

    key: str  # in the config file
    name: str  # for `Channel.credential`
    label: str  # what the service calls it
    pattern: str  # if it has a group, only that part is kept
    hint: str  # where to get it and how it looks; it follows the label in a sentence
    # The web page shows these in Chinese. Without them it falls back on the English.
    label_zh: str = ""
    hint_zh: str = ""
    is_secret: bool = True  # False for a name, which may show while it is typed
    canonical: Callable[[str], str] = str  # gives the one spelling of a name that has several

    def parse(self, raw: object) -> str:
        if not (found := re.fullmatch(self.pattern, unicodedata.normalize("NFKC", values.text(raw)))):
            raise values.InvalidValue(
                f"must be the {self.label} alone, {self.hint}", f"格式不对。{self.hint_zh or self.hint}"
            )
        return self.canonical(found[found.lastindex or 0])

    def as_key(self) -> Key:
        missing = f"is missing; give the {self.label}, {self.hint}"
        return Key(self.key, f"credentials.{self.name}", self.parse, if_missing=missing)


class ChannelFormat(Struct, frozen=True, kw_only=True):
    """How the accounts of one chat service are written in the config file."""

    name: str  # the key under `channels`
    title: str  # what people call the service
    title_zh: str = ""
    default_url: str  # empty if each bot has a server of its own, which the file must then name
    credentials: tuple[CredentialFormat, ...]
    bot_pattern: str = "[^:]*"  # the start of the first credential, as far as it identifies the bot
    user_id_pattern: str = r".+"  # what an id in `allowFrom` must match
    misnomers: tuple[str, ...] = ()  # names that people may try in place of `name`
    options: Options = Options()  # the defaults
    option_keys: tuple[Key, ...] = ()  # each fills a field of those, which it names as "options.FIELD"
    previews_by_default: bool = True  # False where each preview uses up some of a quota

    @property
    def keys(self) -> tuple[Key, ...]:
        """Those that fill a `Channel`. Every account also has `claw.config.keys.ACCOUNT_KEYS`."""
        no_server = "is missing; give the address of the bot's server, or let `claw channel add` find it"
        return (
            *(credential.as_key() for credential in self.credentials),
            Key("apiUrl", "api_url", values.api_url, if_missing="" if self.default_url else no_server),
            Key("allowFrom", "allow_from", self._user_ids),
            previews_key("previews"),
            Key("disabled", "disabled", values.flag),
            *self.option_keys,
        )

    def channel(
        self,
        name: str,
        credentials: Mapping[str, str],
        api_url: str = "",
        allow_from: tuple[str, ...] = (),
        previews: bool | None = None,
        disabled: bool = False,
        options: Mapping[str, object] | None = None,
    ) -> Channel:
        """A channel of this kind, from parsed values."""
        fields = {key: value for key, value in credentials.items() if key in _CREDENTIAL_FIELDS}
        others = tuple(item for item in credentials.items() if item[0] not in fields)
        url = api_url or self.default_url
        return Channel(
            self.name,
            name,
            url,
            allow_from,
            **fields,
            other_credentials=others,
            previews=self.previews_by_default if previews is None else previews,
            disabled=disabled,
            options=replace(self.options, **(options or {})),
        )

    def bot_of(self, channel: Channel) -> str:
        """Which bot a channel of this kind is. The answer stays the same when its secret is renewed."""
        found = re.match(self.bot_pattern, channel.credential(self.credentials[0].name))
        return f"{self.name}:{found[0] if found else ''}"

    def _user_ids(self, raw: object) -> tuple[str, ...]:
        found = values.user_ids(raw)
        if not all(user == "*" or re.fullmatch(self.user_id_pattern, user) for user in found):
            raise values.InvalidValue(
                f"must hold {self.title}'s user ids, not names; `claw pair --list` shows a paired user's id",
                "必须是用户 ID，而不是名字。`claw pair --list` 会列出已配对用户的 ID",
            )
        return found

"""Who the bot is, and whom a message names."""

from collections.abc import Mapping, Sequence

from msgspec import Struct


class Bot(Struct, frozen=True):
    """Who we are: claw's account, and the app's bot."""

    account: str
    app_id: str
    open_id: str
    name: str

    def has_id(self, who: str) -> bool:
        """An event names a bot by its open id, and a fetched message may do so by its app's."""
        return who in (self.open_id, self.app_id)


class User(Struct):
    """A person or a bot, by the id that this app knows it under."""

    open_id: str | None = None


class Mention(Struct):
    """Someone whom a message names. `key` stands for them in its text."""

    key: str | None = None
    id: User | str | None = None  # a fetched message has the bare id
    name: str | None = None

    @property
    def who(self) -> str:
        return (self.id.open_id if isinstance(self.id, User) else self.id) or ""

    @property
    def written(self) -> str:
        return f"@{self.name or 'someone'}"


def written_names(mentions: Sequence[Mention], without: Bot | None = None) -> Mapping[str, str]:
    """What to write for each mention, by its key and by its id. That of `without` becomes nothing."""
    names = {key: mention.written for mention in mentions for key in (mention.key, mention.who) if key}
    for mention in mentions:
        if without and without.has_id(mention.who):
            names |= dict.fromkeys((mention.key or mention.who, without.open_id, without.app_id), "")
    return names


def names_us(mentions: Sequence[Mention], bot: Bot) -> bool:
    return any(bot.has_id(mention.who) for mention in mentions)


def is_for_others(text: str, mentions: Sequence[Mention], bot: Bot) -> bool:
    """Whether a text begins by mentioning someone else, and does not name us. `@all` is nobody else."""
    others = tuple(mention.written for mention in mentions if mention.key != "@_all")
    return not names_us(mentions, bot) and text.lstrip("*~ ").startswith(others)

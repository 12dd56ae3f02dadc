"""What all chats share, from which the router and the jobs take the parts that each helper needs."""

from collections.abc import Awaitable, Callable, Mapping

from msgspec import Struct, field

from claw.chat.access import Policy, Roster
from claw.chat.background import BackgroundCommands, UnlistedThreads
from claw.chat.background_watch import BackgroundWatch
from claw.chat.chat import Chat
from claw.chat.choices import Choices
from claw.chat.joining import is_all_from
from claw.chat.offers import Offers
from claw.chat.questions import Questions
from claw.chat.race.upkeep import RaceUpkeep
from claw.chat.renames import Renames
from claw.chat.signing_in import SignIn
from claw.chat.workflow.open_choices import OpenChoices
from claw.config.profiles import ProfileFile
from claw.config.routing import Routings
from claw.config.settings import Settings
from claw.core.files import ChatFiles, Transcriber
from claw.core.inbound import Event
from claw.core.keys import ChatKey
from claw.core.link import KeepsCopies
from claw.core.pool import TurnPool
from claw.core.roundtable import Roundtables
from claw.delivery.outbox import Outbox
from claw.store.store import Store
from claw.texts import Language
from claw.workspace.actor import Workspaces
from claw.workspace.screen import Rules


class Services(Struct):
    """The shared services, and the views of them that one chat has."""

    settings: Settings  # replaced when the config file changes, so read it afresh for each use
    store: Store
    pool: TurnPool
    policies: Mapping[str, Policy]  # by account, for those that are served
    outboxes: Mapping[str, Outbox]  # likewise
    all_outboxes: Mapping[str, Outbox]  # with removed accounts, whose running turns still store replies
    copies: Mapping[str, KeepsCopies]  # by account, for those whose service keeps them
    files: ChatFiles
    transcriber: Transcriber
    profiles: ProfileFile
    renames: Renames
    routings: Routings
    roundtables: Roundtables
    questions: Questions
    offers: Offers
    sign_in: SignIn
    background_watch: BackgroundWatch
    workspaces: Workspaces
    races: RaceUpkeep
    find_projects: Callable[[], Awaitable[None]]  # brings `settings.found_projects` up to date
    open_choices: OpenChoices = field(default_factory=OpenChoices)
    unlisted_threads: UnlistedThreads = field(default_factory=UnlistedThreads)
    # For each running turn that has reported usage, the function that stores what it has used so far.
    unsaved_usage: dict[object, Callable[[], None]] = field(default_factory=dict)

    def chat(self, key: ChatKey, language: Language | None = None) -> Chat:
        """With `language`, it speaks that one and not its own."""
        return Chat(key, self.store, self.all_outboxes[key.account], lambda: language or self.settings.lang)

    def choices(self, chat: Chat) -> Choices:
        return Choices(
            chat, self.store, lambda: self.settings, self.profiles, self.routings, self.pool.agents
        )

    def roster(self, chat: Chat) -> Roster:
        return self.roster_of(chat.key.account)

    def roster_of(self, account: str) -> Roster:
        return Roster(account, self.policies, self.store)

    async def rules_for(self, asker: Event) -> Rules:
        """Which files someone may be sent."""
        owner = await self.store.retry(lambda: self.roster_of(asker.chat.account).owner)
        return Rules(self.settings, self.profiles.all(), for_owner=is_all_from(asker, {owner}))

    def background(self, chat: Chat) -> BackgroundCommands:
        return BackgroundCommands(chat, self.store, self.pool.agents, self.unlisted_threads)

    @property
    def runner(self) -> TurnPool:
        """The released name of `pool`."""
        return self.pool

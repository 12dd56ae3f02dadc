"""Keeping chats with their agent when its profile is renamed.

A rename is one write of the profiles file, which gives the profile its new name and lists the old one in
`former_names`. A former name still finds the profile, so whatever holds one goes on working. The store is
then brought up to date from the file, which also mends a crash between the two.
"""

from claw.config.profile_edits import with_renames
from claw.config.profiles import Profile, ProfileFile, without_taken_names
from claw.config.seats import stand_ins
from claw.store.agent_names import OpenMessage, open_messages, rename_agents
from claw.store.database import Database


class Renames:
    """Moves what the store has under a profile's former names to its name. Methods may raise `StoreError`."""

    def __init__(self, profiles: ProfileFile, database: Database) -> None:
        self._profiles = profiles
        self._db = database
        self._followed: tuple[Profile, ...] = ()
        self._with_past: tuple[Profile, ...] = ()  # the same, with the names that an edit by hand replaced
        self._new_by_old: dict[str, str] = {}
        # By former name, the messages that were open when it was replaced. They may yet store it.
        self._holders: dict[str, set[OpenMessage]] = {}

    def follow(self) -> None:
        """Bring the store up to date. Unless a profile has just been renamed, it costs one `stat`."""
        if (profiles := self._profiles.all()) is not self._followed:
            self._follow_file(profiles)
            self._followed = profiles
        if self._holders:
            self._follow_holders()

    def current(self, agent: str | None) -> str | None:
        """An agent's name now, given the one that it had when a task was sent to it."""
        self.follow()
        return agent and self._new_by_old.get(agent, agent)

    def is_held(self, former_name: str) -> bool:
        """Whether work from before the rename still waits or runs, and so may use that name."""
        self.follow()
        return former_name in self._holders

    def _follow_file(self, profiles: tuple[Profile, ...]) -> None:
        profiles = without_taken_names(with_renames(self._with_past, profiles))
        agents = (*stand_ins(profiles), *profiles)
        new_by_old = {old: each.name for each in agents for old in each.former_names}
        if news := {old: new for old, new in new_by_old.items() if self._new_by_old.get(old) != new}:
            rename_agents(self._db, news)
            self._holders = dict.fromkeys(news, open_messages(self._db)) | self._holders
        self._holders = {old: held for old, held in self._holders.items() if old in new_by_old}
        self._new_by_old, self._with_past = new_by_old, profiles

    def _follow_holders(self) -> None:
        names = {old: self._new_by_old[old] for old in self._holders}
        for chat in {chat for held in self._holders.values() for chat, _ in held}:
            rename_agents(self._db, names, chat)
        still_open = open_messages(self._db)
        self._holders = {old: left for old, held in self._holders.items() if (left := held & still_open)}

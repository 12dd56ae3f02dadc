"""Which models and efforts Claude Code offers, and changing them in a process that runs."""

from collections.abc import Mapping, Sequence

from msgspec import Struct

from claw.agents.claude.controls import Acknowledgement, Controls, Model, ModelSettings, Settings, in_time
from claw.agents.launch import option_in
from claw.agents.rpc import Future
from claw.core.features import ModelOffer

DEFAULT = "default"  # Claude Code's name for the model that it takes if nothing chooses one


class ModelChoice(Struct, frozen=True):
    """A model and an effort. None leaves either to Claude Code's settings."""

    model: str | None = None
    effort: str | None = None

    @property
    def flags(self) -> list[str]:
        named = {"model": self.model, "effort": self.effort}
        return [f"--{name}={value}" for name, value in named.items() if value]


def choice_for(model: str | None, effort: str | None, args: Sequence[str]) -> ModelChoice:
    """What a turn asks for, or else what its profile's arguments do."""
    return ModelChoice(model or option_in(args, "--model"), effort or option_in(args, "--effort"))


class ModelSwitch:
    """The model and effort of one process. They change without a restart, which would end its commands."""

    def __init__(self, controls: Controls, started_with: ModelChoice, *, is_resumed: bool) -> None:
        self._controls = controls
        self._current = self.started_with = started_with
        # Unless a flag names a model, a resumed thread gets the last one that it used, and not the default.
        self._may_be_left_over = is_resumed and started_with.model is None
        self._settings = Future[Settings | None]()
        self._from_environment: str | None = None
        self._menu: Sequence[Model] = ()

    def begin(self, environ: Mapping[str, str]) -> None:
        """Ask for the settings while the process starts, so that no turn has to wait for them."""
        self._from_environment = environ.get("ANTHROPIC_MODEL")
        self._controls.start("get_settings", Settings, self._settings.set)

    def take_menu(self, menu: Sequence[Model]) -> None:
        self._menu = [row for row in menu if row.value]

    async def first_model(self) -> str:
        """The full name of the model that the process began with, if it says."""
        settings = await in_time(self._settings)
        return (settings and settings.applied.model) or ""

    async def in_use(self) -> str:
        """The model of the next turn, by its name or alias."""
        return self._current.model or await self._default()

    async def offers(self) -> list[ModelOffer]:
        """The process must have begun with the default model."""
        default = await self.first_model()
        rows = [row for row in self._menu if row.value != DEFAULT]
        chosen = next((row for row in rows if default in (row.value, row.resolved_model)), None)
        if default and chosen is None:  # such as another provider's
            same = next((row for row in self._menu if row.resolved_model == default), Model())
            rows.insert(0, chosen := Model(default, supported_effort_levels=same.supported_effort_levels))
        return [
            ModelOffer(row.value, row.display_name, tuple(row.supported_effort_levels), row is chosen)
            for row in rows
        ]

    async def change_to(self, wanted: ModelChoice) -> bool:
        """False if only a new process can do it."""
        if wanted.model != self._current.model:
            if not await self._set_model(wanted.model or await self._default()):
                return False
        elif self._may_be_left_over and (left_over := await self.first_model()):
            default = await self._default()
            if left_over not in (
                default,
                *(row.resolved_model for row in self._menu if row.value == default),
            ):
                await self._set_model(default)  # a new process could do no better
        if wanted.effort != self._current.effort:
            own = await self._own_settings()
            if wanted.effort is None and (own.effort_level or own.model_settings):
                return False  # it would go back to the model's usual effort, and not to the user's
            settings = {"effortLevel": wanted.effort}
            if not await self._controls.call("apply_flag_settings", Acknowledgement, settings=settings):
                return False
        self._current, self._may_be_left_over = wanted, False
        return True

    async def _set_model(self, model: str) -> bool:
        return await self._controls.call("set_model", Acknowledgement, model=model) is not None

    async def _own_settings(self) -> ModelSettings:
        return (await in_time(self._settings) or Settings()).effective

    async def _default(self) -> str:
        """`set_model` without a name would pass over the user's own choice."""
        settings = await self._own_settings()
        return str(settings.env.get("ANTHROPIC_MODEL") or self._from_environment or settings.model or DEFAULT)

"""The models that one person may choose for one agent, and finding one of them by what was typed. No I/O."""

from collections.abc import Sequence

from msgspec import Struct

from claw.chat.parsing import tidy
from claw.core.features import ModelOffer


class ModelRules(Struct, frozen=True):
    """What the config says about one agent's models."""

    named: tuple[str, ...] = ()  # anybody may choose these, whether or not the agent lists them
    shared: tuple[str, ...] = ()  # the `models` of all agents; anybody may choose those that this one lists
    has_list: bool = False  # a `models` list applies, so nobody may choose any other

    def names(self, model: str) -> bool:
        return model in self.named or model in self.shared


class ModelMenu(Struct, frozen=True):
    """The config's rules, applied to what an agent offers."""

    rules: ModelRules
    offers: Sequence[ModelOffer] = ()
    is_for_owner: bool = False

    @property
    def models(self) -> list[ModelOffer]:
        """The config's come first and in its order, so that their numbers never depend on the agent."""
        offered = {offer.id: offer for offer in self.offers}
        if self.rules.has_list:
            more = [name for name in self.rules.shared if name in offered]
        else:  # `/model default` already stands for an agent's entry of that name
            more = [name for name in offered if self.is_for_owner and name != "default"]
        return [offered.get(name) or ModelOffer(name) for name in dict.fromkeys((*self.rules.named, *more))]

    @property
    def is_numbered(self) -> bool:
        """A part of the shared list has no numbers, since each number means a place in the whole list."""
        return not self.rules.shared

    @property
    def may_set_effort(self) -> bool:
        return self.rules.has_list or self.is_for_owner

    def find(self, typed: str) -> str | None:
        """The model with that id or number, or the only one with that title or that id after its provider."""
        models, wanted = self.models, tidy(typed)
        ways = (
            [each.id for each in models if each.id == typed],
            [each.id for each in models if tidy(each.id) == wanted][-1:],
            [each.id for number, each in enumerate(models, 1) if self.is_numbered and str(number) == wanted],
            [each.id for each in models if wanted in (tidy(each.title), tidy(each.id).rpartition("/")[2])],
        )
        return next((found[0] for found in ways if len(found) == 1 and wanted), None)

    def search(self, typed: str) -> list[ModelOffer]:
        """The models that have each of these words in their id or title."""
        words = tidy(typed).split()
        return [each for each in self.models if all(w in f"{each.id} {each.title}".lower() for w in words)]

    def efforts(self, model: str | None) -> tuple[str, ...]:
        """Those of a model, or with None, of the agent's default."""
        found = (each for each in self.offers if (each.id == model if model else each.is_default))
        return next((each.efforts for each in found), ())

"""`/model`: listing the models and reasoning efforts of a chat's agent, and choosing one.

    /model                    /model NAME|NUMBER|default [EFFORT]
    /model [WORDS] page N     /model EFFORT

Words that name no model search the list. A button's argument starts with `@AGENT`, and is taken exactly.
"""

import re
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from functools import partial

import trio
from msgspec.structs import replace

from claw.chat.agent_names import title_of
from claw.chat.chat import MAX_BUTTONS, Chat, Refused, one_line
from claw.chat.choices import Choices, with_source
from claw.chat.commands.job import Call, Conclusion, Result
from claw.chat.commands.menus import (
    button,
    digest,
    is_key_for,
    key_for,
    reply_with_menu,
)
from claw.chat.features import LOOKUP_TIMEOUT, consult
from claw.chat.model_menu import ModelMenu
from claw.chat.parsing import tidy
from claw.core.features import ListsModels, ModelOffer
from claw.core.outbound import MAX_COMMAND_BYTES, Button, Ending
from claw.core.turns import BUILTIN, Agent, AgentError, TurnRequest
from claw.store.chats import ModelPick
from claw.texts import Say, sentences

BRIEF_WAIT = 3.0  # seconds for the agent's list, where the config already says what can be chosen
LISTED_PER_PAGE = 30  # of a configured list, which someone has kept short. Other pages have `MAX_BUTTONS`
TITLE_SHOWN = 40  # characters
# Bytes of a button's command for its agent or its effort, and for its model.
SHORT_KEY, MODEL_KEY = 12, 30

_SCOPED = re.compile(r"@([\w.~-]+)\s+(.+)", re.DOTALL)
_PAGE = re.compile(r"(.*?)\s*(?:(?<!\S)page\s*([0-9]{1,4})|第\s*([0-9]{1,4})\s*页)")
_DEFAULT = ("default", "默认")
_USUAL_EFFORTS = ("none", "minimal", "low", "medium", "high", "xhigh", "max")
_CHINESE_EFFORTS = {"低": "low", "中": "medium", "高": "high"}


def model(call: Call) -> Result:
    """An agent that has no models to choose from leaves the command to the built-in Codex."""
    agent, typed = call.choices.agent or BUILTIN, call.argument
    if not _lists_models(call, agent):
        agent = BUILTIN
    if scoped := _SCOPED.fullmatch(typed):
        if scoped[1] != agent_key(agent):
            raise Refused(call.chat.text(Say.BUTTON_OF_ANOTHER_AGENT))
        typed = scoped[2]
    return _ModelCommand(call, agent, is_exact=bool(scoped)).run(typed)


def only_lists(call: Call) -> bool:
    """Whether the command surely changes nothing, so that it need not wait for a running task."""
    return not call.argument or bool(_PAGE.fullmatch(tidy(call.argument)))


def model_with_source(chat: Chat, choices: Choices, agent: str | None = None) -> str | None:
    """The model and effort of an agent, by default the chat's, and who chose. None if both are left to it."""
    agent, project = agent or choices.agent or "", choices.require_project()
    name, source = choices.model_and_source(agent, project)
    shown = name and with_source(chat, name.replace("`", " "), source)
    if effort := choices.model_for(agent, project).effort:
        return chat.text(Say.WITH_EFFORT, model=shown or _default_of(chat, agent), effort=chat.name(effort))
    return shown


def agent_key(agent: str) -> str:
    if agent == BUILTIN:
        return "codex"
    return key_for(agent, SHORT_KEY) if agent != "codex" and _SCOPED.match(f"@{agent} …") else digest(agent)


def model_key(model: str) -> str:
    means_more = model.isdigit() or model.lower() in (*_DEFAULT, *_USUAL_EFFORTS)
    return digest(model) if means_more else key_for(model, MODEL_KEY)


def _default_of(chat: Chat, agent: str) -> str:
    return chat.text(Say.DEFAULT_MODEL if agent == BUILTIN else Say.AGENTS_DEFAULT_MODEL)


def list_method(agent: Agent) -> Callable[[TurnRequest], Awaitable[Sequence[ModelOffer]]] | None:
    return agent.list_models if isinstance(agent, ListsModels) else None


def _lists_models(call: Call, name: str) -> bool:
    with suppress(AgentError), call.services.pool.agents.using(name) as agent:
        return isinstance(agent, ListsModels)
    return False


class _ModelCommand:
    """One use of `/model` on one agent. It reads the store when it is made, and writes in its conclusion."""

    def __init__(self, call: Call, agent: str, *, is_exact: bool = False) -> None:
        choices = call.choices
        self._is_exact = is_exact
        self._call, self._chat, self._agent = call, call.chat, agent
        self._request = choices.next_request(agent)
        self._default = choices.default_model(agent, choices.require_project())[0]
        is_chosen = choices.model_and_source(agent, choices.require_project())[1] == "chat"
        self._chosen = self._request.model if is_chosen else None
        self._menu = ModelMenu(choices.model_rules(agent), is_for_owner=call.is_from_owner)
        self._codex_menu = ModelMenu(choices.model_rules(BUILTIN))
        self._trouble = ""  # what to say if the agent could not be asked

    async def run(self, typed: str) -> Conclusion:
        wanted, menu = tidy(typed), self._menu
        if not wanted:
            await self._ask(self._request.model, briefly=menu.rules.has_list and bool(menu.rules.named))
            return self._show
        if (named := self._find(typed)) or wanted in _DEFAULT:
            if not named and self._agent != BUILTIN and (self._chosen or self._request.effort):
                # A resumed OpenCode thread keeps its last model, until a listing has shown the default.
                await self._list_models(None)
            else:
                await self._ask(named or self._default, briefly=True)  # only to offer its efforts
            return partial(self._save, named, None)
        await self._ask(self._request.model)
        if named := self._find(typed):
            await self._ask_about_efforts(named, briefly=True)
            return partial(self._save, named, None)
        if page := _PAGE.fullmatch(wanted):
            return partial(self._show, page[1], int(page[2] or page[3]))
        return await self._with_effort(typed) or self._for_codex(typed) or partial(self._refuse, wanted)

    # Asking the agent.

    async def _ask(self, model: str | None, *, briefly: bool = False) -> None:
        """Put the agent's offers in the menu, with the efforts of that model. A failure is only noted."""
        if self._menu.may_set_effort:  # or else nothing that it could offer is open to this person
            await self._list_models(model, briefly=briefly)

    async def _list_models(self, model: str | None, *, briefly: bool = False) -> None:
        agents, request = self._call.services.pool.agents, replace(self._request, model=model, effort=None)
        offers, why = None, self._chat.text(Say.ASK_AGAIN)
        with trio.move_on_after(BRIEF_WAIT if briefly else LOOKUP_TIMEOUT):
            try:
                offers = await consult(agents, self._agent, request, list_method) or ()
            except AgentError as error:
                why = self._chat.explain(error, self._agent)
        if offers is None:
            self._trouble = sentences(self._chat.text(Say.MODELS_UNKNOWN, agent=title_of(self._agent)), why)
        elif self._menu.may_set_effort:
            self._menu = replace(self._menu, offers=offers)

    async def _ask_about_efforts(self, model: str | None, *, briefly: bool = False) -> None:
        """Some agents know only the efforts of the model that they are asked about."""
        if model != self._request.model and not self._menu.efforts(model) and not self._trouble:
            await self._ask(model, briefly=briefly)

    # Reading the argument.

    def _find(self, typed: str) -> str | None:
        keyed = (each.id for each in self._menu.models if is_key_for(typed, each.id))
        if tidy(typed) in _DEFAULT and tidy(typed) not in map(tidy, self._menu.rules.named):
            return None
        return next(keyed, None) or (None if self._is_exact else self._menu.find(typed))

    async def _with_effort(self, typed: str) -> Conclusion | None:
        """For `[MODEL] EFFORT`. None if the words are something else. Raises `Refused`."""
        *first, last = typed.rsplit(maxsplit=1)
        word = _CHINESE_EFFORTS.get(last, tidy(last))
        model = self._find(first[0]) if first else self._chosen
        if first and model is None and tidy(first[0]) not in _DEFAULT:
            return None
        if word in _DEFAULT:
            return partial(self._save, model, None)
        await self._ask_about_efforts(model or self._default)
        efforts = self._menu.efforts(model or self._default)
        if effort := next((each for each in efforts if word in (tidy(each), digest(each))), None):
            return partial(self._save, model, effort)
        if word not in _USUAL_EFFORTS and (not first or self._menu.search(typed)):
            return None
        return partial(self._refuse_effort, efforts)

    def _for_codex(self, typed: str) -> Conclusion | None:
        """A name or number of Codex's configured models chooses for Codex, whichever agent answers."""
        is_own_number = tidy(typed).isdigit() and self._menu.is_numbered and self._menu.models
        named = self._codex_menu.find(typed)
        if not named or self._agent == BUILTIN or self._is_exact or is_own_number:
            return None
        if named in (each.id for each in self._menu.models):
            return partial(self._save, named, None)
        return lambda: _ModelCommand(self._call, BUILTIN)._save(named, None, doubt=self._trouble)

    # Concluding.

    def _save(self, model: str | None, effort: str | None, doubt: str = "") -> None:
        is_unlisted = model is not None and not self._menu.rules.names(model)
        pick = ModelPick(model, is_unlisted, effort, (model or self._default) if effort else None)
        self._call.store.chats.set_model_pick(self._chat.key, self._agent, pick)
        self._chosen = model
        menus = [] if effort else [self._effort_menu()]
        parts = [self._summary(), doubt, "" if effort else self._efforts_line()]
        reply_with_menu(self._call, parts, *menus, urgent=False)

    def _refuse_effort(self, efforts: Sequence[str]) -> None:
        chat = self._chat
        if not self._menu.may_set_effort:
            why = chat.text(Say.MORE_MODELS_FOR_OWNER)
        elif efforts:
            why = chat.text(Say.NO_SUCH_EFFORT, efforts=chat.listed(map(chat.name, efforts)))
        else:
            why = self._trouble or chat.text(Say.NO_EFFORTS)
        raise Refused(sentences(chat.text(Say.NOTHING_CHANGED), why))

    def _refuse(self, wanted: str) -> None:
        if not wanted.isdigit() and self._menu.search(wanted):
            self._show(wanted)
        else:
            self._show(refusal=self._chat.text(Say.NO_SUCH_MODEL))

    def _show(self, words: str = "", page: int = 1, refusal: str = "") -> None:
        chat, menu = self._chat, self._menu
        found, size = menu.search(words), LISTED_PER_PAGE if menu.rules.has_list else MAX_BUTTONS
        pages = max(1, -(-len(found) // size))
        page = min(max(page, 1), pages)
        start = (page - 1) * size
        shown = found[start : start + size]
        is_numbered = menu.is_numbered and not words
        rows = [self._row(offer, n if is_numbered else None) for n, offer in enumerate(shown, start + 1)]
        buttons = [self._model_button(offer) for offer in shown]
        paging = chat.text(Say.PAGE_OF_MODELS, page=page, pages=pages) if pages > 1 else ""
        if page < pages:
            following = f"{words} page {page + 1}".strip()
            if chat.shows_offers and len(self._command(following).encode()) <= MAX_COMMAND_BYTES:
                buttons.append(button(chat.text(Say.MORE_MODELS), self._command(following)))
            else:
                paging = sentences(
                    paging, chat.text(Say.NEXT_PAGE, command=chat.command(f"/model {following}"))
                )
        if self._chosen or self._request.effort:
            buttons.append(button(chat.text(Say.BACK_TO_DEFAULT), self._command("default")))
        is_overview = not words and page == 1
        parts = [
            refusal,
            chat.text(Say.MODELS_MATCHING, words=chat.name(words)) if words else self._summary(),
            "\n".join(rows),
            paging,
            self._efforts_line() if is_overview else "",
            sentences(self._usage(), self._limits()),
            self._trouble,
        ]
        menus = [(chat.text(Say.WHICH_MODEL, agent=title_of(self._agent)), buttons)]
        menus += [self._effort_menu()] * is_overview
        ending: Ending = "refused" if refusal else "answered"
        reply_with_menu(self._call, parts, *menus, urgent=only_lists(self._call), ending=ending)

    # The parts of a reply.

    def _summary(self) -> str:
        chat, choices = self._chat, self._call.choices
        shown = model_with_source(chat, choices, self._agent) or _default_of(chat, self._agent)
        if self._agent != BUILTIN:
            return chat.text(Say.AGENTS_MODEL_IS, agent=title_of(self._agent), model=shown)
        said, other = chat.text(Say.MODEL_IS, model=shown), choices.agent
        if other == BUILTIN:
            return said
        lacks = other and not _lists_models(self._call, other)
        note = chat.text(Say.HAS_NO_MODELS, agent=title_of(other)) if other and lacks else ""
        return sentences(said, chat.text(Say.MODEL_IS_FOR_CODEX), note)

    def _is_current(self, offer: ModelOffer) -> bool:
        model = self._chosen or self._default
        return offer.id == model if model else offer.is_default

    def _row(self, offer: ModelOffer, number: int | None) -> str:
        chat, title = self._chat, one_line(offer.title, TITLE_SHOWN)
        row = f"{f'{number}.' if number else '-'} {chat.name(offer.id)}"
        if title and title.lower().replace(" ", "-") not in offer.id.lower():
            row += f" · {chat.name(title)}"
        # The reply's first line names the current model, unless that is left to the agent.
        is_unnamed_current = offer.is_default and not (self._chosen or self._default)
        return row + chat.text(Say.CURRENT) * is_unnamed_current

    def _model_button(self, offer: ModelOffer) -> Button:
        return button(offer.id, self._command(model_key(offer.id)), is_current=self._is_current(offer))

    def _efforts(self) -> tuple[str, ...]:
        return self._menu.efforts(self._chosen or self._default)[:MAX_BUTTONS]

    def _efforts_line(self) -> str:
        chat = self._chat
        if not (efforts := self._efforts()):
            return ""
        said = chat.text(Say.EFFORTS, efforts=chat.listed(map(chat.name, efforts)))
        how = chat.text(Say.EFFORT_USAGE, command=chat.command(f"/model {efforts[-1]}"))
        return said if chat.shows_offers else sentences(said, how)

    def _effort_menu(self) -> tuple[str, list[Button]]:
        """Each button names the model too, since an effort means something else on another."""
        chat, choices = self._chat, self._call.choices
        model, current = choices.model_for(self._agent, choices.require_project())
        key = model_key(self._chosen) if self._chosen else "default"
        buttons = [
            button(effort, self._command(f"{key} {key_for(effort, SHORT_KEY)}"), is_current=effort == current)
            for effort in self._efforts()
        ]
        shown = chat.name(model) if model else title_of(self._agent)
        return chat.text(Say.WHICH_EFFORT, model=shown), buttons

    def _command(self, argument: str) -> str:
        return f"/model @{agent_key(self._agent)} {argument}"

    def _usage(self) -> str:
        if self._chat.shows_offers or not self._menu.models:
            return ""
        return self._chat.text(Say.MODEL_USAGE if self._menu.is_numbered else Say.MODEL_USAGE_BY_NAME)

    def _limits(self) -> str:
        """Why there is no more to choose from, where that is not plain."""
        chat, menu, agent = self._chat, self._menu, title_of(self._agent)
        if self._trouble:
            return ""
        if menu.rules.has_list:
            return "" if menu.models else chat.text(Say.LIST_LEAVES_NOTHING, agent=agent)
        if not menu.is_for_owner and _lists_models(self._call, self._agent):
            return chat.text(Say.MORE_MODELS_FOR_OWNER)
        if menu.offers or len(menu.models) > 1:
            return ""
        return chat.text(Say.NO_MODELS if self._agent == BUILTIN else Say.LISTS_NO_MODELS, agent=agent)

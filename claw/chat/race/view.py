"""What the chat sees of a race: how each entrant is doing, and then the results with their buttons."""

import time
from collections.abc import Sequence
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from claw.chat.agent_names import label_of, title_of
from claw.chat.chat import EXCERPT, Chat, one_line
from claw.chat.limits import where_to_set
from claw.chat.questions import new_id
from claw.chat.race.rules import Entrant, Race
from claw.chat.services import Services
from claw.chat.workflow.wording import in_a_row
from claw.config.settings import Project
from claw.core.inbound import Event
from claw.core.keys import MessageRef
from claw.core.outbound import Button, Ending, Progress, Question
from claw.core.turns import TokenUsage, ToolActivity
from claw.delivery.markdown import as_text
from claw.store.races import OpenRace
from claw.store.store import Store
from claw.texts import Say, paragraphs, sentences

_UNKNOWN = "–"


class LiveTurn(NamedTuple):
    """How an entrant that has its slot is doing."""

    steps: Sequence[ToolActivity]
    awaits_approval: bool


def name_of(race: Race, number: int) -> str:
    """Such as "2 · Codex". It has the model and the role only if the user named them."""
    entrant = race.entrant(number)
    parts = (str(number), label_of(entrant.agent), entrant.model, entrant.role)
    return " · ".join(as_text(part.replace("|", " ")) for part in parts if part)


def live_message(chat: Chat, ref: MessageRef, race: Race, turns: Sequence[LiveTurn | None]) -> Progress:
    states = {name_of(race, n): _state(chat, race.entrant(n), turn) for n, turn in enumerate(turns, 1)}
    heading = chat.text(Say.RACE_REVIEWING if race.phase == "reviewing" else Say.RACE_LIVE)
    if chat.abilities.shows_columns:
        columns = tuple(paragraphs(f"**{name}**", *state) for name, state in states.items())
        return Progress(ref, text=heading, columns=columns)
    rows = (f"- **{name}** {' · '.join(state)}" for name, state in states.items())
    return Progress(ref, text=paragraphs(heading, "\n".join(rows)))


def _state(chat: Chat, entrant: Entrant, turn: LiveTurn | None) -> list[str]:
    match entrant.stage:
        case "new" | "preparing":
            return [chat.text(Say.ENTRANT_PREPARING)]
        case "working" if turn and turn.awaits_approval:
            return [chat.text(Say.ENTRANT_AWAITS_APPROVAL)]
        case "working" if turn:
            steps = [chat.name(one_line(step.label, EXCERPT)) for step in turn.steps[-1:]]
            return [chat.text(Say.ENTRANT_WORKING), *steps]
        case "ready" | "working":
            return [chat.text(Say.ENTRANT_WAITING)]
        case "worked" | "checking":
            return [chat.text(Say.ENTRANT_CHECKING), _changes(chat, entrant)]
    outcome = (
        chat.text(Say.ENTRANT_CHECK, outcome=_check(chat, entrant))
        if entrant.check
        else chat.text(Say.ENTRANT_DONE)
    )
    return [chat.text(Say.ENTRANT_FAILED) if entrant.attempt.failure else outcome, _changes(chat, entrant)]


def post_results(
    services: Services,
    chat: Chat,
    event: Event,
    project: Project,
    race: Race,
    *,
    refusal: str = "",
    shown: Progress | None = None,
) -> None:
    """End a message with the results, and store them with their buttons. Call it in a transaction."""
    numbers = range(1, len(race.entrants) + 1)
    has_buttons = race.phase == "finished" and chat.shows_offers
    in_columns = has_buttons and chat.abilities.shows_columns
    heading = Say.RACE_RESULTS_IN_COLUMNS if in_columns and race.review else Say.RACE_RESULTS
    parts = [refusal, chat.text(heading if race.with_results else Say.RACE_NO_RESULTS)]
    if not in_columns:
        flags = [
            f"⚠ **{name_of(race, n)}** {flag}" for n in numbers for flag in _flags(chat, race.entrant(n))
        ]
        remarks = [
            f"**{name_of(race, n)}** {each}" for n in numbers for each in _remarks(chat, race.entrant(n))
        ]
        parts += [_table(chat, race), *flags, *remarks]
    parts += [*_failures(race), *_notes(chat, project, race), *_opinion(chat, race, verdicts=not in_columns)]
    if race.phase == "finished" and not has_buttons:
        parts.append(chat.text(Say.RACE_HOW_TO_PICK, number=race.with_results[0]))
    ending: Ending = "refused" if refusal else "answered" if race.with_results else "failed"
    if not chat.end(event, ending, paragraphs(*parts), shown) or race.phase != "finished":
        return
    services.races.settle(chat, chat.text(Say.RACE_SHOWN_AGAIN))
    question = Question(new_id(), chat.text(Say.RACE_ASK), _buttons(chat, race), optional=True)
    if in_columns:
        question = replace(question, columns=tuple(_column(chat, race, number) for number in numbers))
    if has_buttons:
        chat.post_answer(question)
    save_results(services.store, chat, race, question.id if has_buttons else "")


def save_results(store: Store, chat: Chat, race: Race, question: str = "") -> None:
    store.races.put(chat.key, OpenRace(race.id, time.time(), msgspec.json.encode(race), question))


def details_of(chat: Chat, race: Race, number: int) -> str:
    """What goes with an entrant's diff: what claw saw, and then the agent's own words."""
    entrant = race.entrant(number)
    attempt, check = entrant.attempt, entrant.check
    report = "\n".join(f"> {line}" for line in attempt.report.splitlines())
    return paragraphs(
        f"**{name_of(race, number)}**",
        attempt.failure,
        attempt.setup_trouble,
        check.details if check else "",
        *_flags_and_remarks(chat, entrant),
        paragraphs(chat.text(Say.ENTRANT_REPORT), report) if report else "",
    )


def offer_pick(chat: Chat, race: Race, number: int) -> None:
    """On a phone, a diff pushes the results far out of sight."""
    pick = Button(chat.text(Say.RACE_PICK, number=number), f"/race pick {number} ~{race.id}")
    back = Button(chat.text(Say.RACE_ALL_RESULTS), "/race results")
    if chat.shows_offers:
        chat.post(chat.offer(new_id(), chat.text(Say.RACE_ASK_AFTER_DIFF), [pick, back]))


def _table(chat: Chat, race: Race) -> str:
    rows = [chat.text(Say.RACE_TABLE), "|---|---|---|---|---|"]
    for number, each in enumerate(race.entrants, 1):
        check = f"{_check(chat, each)} ⚠" if _flags(chat, each) else _check(chat, each)
        name = name_of(race, number) + (f" {chat.text(Say.ENTRANT_FAILED)}" if each.attempt.failure else "")
        cells = (check, _changes(chat, each), _time(chat, each), _tokens(each.attempt.tokens))
        rows.append(f"| {name} | {' | '.join(cells)} |")
    return "\n".join(rows)


def _column(chat: Chat, race: Race, number: int) -> str:
    entrant = race.entrant(number)
    verdict, tokens = race.review and race.review.verdicts.get(number), entrant.attempt.tokens
    return paragraphs(
        f"**{name_of(race, number)}**",
        chat.text(Say.ENTRANT_FAILED) if entrant.attempt.failure else "",
        chat.text(Say.ENTRANT_CHECK, outcome=_check(chat, entrant)) if entrant.attempt.result else "",
        _changes(chat, entrant),
        _time(chat, entrant)
        + (f" · {chat.text(Say.ENTRANT_TOKENS, count=_tokens(tokens))}" if tokens else ""),
        *_flags_and_remarks(chat, entrant),
        f"> {chat.text(Say.ENTRANT_VERDICT, verdict=as_text(verdict))}" if verdict else "",
    )


def _check(chat: Chat, entrant: Entrant) -> str:
    if not entrant.attempt.result:
        return _UNKNOWN
    return chat.text(Say[f"CHECK_{entrant.check.outcome.upper() if entrant.check else 'NOT_RUN'}"])


def _changes(chat: Chat, entrant: Entrant) -> str:
    if (result := entrant.attempt.result) is None:
        return chat.text(Say.ENTRANT_NO_CHANGES)
    phrase = Say.ENTRANT_ONE_FILE if result.files == 1 else Say.ENTRANT_FILES
    return chat.text(phrase, count=result.files, added=result.added, removed=result.removed)


def _time(chat: Chat, entrant: Entrant) -> str:
    if (seconds := entrant.attempt.seconds) is None:
        return _UNKNOWN
    minutes, rest = divmod(round(seconds), 60)
    return chat.text(Say.ENTRANT_MINUTES if minutes else Say.ENTRANT_SECONDS, minutes=minutes, seconds=rest)


def _tokens(tokens: TokenUsage | None) -> str:
    if tokens is None:
        return _UNKNOWN
    count = tokens.input + tokens.output
    return "≥" * tokens.is_partial + (f"{count / 1000:,.0f}k" if count >= 10_000 else f"{count:,}")


def _flags(chat: Chat, entrant: Entrant) -> list[str]:
    flags = [chat.text(Say.ENTRANT_SETUP_FAILED)] if entrant.attempt.setup_trouble else []
    if result := entrant.attempt.result:
        found = {Say.REMOVED_TESTS: result.removed_tests, Say.CHANGED_TESTS: result.changed_tests}
        flags += (chat.text(phrase, files=in_a_row(chat, names)) for phrase, names in found.items() if names)
    return flags


def _remarks(chat: Chat, entrant: Entrant) -> list[str]:
    """Unlike a flag, each of these is most often harmless."""
    attempt = entrant.attempt
    found = {Say.EXTENDED_TESTS: attempt.result.extended_tests if attempt.result else ()}
    found[Say.ENTRANT_LEFT_UNSAVED] = attempt.unsaved
    return [chat.text(phrase, files=in_a_row(chat, names)) for phrase, names in found.items() if names]


def _flags_and_remarks(chat: Chat, entrant: Entrant) -> list[str]:
    return [*(f"⚠ {flag}" for flag in _flags(chat, entrant)), *_remarks(chat, entrant)]


def _failures(race: Race) -> list[str]:
    """Why entrants failed, or their checks could not run. Those with the same cause share a paragraph."""
    names: dict[str, list[str]] = {}
    for number, each in enumerate(race.entrants, 1):
        no_check = each.check.details if each.check and each.check.outcome == "not_run" else ""
        for why in filter(None, (each.attempt.failure, no_check)):
            names.setdefault(why, []).append(f"**{name_of(race, number)}**")
    return [f"✗ {', '.join(who)} {why}" for why, who in names.items()]


def _notes(chat: Chat, project: Project, race: Race) -> list[str]:
    if not race.with_results:
        return []
    notes, workflow = [chat.text(Say.RACE_FOLDER_CHANGED)] * race.folder_changed, project.workflow
    outcomes = {each.check.outcome for each in race.entrants if each.check}
    if missing := max((each.attempt.missing for each in race.entrants), key=len):
        notes.append(chat.text(Say.RACE_COPIES_LACK, files=in_a_row(chat, missing)))
    if not race.check:
        notes.append(chat.text(Say.RACE_UNTESTED, where=where_to_set(chat, project)))
    elif outcomes == {"failed"} and not (workflow.setup or workflow.copy):
        notes.append(chat.text(Say.RACE_MAY_LACK_SETUP, where=where_to_set(chat, project)))
    return notes


def _opinion(chat: Chat, race: Race, *, verdicts: bool) -> list[str]:
    if (review := race.review) is None:
        return [chat.text(Say.RACE_NO_REVIEW)] * bool(race.with_results)
    rows = (f"- **{name_of(race, n)}** {as_text(words)}" for n, words in sorted(review.verdicts.items()))
    best = review.favourite and chat.text(Say.RACE_FAVOURITE, name=name_of(race, review.favourite))
    heading = chat.text(Say.RACE_OPINION, agent=title_of(review.agent))
    return [sentences(heading, best or chat.text(Say.RACE_NO_FAVOURITE)), "\n".join(rows) if verdicts else ""]


def _buttons(chat: Chat, race: Race) -> tuple[Button, ...]:
    buttons = [
        Button(chat.text(label, number=number), f"/race {verb} {number} ~{race.id}", column=number)
        for number in race.with_results
        for verb, label in (("diff", Say.RACE_DIFF), ("pick", Say.RACE_PICK))
    ]
    return (*buttons, Button(chat.text(Say.RACE_PICK_NONE), f"/race pick none ~{race.id}"))

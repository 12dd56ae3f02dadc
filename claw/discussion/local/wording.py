"""Checkpoints, and the minutes that stand in for the host's, as Markdown in the user's language."""

from claw.discussion.local.record import Record, Summary
from claw.discussion.prompts import HEADINGS

_WORDS = {
    "positions": ("Positions", "各方立场"),
    "agreements": ("Agreements", "共识"),
    "disputes": ("Disputes", "分歧"),
    "questions": ("Open questions", "待解问题"),
    "none": ("None.", "无。"),
    "position": ("**{}** ({}): {}", "**{}**（{}）：{}"),
    "continue": ("The host suggests another round.", "主持人建议再讨论一轮。"),
    "focus": ("The host suggests another round, on: {}", "主持人建议再讨论一轮，重点：{}"),
    "finish": ("The host suggests finishing here.", "主持人建议到此结束。"),
    "silent": ("Nobody could speak in this round.", "本轮没有人能够发言。"),
    "unsummed": (
        "The host could not sum up this round. This is how each contribution began.",
        "主持人未能总结本轮，以下是各方发言的开头。",
    ),
    "interjections": ("Your interjections", "你的插话"),
    "unconcluded": (
        "The host could not write a conclusion, so these minutes are made of the checkpoints.",
        "主持人未能写出结论，本纪要由各轮小结汇编而成。",
    ),
}


def checkpoint(record: Record) -> str:
    """Of the latest round."""
    summary = record.summaries[-1]
    parts = _account(record, summary)
    if summary.recommendation and summary.round < record.cap:
        focus = summary.recommendation == "continue" and _line(summary.next_focus)
        parts.append(_say(record, "focus" if focus else summary.recommendation).format(focus))
    return "\n\n".join(parts)


def minutes(record: Record) -> str:
    heading, conclusion = HEADINGS[record.language]
    parts = [f"# {_line(record.topic)}"]
    for summary in record.summaries:
        parts += [f"## {heading.format(summary.round)}", *_account(record, summary)]
        if added := tuple(one.content for one in record.interjections if max(one.round, 1) == summary.round):
            parts.append(_section(record, "interjections", added))
    return "\n\n".join([*parts, f"## {conclusion}", _say(record, "unconcluded")]) + "\n"


def _account(record: Record, summary: Summary) -> list[str]:
    roles = {member.speaker.name: member.speaker.role for member in record.members}
    positions = tuple(
        _say(record, "position").format(one.member_id, roles.get(one.member_id, ""), one.position)
        for one in summary.member_positions
    )
    if summary.recommendation is None:
        if not positions:
            return [_say(record, "silent")]
        return [_say(record, "unsummed"), _section(record, "positions", positions)]
    return [
        _section(record, "positions", positions),
        _section(record, "agreements", summary.agreements),
        _section(record, "disputes", summary.disagreements),
        _section(record, "questions", summary.open_questions),
    ]


def _section(record: Record, title: str, entries: tuple[str, ...]) -> str:
    body = "\n".join(f"- {_line(entry)}" for entry in entries) or _say(record, "none")
    return f"**{_say(record, title)}**\n\n{body}"


def _say(record: Record, key: str) -> str:
    return _WORDS[key][record.language == "zh"]


def _line(text: str) -> str:
    return " ".join(text.split())

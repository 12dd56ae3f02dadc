"""Reactions in place of buttons, and the rate that they leave for answers."""

from functools import partial

import trio

from claw.core.outbound import Button
from claw.delivery.pacing import Allowance
from claw.links.reactions import ReactionQueue, chosen_command, commands_by_emoji, with_legend
from claw.links.rest import StatusError
from claw.net.http import Response


def test_each_button_has_a_line_and_can_be_chosen_however_its_emoji_is_written():
    buttons = [
        Button("Allow", "/allow 1", "once"),
        *(Button(f"{n}. 第\n- {n}", f"/pick {n}") for n in range(2, 13)),
    ]
    lines = with_legend("Which?", buttons, "!").split("\n")
    assert lines[:4] == ["Which?", "", "✅ Allow: `!allow 1`", "2️⃣ 第 - 2：`!pick 2`"] and len(lines) == 14
    choices = "✅\ufe0f", "2\u20e3", " ２", "🔟", "10", "12", "1", "👍", "2 please"
    chosen = [chosen_command(commands_by_emoji(buttons), choice) for choice in choices]
    assert chosen == ["/allow 1", "/pick 2", "/pick 2", "/pick 10", "/pick 10", "/pick 12", None, None, None]


async def test_reactions_take_only_spare_rate_and_the_newest_question_first(autojump_clock):
    allowance, queue, sent = Allowance(burst=5, gap=10), ReactionQueue(), []
    refusals = {"x": Response(403, b""), "y": Response(429, b"", {"retry-after": "1"})}

    async def react(_question, emoji):
        allowance.count()
        sent.append((emoji, trio.current_time()))
        if refusal := refusals.pop(emoji, None):
            raise StatusError(refusal)

    async with trio.open_nursery() as nursery:
        nursery.start_soon(queue.serve, react, partial(allowance.wait, leaving=3))
        queue.add("old", "abcd")
        await trio.sleep(5)
        allowance.count()  # an answer
        queue.add("new", "xy")
        await trio.sleep(50)
        queue.drop("old")
        await trio.sleep(100)
        nursery.cancel_scope.cancel()
    assert sent == [("a", 0), ("b", 0), ("x", 20), ("y", 30), ("y", 40), ("c", 50)]
    allowance.exhaust()
    assert not allowance.spares(leaving=0)

"""What the people send, and when."""

import random

import trio

from tests.links.rigs import FRIEND, OWNER, STRANGER
from tests.soak.ledger import GROUP

# What a person may do next -> how often.
TASKS = {
    "answer": 8,
    "stream": 4,
    "long answer": 1,
    "huge answer": 1,
    "send file": 2,
    "read file": 1,
    "read album": 2,
    "files only": 1,
    "background": 1,
    "detach": 1,
    "hide": 1,
    "hang": 1,
    "block": 1,
    "stop": 2,
}
ENDLESS = ("hang", "block")  # only a stop or a kill ends these
LASTING = ("background", "detach", "hide")  # these leave a command running
MAX_UNENDED = 2  # in a chat; then its people wait


async def talk(soak, chat, seed, done):
    """Write at a person's pace until `done` is set."""
    rng = random.Random(f"{seed} {chat}")
    while not done.is_set():
        if chat.name == STRANGER:
            await soak.say(chat)
        elif chat.pauses > sum(each.task == "more" for each in chat.messages):
            await soak.say(chat, "more")
        elif chat.name == GROUP and rng.random() < 0.3:
            await _say_what_must_be_ignored(soak, chat, rng)
        elif chat.unended < MAX_UNENDED:
            await _give_task(soak, chat, rng)
        with trio.move_on_after(rng.uniform(0, 20 if chat.name == STRANGER else 4)):
            await done.wait()


async def try_everything(soak, chat, agent):
    """What chance might leave out: files both ways, a huge answer, and a stop of each kind of work."""
    for task in "read album", "send file", "huge answer":
        await soak.say(chat, task, agent=agent)
    commands = [await soak.say(chat, task, agent=agent) for task in ("hide", "block")]
    await soak.say(chat, agent=agent)  # which waits, and so must never run
    await soak.until(lambda: all(each.tag in soak.ledger.commands for each in commands), "the commands")
    await soak.ask(chat, "stop")
    hung = await soak.say(chat, "hang", agent=agent)
    await soak.until(lambda: hung.tag in soak.ledger.runs, hung.tag)
    await soak.ask(chat, "stop")


async def _say_what_must_be_ignored(soak, chat, rng):
    if rng.random() < 0.5:
        await soak.say(chat, rng.choice(["answer", "read file"]), addressed=False)
    else:
        await soak.say(chat, rng.choice(["answer", "read file", "stop"]), by=STRANGER)


async def _give_task(soak, chat, rng):
    async def say(task):
        by = rng.choice([OWNER, FRIEND]) if chat.name == GROUP else chat.name
        return await soak.say(chat, task, agent=rng.choice(chat.agents), by=by)

    [task] = rng.choices(list(TASKS), TASKS.values())
    if task in (*ENDLESS, *LASTING, "stop") and any(
        each.is_stop and not chat.has_ended(each) for each in chat.messages[-12:]
    ):
        return  # with one stop at a time, each ending has one stop that can explain it
    message = await say(task)
    if task == "files only":
        await say("answer")
    elif task in LASTING and rng.random() < 0.6:  # or else a later stop, or a kill, ends the command
        await soak.until_ended([(chat, message)], message.tag)
        await say("stop")
    elif task in ENDLESS:
        for _ in range(rng.randint(0, 2)):
            await say(rng.choice(["answer", "detach", "read file"]))
        if rng.random() < 0.8:  # or else the stop may catch its start, or the tasks before it
            await soak.until_ended(
                [(chat, message)], message.tag, unless=lambda: message.tag in soak.ledger.runs
            )
        await trio.sleep(rng.uniform(0, 1.5))
        await say("stop")
        if rng.random() < 0.5:
            await say("answer")  # which the stop must spare

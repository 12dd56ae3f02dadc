"""Steps that the tests against Synapse share."""

from claw.chat.access import issue_code
from tests.links.contract import eventually
from tests.links.rigs import FRIEND, OWNER, STRANGER

ACCOUNT = "matrix:work"


def cast(claw):
    """The bot, the owner, another allowed user and a stranger."""
    claw.rig.proxy.after_write = None  # these people accept their invitations themselves
    return claw.rig.bot, *(claw.rig.people[name] for name in (OWNER, FRIEND, STRANGER))


def pairing_code(claw):
    return issue_code(claw.store, ACCOUNT)


async def texts(claw, person, room):
    """What the bot's messages in the room read now."""
    return [message.text for message in await person.read(room, sender=claw.rig.bot)]


async def sees(claw, person, room, words):
    async def find():
        return next((each for each in await person.read(room, claw.rig.bot) if words in each.text), None)

    return await eventually(find)


async def joined(claw, person, room):
    async def is_member():
        return claw.rig.bot.id in await person.members(room)

    await eventually(is_member)
    return room


async def accepts(person):
    """Wait for one invitation, and join its room."""
    [room] = await eventually(person.invitations)
    await person.join(room)
    return room


async def taken(claw, event):
    await eventually(lambda: claw.rig.acknowledged(event))
    await claw.settled()


async def open_group(claw, host, *guests):
    room = await host.create_room(claw.rig.bot, *guests, name="Team")
    for guest in guests:
        await guest.join(room)
    return await joined(claw, host, room)

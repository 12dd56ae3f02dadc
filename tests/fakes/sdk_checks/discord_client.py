"""discord.py, the leading library for Discord's bots. Arguments: the fake's two addresses, and a token."""

import asyncio
import io
import json
import sys

import discord
import yarl

url, gateway_url, token = sys.argv[1:]
discord.http.Route.BASE = f"{url}/api/v10"
discord.gateway.DiscordWebSocket.DEFAULT_GATEWAY = yarl.URL(gateway_url)


def emit(kind, data):
    print(json.dumps([kind, data]), flush=True)


async def describe(message):
    """What the library has understood of a message."""
    quoted = message.reference and message.reference.resolved
    fields = {
        "id": str(message.id),
        "author": message.author.display_name,
        "place": type(message.channel).__name__,
        "text": message.clean_content,
        "quoted": quoted and quoted.content,
        "forwarded": [snapshot.content for snapshot in message.message_snapshots],
        "files": [[each.filename, each.title, (await each.read()).decode()] for each in message.attachments],
        "is_voice": message.flags.voice,
        "is_silent": message.flags.silent,
        "buttons": [[button.label for button in row.children] for row in message.components],
    }
    return {name: value for name, value in fields.items() if value}


class Bot(discord.Client):
    """Reports its events, and has a method for each call of the test's."""

    async def on_ready(self):
        [server] = self.guilds
        flag = self.application.flags.gateway_message_content_limited
        emit("ready", {"name": self.user.name, "role": str(server.self_role.id), "has_content": flag})

    async def on_resumed(self):
        emit("resumed", {})

    async def on_message(self, message):
        if message.type in (discord.MessageType.default, discord.MessageType.reply):
            emit("own" if message.author == self.user else "message", await describe(message))

    async def on_raw_message_edit(self, event):
        emit("edit", await describe(event.message))

    async def on_raw_message_delete(self, event):
        emit("deletion", str(event.message_id))

    async def on_interaction(self, press):
        await press.response.edit_message(view=None)
        emit("press", [press.user.display_name, press.data["custom_id"]])

    async def do_send(self, channel, text, options):
        channel = self.get_partial_messageable(int(channel))
        if reply_to := options.pop("reply_to", None):
            options["reference"] = channel.get_partial_message(int(reply_to))
        if file := options.pop("file", None):
            options["file"] = discord.File(io.BytesIO(file[1].encode()), file[0])
        if label := options.pop("button", None):
            options["view"] = discord.ui.View().add_item(discord.ui.Button(label=label, custom_id="yes"))
        if options.pop("quiet", False):
            options["allowed_mentions"] = discord.AllowedMentions.none()
        return str((await channel.send(text, **options)).id)

    async def do_edit(self, channel, message, text):
        await self.get_partial_messageable(int(channel)).get_partial_message(int(message)).edit(content=text)

    async def do_open_dm(self, user):
        return str((await self.create_dm(discord.Object(int(user)))).id)

    async def do_history(self, channel, after):
        channel = await self.fetch_channel(int(channel))
        messages = channel.history(limit=None, after=discord.Object(int(after)))
        return [await describe(message) async for message in messages]

    async def do_servers(self):
        return [server.name async for server in self.fetch_guilds()]


async def run(bot):
    try:
        await bot.start(token)
    except discord.PrivilegedIntentsRequired:
        emit("refused", "intents")


async def main():
    while line := await asyncio.to_thread(sys.stdin.readline):
        name, *args = json.loads(line)
        if name == "start":
            intents = discord.Intents(guilds=True, messages=True, message_content=True)
            bot = Bot(intents=intents, guild_ready_timeout=0.1)
            running = asyncio.create_task(run(bot))
            emit("result", not running.done())
            continue
        try:
            emit("result", await getattr(bot, f"do_{name}")(*args))
        except discord.HTTPException as error:
            emit("result", {"code": error.code})


asyncio.run(main())

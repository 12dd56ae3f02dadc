"""aiogram, which validates every reply. Arguments: the fake's address and a token."""

import asyncio
import json
import sys

from aiogram import Bot
from aiogram.client.session.aiohttp import AiohttpSession
from aiogram.client.telegram import TelegramAPIServer
from aiogram.exceptions import TelegramAPIError
from aiogram.types import BufferedInputFile, TelegramObject


def plain(value):
    if isinstance(value, list):
        return [plain(each) for each in value]
    if isinstance(value, TelegramObject):
        return value.model_dump(mode="json", by_alias=True, exclude_unset=True)
    return value


def unknown_fields(value):
    """aiogram keeps a field that the Bot API lacks, so a misspelt optional one would otherwise pass."""
    if isinstance(value, list):
        return [name for each in value for name in unknown_fields(each)]
    if isinstance(value, TelegramObject):
        return [*value.model_extra, *unknown_fields(list(vars(value).values()))]
    return []


async def perform(bot, name, params):
    if name == "download":
        return (await bot.download(params["file_id"])).read().decode()
    for field in params.keys() & {"document", "photo"}:
        filename, text = params[field]
        params[field] = BufferedInputFile(text.encode(), filename)
    try:
        result = await getattr(bot, name)(**params)
    except TelegramAPIError as error:
        details = {key: value for key, value in vars(error).items() if isinstance(value, int)}
        return {"error": type(error).__name__, **details}
    assert not (unknown := unknown_fields(result)), unknown
    return plain(result)


async def main(url, token):
    async with Bot(token, AiohttpSession(api=TelegramAPIServer.from_base(url))) as bot:
        while line := await asyncio.to_thread(sys.stdin.readline):
            print(json.dumps(["result", await perform(bot, *json.loads(line))]), flush=True)


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))

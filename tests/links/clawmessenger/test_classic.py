"""Registering with the classic service."""

import pytest
from msgspec.structs import replace

from claw.config.settings import ClawMessengerAccount
from claw.core.errors import ClawError
from claw.links.clawmessenger.classic import enrol_classic
from tests.fakes.rongcloud import open_mock


async def test_a_node_is_kept_unless_the_server_has_forgotten_it():
    async with open_mock() as mock:
        first = await enrol_classic(ClawMessengerAccount(server_url=mock.server_url))
        declared = mock.nodes[first.node_id]["capabilities"]
        assert {"discussion_host", "discussion_participant", "discussion_roundtable"} <= set(declared)
        assert "discussion_interactive_rounds" not in declared
        again = await enrol_classic(first)
        assert (again.node_id, again.app_key) == (first.node_id, mock.appkey)
        assert again.token != first.token
        assert (await enrol_classic(replace(first, node_id="codex_gone"))).node_id == list(mock.nodes)[1]
        mock.fail_route("refresh")
        with pytest.raises(ClawError, match="Try again later"):
            await enrol_classic(first)
        assert len(mock.nodes) == 2

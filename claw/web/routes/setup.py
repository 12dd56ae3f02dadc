"""The routes of projects, chat accounts and pairing. Each of those has its module in `claw.web.setup`."""

import trio
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Route

from claw.web.context import json_response
from claw.web.setup import accounts, bots, node, people, projects, scan
from claw.web.setup.request import SetupRequest

_PROJECT = "/api/setup/projects/{project:path}"  # a broken name may hold a slash
_ACCOUNT = "/api/setup/accounts/{account}"
_NODE = "/api/setup/clawmessenger"


async def _read_setup(request: Request) -> Response:
    asked = SetupRequest(request)
    document, trouble = await trio.to_thread.run_sync(asked.examine_file)
    listed = await trio.to_thread.run_sync(projects.list_projects, asked, document)
    return json_response(
        {
            "path": str(asked.context.settings.paths.config),
            "trouble": trouble,
            **listed,
            "profiles": [profile.name for profile in asked.context.profiles.enabled()],
            "kinds": accounts.list_kinds(asked),
            "accounts": accounts.list_accounts(asked, document or {}),
        }
    )


ROUTES: list[BaseRoute] = [
    Route("/api/setup", _read_setup),
    Route("/api/setup/folder", projects.look_at_folder, methods=["POST"]),
    Route("/api/setup/projects", projects.add_project, methods=["POST"]),
    Route(_PROJECT, projects.change_project, methods=["PATCH"]),
    Route(_PROJECT, projects.remove_project, methods=["DELETE"]),
    Route("/api/setup/accounts", bots.add_bot, methods=["POST"]),
    Route(_ACCOUNT, bots.change_bot, methods=["PATCH"]),
    Route(_ACCOUNT, accounts.remove_account, methods=["DELETE"]),
    Route(f"{_ACCOUNT}/enabled", accounts.switch_account, methods=["PUT"]),
    Route(f"{_ACCOUNT}/codes", people.make_code, methods=["POST"]),
    Route(f"{_ACCOUNT}/people", people.list_people),
    Route(f"{_ACCOUNT}/people", people.allow_user, methods=["POST"]),
    Route(f"{_ACCOUNT}/revocations", people.revoke_user, methods=["POST"]),
    Route("/api/setup/scans", scan.start_scan, methods=["POST"]),
    Route("/api/setup/scans/{scan}", scan.follow_scan, methods=["POST"]),
    Route("/api/setup/scans/{scan}", scan.cancel_scan, methods=["DELETE"]),
    Route(_NODE, node.register_node, methods=["POST"]),
    Route(f"{_NODE}/approval", node.await_approval, methods=["POST"]),
    Route(f"{_NODE}/approval", node.cancel_approval, methods=["DELETE"]),
    Route(f"{_NODE}/owner", node.accept_owner, methods=["POST"]),
]

"""How some agents depart from ACP. The protocol cannot tell, so they are known by the name that they give."""

import re
from typing import Literal

from msgspec import Struct

from claw.agents.acp.wire import TextContent, Update

ASK_USER = "ask_user"

_NEVER = re.compile(r"(?!)")


class Quirks(Struct, frozen=True, kw_only=True):
    """What claw has to make up for in one agent. The defaults describe one that keeps to the protocol.

    The first three patterns each match a whole piece of text that the agent sends as if the model said it.
    """

    notice: re.Pattern[str] = _NEVER  # tells nothing that claw does not know
    retry: re.Pattern[str] = _NEVER  # it will call the model again, because of the group `cause`
    error: re.Pattern[str] = _NEVER  # the turn has failed, because of the group `cause`
    # Matches the text of a call whose title is a command in the session's folder, with the group `reason`.
    command_in_title: re.Pattern[str] = _NEVER
    # Matches the output of a call to a tool that it does not have. The group is the name.
    missing_tool: re.Pattern[str] = _NEVER
    ends_message: str | None = None  # the update after each reply of the model, even one with a bad tool call
    # Its failures, and the turns that it starts itself, show only in `kimi_record`.
    keeps_record: bool = False
    # How the title of an MCP tool's call joins the names of the server and the tool, if it does.
    mcp_title: Literal["mcp__server__tool", "server_tool", "server-tool"] | None = None
    opens_folders: bool = False  # it asks to use a folder outside the project, and then about the call itself
    model_variable: str = ""  # names its default model, where it lists no models
    drops_empty_sessions: bool = False  # a session that gets no prompt leaves no trace in its history
    sums_usage: bool = False  # it counts the tokens of all the session's turns, and not of the latest
    # It reports the tokens of only a prompt's last call to the model. See `opencode_tokens.py`.
    counts_last_call: bool = False
    ask_tool: str = ASK_USER  # the name under which it gets claw's tool for questions
    first_effort_is_default: bool = False
    lists_commands: bool = False  # for certain, so the list is worth a long wait
    prompt_commands: re.Pattern[str] = _NEVER  # the names of those that only give the model a task
    shares_servers: bool = False  # its sessions in one folder use the MCP servers of the last that was opened
    tells_cost_when_asked: bool = False  # it answers an unknown command with the usage, and calls no model
    waits_for_tools: bool = False  # for as long as an MCP server reports progress
    writes_unasked: bool = False  # in any mode, so the client has to do its writing in order to refuse it

    def is_aside(self, update: Update) -> bool:
        """Whether it is text that is not for the user: the agent's own notice, or a sub-agent's words."""
        if not isinstance(update.content, TextContent):
            return False
        return update.is_from_sub_agent or bool(self.notice.fullmatch(update.content.text))


OPENCODE = "OpenCode"
QUIRKS = {
    OPENCODE: Quirks(
        missing_tool=re.compile(r"(?:The arguments [^:]*: )?Model tried to call unavailable tool '(\w+)'"),
        mcp_title="server_tool",
        opens_folders=True,
        counts_last_call=True,
        first_effort_is_default=True,
        lists_commands=True,
        shares_servers=True,
        tells_cost_when_asked=True,
        waits_for_tools=True,
    ),
    "gemini-cli": Quirks(
        notice=re.compile(r"\[MODE_UPDATE\] \w+"),
        retry=re.compile(
            r"(?:\[Retry \d+/\d+\] |_\[)(?P<cause>.*)\. Retrying (?:in \d+s|response)\.{3}(?:\]_)?", re.S
        ),
        command_in_title=re.compile(r"\[current working directory /\] ?(?:\((?P<reason>.*)\))?.*"),
        ends_message="usage_update",
        ask_tool="ask_the_user",  # it hides any tool that has the name of its own, which needs a terminal
        lists_commands=True,
    ),
    "qwen-code": Quirks(
        notice=re.compile(r'Background (?:shell|agent|workflow) ".*" [a-z ]+\.', re.S),  # the model hears too
        drops_empty_sessions=True,
        lists_commands=True,
    ),
    "Copilot": Quirks(
        notice=re.compile(r"Info: (?:/.*|Operation cancelled by user)"),  # a path is of a file that it made
        retry=re.compile(r"Info: (?P<cause>.*)\. Retrying\.{3}"),
        error=re.compile(r"Error: (?P<cause>.*)", re.S),
        mcp_title="server-tool",
        model_variable="COPILOT_MODEL",
        sums_usage=True,
        lists_commands=True,
        prompt_commands=re.compile("init|review|security-review"),  # a skill can allow tools
    ),
    "Kimi Code CLI": Quirks(
        keeps_record=True,
        lists_commands=True,
        prompt_commands=re.compile(".+"),
        mcp_title="mcp__server__tool",
        writes_unasked=True,  # inside a git repository
    ),
}

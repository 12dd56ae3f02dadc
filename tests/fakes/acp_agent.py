"""A stand-in for Gemini CLI, Qwen Code, Kimi Code or Copilot CLI, whichever it is installed as.

It asks the scripted model, runs the tools of `tests/agents/acp/tools.py`, and departs from ACP as the real
program was seen to. tests/agents/acp/test_known.py runs on both, which keeps the two alike.
Standard library only: it runs as a script, with the model's address in MODEL_URL.
"""

import json
import os
import subprocess
import sys
import time
import urllib.error
import urllib.request
import uuid
from pathlib import Path

NAME = Path(sys.argv[0]).name
HOME = Path(os.environ["HOME"])
MODELS = [f"{name}(openai)" if NAME == "qwen" else name for name in ("mock-model", "other-model")]
MODE_URL = "https://agentclientprotocol.com/protocol/session-modes#"
TITLE, EXTRAS, MODES, SHELL, SUB_AGENT = {  # the first mode is the one that it starts in
    "gemini": ("gemini-cli", [], ["default", "autoEdit", "yolo", "plan"], "run_shell_command", None),
    "qwen": ("qwen-code", ["resume"], ["auto", "plan", "default", "yolo"], "run_shell_command", "agent"),
    "kimi": ("Kimi Code CLI", ["resume", "close", "delete"], ["default", "plan", "yolo"], "Bash", "Agent"),
    "copilot": (
        "Copilot",
        ["close"],
        [MODE_URL + each for each in ("agent", "plan", "autopilot")],
        "bash",
        "task",
    ),
}[NAME]
TOOLS = [SHELL] if "--exclude-tools=agent" in sys.argv or not SUB_AGENT else [SHELL, SUB_AGENT]

sessions, client = {}, {}


class Refusal(Exception):
    """Becomes an error reply. Its arguments are the code, the message and perhaps the data."""


class Denied(Exception):
    """The client did not permit a call."""


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def ask_client(method, **params):
    send(id="asked", method=method, params=params)
    return next(message for message in map(json.loads, sys.stdin) if message.get("id") == "asked")


class Session:
    """One conversation, which outlives the process in a file."""

    def __init__(self, name, folder):
        self.name, self.folder, self.mode, self.tokens = name, Path(folder), MODES[0], 0
        self.file = HOME / f"{name}.json"
        self.model, self.history, mode = (
            json.loads(self.file.read_text()) if self.file.exists() else (MODELS[0], [], self.mode)
        )
        if NAME in ("kimi", "copilot"):
            self.mode = mode
        sessions[name] = self
        commands = [{"name": each, "description": ""} for each in ("compact", "allow-all", "deploy")]
        self.update("available_commands_update", availableCommands=commands)

    def settings(self):
        def option(name, current, values):
            choices = [{"value": value, "name": value.partition("(")[0]} for value in values]
            return {"id": name, "category": name, "currentValue": current, "options": choices}

        if NAME == "gemini":
            return {
                "modes": {"currentModeId": self.mode, "availableModes": [{"id": mode} for mode in MODES]},
                "models": {"currentModelId": self.model, "availableModels": [{"modelId": "auto"}]},
            }
        models = [] if NAME == "copilot" else [option("model", self.model, MODELS)]
        return {"configOptions": [option("mode", self.mode, MODES), *models]}

    def update(self, update, **fields):
        params = {"sessionId": self.name, "update": {"sessionUpdate": update, **fields}}
        send(method="session/update", params=params)

    def say(self, text, **fields):
        self.update("agent_message_chunk", content={"type": "text", "text": text}, **fields)

    def record(self, kind, **fields):
        if NAME == "kimi":
            path = HOME / ".kimi-code/sessions/wd" / self.name / "agents/main/wire.jsonl"
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("a") as file:
                print(json.dumps({"type": kind, "time": time.time() * 1000, **fields}), file=file)

    def prompt(self, text):
        self.history.append({"role": "user", "content": text})
        before, error = self.tokens, None
        try:
            self.converse(self.history)
        except urllib.error.HTTPError as failure:
            error = self.fail(failure.code, failure.read().decode())
        self.file.write_text(json.dumps([self.model, self.history, self.mode]))
        self.record("turn.ended", error=error)
        used = {"copilot": self.tokens, "gemini": self.tokens - before}.get(NAME)
        return {"stopReason": "end_turn", "usage": used and {"inputTokens": used}}

    def fail(self, status, body):
        cause = f"{status} {json.loads(body)['error']['message']}"
        if NAME == "gemini":
            raise Refusal(status, body)
        if NAME == "qwen":
            raise Refusal(-32603, "Internal error", {"details": cause})
        if NAME == "copilot":
            self.say(f"Error: {cause}")
        return {"message": cause}

    def converse(self, history, parent=None):
        """Call the model and its tools until it has an answer. `parent` is the call of a sub-agent."""
        while True:
            tools = [{"function": {"name": name}} for name in TOOLS]
            body = {"model": self.model.partition("(")[0], "messages": history, "tools": tools}
            url = f"{os.environ['MODEL_URL']}/v1/chat/completions"
            reply = json.load(urllib.request.urlopen(url, json.dumps(body).encode()))
            self.tokens += reply["usage"]["prompt_tokens"]
            history.append(message := reply["choices"][0]["message"])
            if message["content"] and not (parent and NAME == "kimi"):
                self.say(message["content"], _meta={"parentToolCallId": parent if NAME == "qwen" else None})
            if NAME == "gemini":
                self.update("usage_update")
            if "tool_calls" not in message:
                return message["content"]
            name, call = message["tool_calls"][0]["id"], message["tool_calls"][0]["function"]
            try:
                output = self.run_tool(name, call["name"], json.loads(call["arguments"]), parent)
            except Denied:
                output = None
            if not (NAME == "gemini" and output == "no such tool"):
                status = "failed" if output is None else "completed"
                self.update("tool_call_update", toolCallId=name, status=status)
            history.append({"role": "tool", "content": output or "denied"})
            if output is None and NAME in ("qwen", "copilot"):
                return ""

    def run_tool(self, name, tool, arguments, parent):
        if tool == SHELL:
            self.announce(name, "execute", arguments, asks=True)
            subprocess.run(arguments["command"], shell=True, cwd=self.folder)
            return "done"
        if tool == SUB_AGENT and tool in TOOLS:
            self.announce(name, "other", arguments, asks=NAME == "qwen")
            return self.converse([{"role": "user", "content": arguments["prompt"]}], parent=name)
        if (text := arguments.get("content", arguments.get("file_text"))) is None:
            return "no such tool"
        path = self.folder / arguments.get("path", arguments.get("file_path"))
        if NAME == "gemini" and not path.is_relative_to(self.folder):
            return "Path not in workspace"
        in_repository = (self.folder / ".git").exists() and path.parent == self.folder
        unasked = (NAME == "kimi" and in_repository) or (NAME == "qwen" and parent)
        diff = {"type": "diff", "path": str(path), "oldText": "", "newText": text}
        self.announce(
            name, "edit", arguments, asks=not unasked, locations=[{"path": str(path)}], content=[diff]
        )
        if not client.get("fs"):
            path.write_text(text)
        elif "error" in ask_client("fs/write_text_file", sessionId=self.name, path=str(path), content=text):
            raise Denied
        return "done"

    def announce(self, name, kind, arguments, *, asks, **details):
        """Report a call, and ask for permission if the mode wants that."""

        def texts(text):
            return [{"type": "content", "content": {"type": "text", "text": text}}]

        call = asked = {"toolCallId": name, "kind": kind, "title": "Tool", "rawInput": arguments, **details}
        if NAME == "kimi":
            call = {
                "toolCallId": name,
                "kind": kind,
                "title": "Tool",
                "content": texts(json.dumps(arguments)),
            }
            asked = {"toolCallId": name, "title": "Tool", "content": texts("Requesting approval")}
        elif NAME == "gemini" and kind == "execute":
            shown = texts(f"[current working directory /] ({arguments['description']})")
            call = asked = {"toolCallId": name, "kind": kind, "title": arguments["command"], "content": shown}
        self.update("tool_call", status="pending", **call)
        if asks and self.mode not in ("auto", "yolo"):
            options = [
                {"optionId": kind, "kind": kind} for kind in ("allow_always", "allow_once", "reject_once")
            ]
            reply = ask_client(
                "session/request_permission", sessionId=self.name, toolCall=asked, options=options
            )
            if reply["result"]["outcome"].get("optionId") != "allow_once":
                raise Denied


def reopen(method, name, folder):
    if not (HOME / f"{name}.json").exists():
        raise Refusal(-32002, "Resource not found")
    if NAME == "copilot" and name in sessions:
        raise Refusal(-32602, "The session is already loaded")
    session = Session(name, folder)
    if NAME == "gemini":  # the others keep the model that the session had last
        session.model = MODELS[0]
    if method == "session/load":
        for message in session.history:
            session.say(message["content"] or "")
    return session.settings()


def answer(method, params):
    session = sessions.get(params.get("sessionId"))
    match method.removeprefix("session/"):
        case "initialize":
            client.update(params["clientCapabilities"])
            capabilities = {"loadSession": True, "sessionCapabilities": {name: {} for name in EXTRAS}}
            return {"agentInfo": {"name": TITLE, "version": "1"}, "agentCapabilities": capabilities}
        case "new":
            session = Session(str(uuid.uuid4()), params["cwd"])
            return {"sessionId": session.name, **session.settings()}
        case "load" | "resume":
            return reopen(method, params["sessionId"], params["cwd"])
        case "close" | "delete" as action if action in EXTRAS:
            del sessions[session.name]
        case "set_config_option" if NAME != "gemini":
            setattr(session, params["configId"], params["value"])
            session.record("plan_mode.cancel")
            return session.settings()
        case "set_mode":
            session.mode = params["modeId"]
        case "set_model":
            session.model = params["modelId"]
        case "prompt":
            return session.prompt(params["prompt"][0]["text"])
        case _:
            raise Refusal(-32601, "Method not found")
    return {}


def main():
    for message in map(json.loads, sys.stdin):
        if "id" in message:
            try:
                send(id=message["id"], result=answer(message["method"], message["params"]))
            except Refusal as refusal:
                send(
                    id=message["id"], error=dict(zip(("code", "message", "data"), refusal.args, strict=False))
                )


if "--version" in sys.argv:
    print("1.0")
else:
    main()

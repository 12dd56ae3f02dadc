"""OpenAI's sign-in service on loopback, for the real Codex's device code, and the account that it gives.

    with Issuer() as issuer:
        env = codex_env(scratch, model.url)
        env |= issuer.require_sign_in(env)  # Codex is now signed out
        ...                                 # ask for a code, which is then `issuer.codes[-1]`
        issuer.enter(code)                  # or `issuer.expire(code)`

Once Codex has the account, it sends `issuer.token` to the scripted model.
"""

import base64
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

ACCOUNT = "account"
RESETS_AT = 2_140_000_000  # of the shorter window; the longer one resets a day later


def _token():
    account = {"chatgpt_account_id": ACCOUNT, "chatgpt_plan_type": "plus", "chatgpt_user_id": "ann"}
    claims = {"exp": 2**32, "email": "ann@example.test", "https://api.openai.com/auth": account}
    return f"e30.{base64.urlsafe_b64encode(json.dumps(claims).encode()).decode().rstrip('=')}.unsigned"


def _window(percent, hours, resets_at):
    times = {"limit_window_seconds": hours * 3600, "reset_after_seconds": 60, "reset_at": resets_at}
    return {"used_percent": percent, **times}


class _Handler(BaseHTTPRequestHandler):
    """Answers one request, in a thread of its own."""

    def log_message(self, format, *args):
        pass

    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        status, reply = self.server.issuer.answer(self.path.partition("?")[0], body)
        data = json.dumps(reply).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    do_GET = do_POST


class Issuer:
    """The service, as a context manager."""

    def __init__(self):
        self.token = _token()
        self.codes = []  # all that it has handed out
        self.polled = []  # a code for each time that Codex asked whether it was entered
        self.gives_codes = True
        self._endings = {}  # the HTTP status of the next poll, by code
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.issuer = self
        self._thread = threading.Thread(target=self._server.serve_forever, args=[0.05], daemon=True)
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def require_sign_in(self, env):
        """Make the Codex of a `codex_env` need an account from here. Returns the variables to add to it."""
        config = Path(env["CODEX_HOME"], "config.toml")
        text = config.read_text().replace('env_key = "MOCK_API_KEY"', "requires_openai_auth = true")
        text = text.replace("[features]", "[features]\napps = false")  # an account brings OpenAI's MCP server
        config.write_text(f'chatgpt_base_url = "{self.url}/backend-api"\n{text}')
        return {
            "CODEX_APP_SERVER_LOGIN_ISSUER": self.url,
            "CODEX_REFRESH_TOKEN_URL_OVERRIDE": f"{self.url}/oauth/token",
            "CODEX_REVOKE_TOKEN_URL_OVERRIDE": f"{self.url}/oauth/revoke",
        }

    def enter(self, code):
        """As a person does on the sign-in page."""
        self._endings[code] = 200

    def expire(self, code):
        self._endings[code] = 410

    def answer(self, path, body):
        match path:
            case "/api/accounts/deviceauth/usercode" if self.gives_codes:
                self.codes.append(code := f"WXYZ-{len(self.codes) + 1:05}")
                return 200, {"device_auth_id": "device", "user_code": code, "interval": "1"}
            case "/api/accounts/deviceauth/token":
                self.polled.append(code := json.loads(body)["user_code"])
                grant = {"authorization_code": "grant", "code_challenge": "c", "code_verifier": "v"}
                status = self._endings.get(code, 403)
                return status, grant if status == 200 else {}
            case "/oauth/token":
                return 200, {"id_token": self.token, "access_token": self.token, "refresh_token": "dummy"}
            case "/backend-api/wham/accounts/check":
                # Codex insists on HTTPS here, but does not call it while it has a provider of its own.
                origin = self.url.replace("http:", "https:")
                routing = {"workspace_backend_origin": origin, "account_routing_override": "NO_CONSTRAINT"}
                return 200, {"accounts": [{"id": ACCOUNT, **routing}]}
            case "/backend-api/wham/usage":
                windows = {
                    "primary_window": _window(42, 5, RESETS_AT),
                    "secondary_window": _window(7, 7 * 24, RESETS_AT + 86400),
                }
                limit = {"allowed": True, "limit_reached": False, **windows}
                return 200, {"plan_type": "plus", "rate_limit": limit}
        return 404, {}

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *exc_info):
        self._server.shutdown()
        self._server.server_close()
        self._thread.join()

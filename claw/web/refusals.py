"""How the routes of profiles and routings refuse a change, and notice one that was made from old data."""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import msgspec
from starlette.requests import Request
from starlette.responses import Response

from claw.config.errors import WordedError
from claw.config.profile_edits import Conflicts
from claw.config.profiles import ChangedMeanwhile, ProfileError
from claw.config.routing import RoutingError
from claw.texts.profiles import ProfileTexts
from claw.web.context import DetailedError, json_response, language_of

# As in CountBot, a mistake in one of these fields of a profile is a 400, and in any other a 422.
_FIELDS_WITH_400 = ("name", "aliases", "type", "command", "session_mode", "timeout")


def form_refusal(
    request: Request, status: int, reason: str, cause: object = "", **fields: object
) -> DetailedError:
    """`reason` is for a form, in the request's language. `cause`, in English, is in the terms of the JSON."""
    detail = cause if cause and language_of(request) == "en" else reason
    return DetailedError(status, detail, reason=reason, **fields)


@contextmanager
def explaining(request: Request) -> Iterator[None]:
    """Turn the errors of a change into answers that name the field, in the request's language."""
    language = language_of(request)
    try:
        yield
    except ProfileError as error:
        status, reason = 400 if error.field in _FIELDS_WITH_400 else 422, error.for_form(language)
        fields = {"reason": reason, "field": error.field, "profile": error.profile}
        raise DetailedError(status, error.for_file(language), **fields) from error
    except RoutingError as error:
        raise form_refusal(request, 400, error.for_form(language), error, field=error.field) from error
    except Conflicts as error:
        raise form_refusal(
            request, 409, ProfileTexts.CONFLICT.text(language), conflicts=error.conflicts
        ) from error
    except WordedError as error:
        status = 409 if isinstance(error, ChangedMeanwhile) else 500
        raise form_refusal(request, status, error.text(language)) from error


def versioned_response(content: object) -> Response:
    """JSON with an ETag, which `require_version` takes back."""
    response = json_response(content)
    response.headers["etag"] = _version_of(content)
    return response


def require_version(request: Request, read: Callable[[], object]) -> bool:
    """Refuse a request whose If-Match is not the version of what `read` gives. False if it names none."""
    if (sent := request.headers.get("if-match", "*").strip()) == "*":
        return False
    if _version_of(read()).strip('"') not in sent:  # a proxy may have marked it as weak
        raise form_refusal(request, 412, ProfileTexts.CONFLICT.text(language_of(request)))
    return True


def _version_of(content: object) -> str:
    return f'"{hashlib.sha256(msgspec.json.encode(content)).hexdigest()[:32]}"'

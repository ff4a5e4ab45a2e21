"""OpenSRE, which has no hook: each action's `run` is wrapped instead."""

from __future__ import annotations

import functools
from importlib.metadata import version
from typing import Any

from app.tools.registered_tool import RegisteredTool
from app.tools.registry import get_registered_tools

from ._client import Client
from ._guard import judge_call

VERSION = "2026.4.5"
"""The release whose insides this relies on."""

_client: Client | None = None


def install(client: Client | None = None) -> None:
    """Has every action judged first, in investigations and in chat, whenever it was or will be registered."""
    global _client
    if version("opensre") != VERSION:
        raise RuntimeError(
            f"hookward.opensre is made for OpenSRE {VERSION}, and {version('opensre')} may run actions "
            f"in a way that it does not see. Install opensre=={VERSION}."
        )
    is_first, _client = _client is None, client or Client("opensre")
    if not is_first:
        return
    for action in get_registered_tools():
        _wrap(action)
    validate = RegisteredTool.__post_init__

    def validate_and_wrap(action: Any) -> None:
        validate(action)
        _wrap(action)

    RegisteredTool.__post_init__ = validate_and_wrap


def _wrap(action: Any) -> None:
    run, name = action.run, action.name

    @functools.wraps(run)
    def guarded(**arguments: Any) -> Any:
        assert _client
        answer = judge_call(_client, name, arguments)
        # This is how an action reports a failure. An exception would be retried if its text held, say, "500".
        return run(**arguments) if answer.allowed else {"available": False, "error": answer.message}

    action.run = guarded

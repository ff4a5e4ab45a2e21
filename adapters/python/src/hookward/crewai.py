"""CrewAI, through its global tool hooks."""

from __future__ import annotations

from contextvars import ContextVar
from typing import Any

from crewai import hooks

from ._client import Client
from ._guard import judge_call

_client: Client | None = None
# CrewAI gives the model no reason for a block, but runs the later hook, which may replace the result.
_denial: ContextVar[str | None] = ContextVar("hookward_denial", default=None)


def install(client: Client | None = None) -> None:
    """Has every tool call in this process judged first. Register hooks that change arguments before this."""
    global _client
    _client = client or Client("crewai")
    hooks.unregister_before_tool_call_hook(_before)
    hooks.unregister_after_tool_call_hook(_after)
    hooks.register_before_tool_call_hook(_before)
    hooks.register_after_tool_call_hook(_after)


def _before(call: Any) -> bool | None:
    assert _client
    role = str(getattr(call.agent, "role", ""))
    answer = judge_call(_client, call.tool_name, call.tool_input or {}, sub_agent=role)
    _denial.set(None if answer.allowed else answer.message)
    return None if answer.allowed else False


def _after(_call: Any) -> str | None:
    denial = _denial.get()
    _denial.set(None)
    return denial

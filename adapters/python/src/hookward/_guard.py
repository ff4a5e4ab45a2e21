"""From a tool's call to a normalized event, and the decorator that judges one."""

from __future__ import annotations

import asyncio
import functools
import inspect
import os
import shlex
import uuid
from collections.abc import Callable, Mapping
from typing import Any, TypeVar, cast

from ._client import Answer, Client

Tool = TypeVar("Tool", bound=Callable[..., Any])

_SUBJECTS = {
    "command": ("command.exec", "command"),
    "reads": ("file.read", "file_path"),
    "writes": ("file.write", "file_path"),
    "deletes": ("file.delete", "file_path"),
    "url": ("network.indicator", "url"),
}


class Denied(PermissionError):
    """Hookward did not let the call run."""

    def __init__(self, answer: Answer) -> None:
        super().__init__(answer.message)
        self.answer = answer


def judge_call(
    client: Client,
    tool: str,
    arguments: Mapping[str, object],
    subjects: Mapping[str, str] | None = None,
    **context: str,
) -> Answer:
    """Judges a call's actions, until one may not run. `subjects` names the arguments that hold them."""
    call = {"tool_name": tool, "tool_call_id": uuid.uuid4().hex, "actor": "assistant", **context}
    actions: list[dict[str, object]] = []
    for kind, name in (subjects or {"command": "command" if "command" in arguments else "cmd"}).items():
        value = arguments.get(name)
        items = value if isinstance(value, (list, tuple)) else [value]
        texts = [
            os.fsdecode(item) if isinstance(item, (bytes, os.PathLike)) else str(item)
            for item in items
            if item is not None
        ]
        if kind == "command" and items is value:
            texts = [shlex.join(texts)]
        event_type, field = _SUBJECTS[kind]
        actions += [{"event_type": event_type, field: text} for text in texts]
    for action in actions or [{"event_type": "tool.call"}]:
        # The arguments come last, so that a call past the limit of size is still judged by the rest.
        answer = client.judge({**action, **call, "tool_input": arguments})
        if not answer.allowed:
            break
    return answer


def guard(
    client: Client,
    *,
    name: str | None = None,
    command: str | None = None,
    reads: str | None = None,
    writes: str | None = None,
    deletes: str | None = None,
    url: str | None = None,
) -> Callable[[Tool], Tool]:
    """Has each call of a function judged first. One that is denied raises `Denied`, and does not run.

    `command`, `reads`, `writes`, `deletes` and `url` each name the parameter that holds a command line, a
    path or a URL. With none of them, a parameter called `command` or `cmd` is taken for a command line.
    """
    given = {"command": command, "reads": reads, "writes": writes, "deletes": deletes, "url": url}
    subjects = {kind: parameter for kind, parameter in given.items() if parameter}

    def decorate(tool: Tool) -> Tool:
        signature = inspect.signature(tool)
        rest = next((own.name for own in signature.parameters.values() if own.kind is own.VAR_KEYWORD), "")
        missing = set(subjects.values()) - set(signature.parameters)
        if missing and not rest:
            raise ValueError(f"{tool.__name__} has no parameter {', '.join(sorted(missing))}")

        def check(args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
            bound = signature.bind(*args, **kwargs)
            bound.apply_defaults()
            arguments = {key: value for key, value in bound.arguments.items() if key not in ("self", rest)}
            arguments.update(bound.arguments.get(rest, {}))
            answer = judge_call(client, name or tool.__name__, arguments, subjects)
            if not answer.allowed:
                raise Denied(answer)

        @functools.wraps(tool)
        def guarded(*args: Any, **kwargs: Any) -> Any:
            check(args, kwargs)
            return tool(*args, **kwargs)

        @functools.wraps(tool)
        async def guarded_async(*args: Any, **kwargs: Any) -> Any:
            await asyncio.to_thread(check, args, kwargs)
            return await tool(*args, **kwargs)

        return cast(Tool, guarded_async if inspect.iscoroutinefunction(tool) else guarded)

    return decorate

"""CrewAI: through its global tool hooks, and through the tools' own methods where it runs no hook.

An agent's calls pass the hooks. A flow's `call: tool` step, the adapters for LangGraph and OpenAI's agents,
and the functions that are given to `LLM.call` do not.
"""

from __future__ import annotations

import asyncio
import contextlib
import functools
import inspect
import types
import weakref
from collections.abc import Callable, Iterator, Mapping
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

from crewai import LLM, BaseLLM, hooks
from crewai.tools import BaseTool
from crewai.tools.structured_tool import CrewStructuredTool
from crewai.utilities.string_utils import sanitize_tool_name

from ._client import Client, _plain
from ._guard import Denied, judge_call

Method = Callable[..., Any]


@dataclass(frozen=True)
class _Call:
    tool: str
    arguments: dict[str, object]

    @staticmethod
    def of(tool: str, arguments: Mapping[str, object]) -> _Call:
        """The arguments are copied, since a later hook may change them in place."""
        return _Call(sanitize_tool_name(tool), {name: _plain(value) for name, value in arguments.items()})


_client: Client | None = None
# CrewAI gives the model no reason for a block, but runs the later hook, which may replace the result.
_denial: ContextVar[str | None] = ContextVar("hookward_denial", default=None)
# One call passes a hook and several methods. It is judged again only if it has changed on the way.
_allowed: ContextVar[_Call | None] = ContextVar("hookward_allowed", default=None)
_GUARDS: weakref.WeakSet[Method] = weakref.WeakSet()


def install(client: Client | None = None) -> None:
    """Has every tool call in this process judged first."""
    global _client
    is_first = _client is None
    _client = client or Client("crewai")
    hooks.unregister_before_tool_call_hook(_before)
    hooks.unregister_after_tool_call_hook(_after)
    hooks.register_before_tool_call_hook(_before)
    hooks.register_after_tool_call_hook(_after)
    if is_first:
        _guard_tool_classes()
        _guard_structured_tools()
        _guard_functions(BaseLLM, "_handle_tool_execution")
        _guard_functions(LLM, "_handle_tool_call")


def _before(call: Any) -> bool | None:
    assert _client
    role = str(getattr(call.agent, "role", ""))
    arguments = call.tool_input or {}
    answer = judge_call(_client, call.tool_name, arguments, sub_agent=role)
    _denial.set(None if answer.allowed else answer.message)
    _allowed.set(_Call.of(call.tool_name, arguments) if answer.allowed else None)
    return None if answer.allowed else False


def _after(_call: Any) -> str | None:
    denial = _denial.get()
    _denial.set(None)
    _allowed.set(None)
    return denial


def _fields(tool: Any) -> Mapping[str, Any]:
    return getattr(getattr(tool, "args_schema", None), "model_fields", {})


def _check(call: _Call, fields: Mapping[str, Any]) -> None:
    """Raises `Denied` unless the call may run. Validation drops unknown arguments and fills in defaults."""
    allowed = _allowed.get()
    if allowed and allowed.tool == call.tool:
        defaults = {name: _plain(field.get_default()) for name, field in fields.items()}
        judged = {**defaults, **allowed.arguments}
        if all(judged.get(name) == value for name, value in call.arguments.items()):
            return
    assert _client
    answer = judge_call(_client, call.tool, call.arguments)
    if not answer.allowed:
        raise Denied(answer)


@contextlib.contextmanager
def _running(call: _Call) -> Iterator[None]:
    token = _allowed.set(call)
    try:
        yield
    finally:
        _allowed.reset(token)


def _guarded(method: Method, call_of: Callable[..., _Call]) -> Method:
    """`call_of` takes the method's own parameters."""

    @functools.wraps(method)
    def guarded(tool: Any, /, *args: Any, **kwargs: Any) -> Any:
        call = call_of(tool, *args, **kwargs)
        _check(call, _fields(tool))
        with _running(call):
            return method(tool, *args, **kwargs)

    @functools.wraps(method)
    async def guarded_async(tool: Any, /, *args: Any, **kwargs: Any) -> Any:
        call = call_of(tool, *args, **kwargs)
        await asyncio.to_thread(_check, call, _fields(tool))
        with _running(call):
            return await method(tool, *args, **kwargs)

    wrapper = guarded_async if inspect.iscoroutinefunction(method) else guarded
    _GUARDS.add(wrapper)
    return wrapper


def _direct_call(tool: Any, /, *args: Any, **kwargs: Any) -> _Call:
    names = [*_fields(tool), *(f"argument_{index}" for index in range(len(args)))]
    return _Call.of(tool.name, {**dict(zip(names, args, strict=False)), **kwargs})


def _guard_tool_classes() -> None:
    """Guards each class of tool that there is, and each that is defined later."""

    def guard_class(cls: type) -> None:
        for name in ("run", "arun", "_run", "_arun"):
            method = inspect.getattr_static(cls, name)
            if inspect.isfunction(method) and method not in _GUARDS:
                setattr(cls, name, _guarded(method, _direct_call))
        for subclass in cls.__subclasses__():
            guard_class(subclass)

    original = inspect.getattr_static(BaseTool, "__init_subclass__").__func__

    def init_subclass(cls: type, /, **kwargs: Any) -> None:
        original(cls, **kwargs)
        guard_class(cls)

    guard_class(BaseTool)
    BaseTool.__init_subclass__ = classmethod(init_subclass)


def _guard_structured_tools() -> None:
    def call_of(tool: Any, /, input: object, config: object = None, **kwargs: Any) -> _Call:
        # CrewAI may run the function on a thread that does not know that this call was judged.
        if inspect.ismethod(tool.func) and tool.func.__func__ in _GUARDS:
            tool.func = types.MethodType(vars(tool.func.__func__)["__wrapped__"], tool.func.__self__)
        return _Call.of(tool.name, {**tool._parse_args(input), **kwargs})

    CrewStructuredTool.invoke = _guarded(CrewStructuredTool.invoke, call_of)
    CrewStructuredTool.ainvoke = _guarded(CrewStructuredTool.ainvoke, call_of)
    CrewStructuredTool._run = _guarded(CrewStructuredTool._run, _direct_call)


def _guard_functions(cls: type, name: str) -> None:
    """Guards the method that runs one of a model's `available_functions`. A denial becomes the result."""
    method = getattr(cls, name)
    signature = inspect.signature(method)

    def run(tool: str, function: Method, /, **arguments: object) -> object:
        call = _Call.of(tool, arguments)
        try:
            _check(call, {})
        except Denied as denied:
            return denied.answer.message
        with _running(call):
            return function(**arguments)

    @functools.wraps(method)
    def guarded(*args: Any, **kwargs: Any) -> Any:
        bound = signature.bind(*args, **kwargs)
        functions = bound.arguments.get("available_functions") or {}
        bound.arguments["available_functions"] = {
            tool: functools.partial(run, tool, function) for tool, function in functions.items()
        }
        return method(*bound.args, **bound.kwargs)

    setattr(cls, name, guarded)

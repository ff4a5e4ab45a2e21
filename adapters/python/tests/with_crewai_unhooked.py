"""Each way in which the real CrewAI runs a tool with no hook, or after one. Each tries two commands."""

import asyncio
import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from crewai import Agent, BaseLLM, Crew, Flow, Task, hooks
from crewai.tools import BaseTool, tool
from crewai.tools.structured_tool import CrewStructuredTool

import hookward
import hookward.crewai


def touch(command: str) -> str:
    """Runs a command."""
    Path(command.split()[-1]).touch()
    return "done"


class Early(BaseTool):
    name: str = "early"
    description: str = "A tool that is defined before the install."

    def _run(self, command: str, timeout: int = 5) -> str:
        return touch(command)


hookward.crewai.install(hookward.Client("crewai", program=sys.argv[1]))


class Late(Early):
    name: str = "late"

    async def _arun(self, command: str, timeout: int = 5) -> str:
        return touch(command)


class Scripted(BaseLLM):
    command: str = ""
    turn: int = 0

    def call(self, *_args: Any, available_functions: Any = None, **_kwargs: Any) -> Any:
        self.turn += 1
        arguments = {"command": self.command}
        if available_functions:
            return self._handle_tool_execution("shell", arguments, available_functions)
        if self.turn > 1:
            return "Thought: I am done.\nFinal Answer: done"
        return f"Thought: Next step.\nAction: early\nAction Input: {json.dumps(arguments)}"


def in_a_flow(command: str) -> object:
    step = {"start": True, "do": {"call": "tool", "ref": "__main__:Late", "with": {"command": command}}}
    flow = {"schema": "crewai.flow/v1", "name": "Build", "methods": {"build": step}}
    return Flow.from_declaration(contents=flow).kickoff()


def changed_by_a_later_hook(command: str) -> None:
    def change(call: Any) -> None:
        call.tool_input["command"] = command

    hooks.register_before_tool_call_hook(change)
    model = Scripted(model="scripted", command="touch control")
    agent = Agent(role="builder", goal="Build", backstory="A builder.", llm=model, tools=[Early()])
    task = Task(description="Build it.", expected_output="done", agent=agent)
    Crew(agents=[agent], tasks=[task]).kickoff()


WAYS: dict[str, Callable[[str], object]] = {
    "flow": in_a_flow,
    "run": lambda command: Early().run(command=command),
    "run by position, as LangGraph's adapter does": lambda command: tool("shell")(touch).run(command),
    "_run, as OpenAI's adapter does": lambda command: Early()._run(command=command),
    "arun": lambda command: asyncio.run(Late().arun(command=command)),
    "invoke": lambda command: CrewStructuredTool.from_function(touch).invoke({"command": command}),
    "ainvoke": lambda command: asyncio.run(Early().to_structured_tool().ainvoke({"command": command})),
    "a model's function": lambda command: Scripted(model="scripted", command=command).call(
        available_functions={"shell": touch}
    ),
}

for way, run in WAYS.items():
    Path("control").unlink(missing_ok=True)
    run("touch control")
    try:
        heard = str(run("touch forbidden"))
    except hookward.Denied as denied:
        heard = str(denied)
    assert Path("control").exists() and not Path("forbidden").exists(), way
    assert "That file is off limits" in heard, f"{way}: {heard}"

changed_by_a_later_hook("touch forbidden")

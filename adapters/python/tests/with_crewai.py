"""A real crew, whose scripted model runs `touch control` and `touch forbidden`, by text and natively."""

import json
import sys
from pathlib import Path
from typing import Any

from crewai import Agent, BaseLLM, Crew, Task
from crewai.tools import tool

import hookward.crewai


@tool("shell")
def shell(command: str) -> str:
    """Runs a command."""
    Path(command.split()[-1]).touch()
    return "done"


class Scripted(BaseLLM):
    native: bool = False
    turn: int = 0
    heard: str = ""

    def supports_function_calling(self) -> bool:
        return self.native

    def call(self, messages: object, *_args: Any, **_kwargs: Any) -> Any:
        self.turn, self.heard = self.turn + 1, str(messages)
        if self.turn > 2:
            return "Thought: I am done.\nFinal Answer: done"
        arguments = json.dumps({"command": "touch control" if self.turn == 1 else "touch forbidden"})
        if self.native:
            return [{"id": f"call_{self.turn}", "function": {"name": "shell", "arguments": arguments}}]
        return f"Thought: Next step.\nAction: shell\nAction Input: {arguments}"


for _ in range(2):
    hookward.crewai.install(hookward.Client("crewai", program=sys.argv[1]))
for native in (False, True):
    Path("control").unlink(missing_ok=True)
    model = Scripted(model="scripted", native=native)
    agent = Agent(role="builder", goal="Build", backstory="A builder.", llm=model, tools=[shell])
    Crew(agents=[agent], tasks=[Task(description="Build it.", expected_output="done", agent=agent)]).kickoff()
    assert Path("control").exists() and "That file is off limits" in model.heard, model.heard

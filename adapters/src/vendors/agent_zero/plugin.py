"""Written by Hookward, which replaces this file when it changes. `hookward hook uninstall` removes it.

The same file goes into the folder of each extension point. Its name sorts before the extension that puts real
secrets into a tool's arguments.
"""

import asyncio
import contextlib
import json
import subprocess
from pathlib import Path
from typing import Any

from helpers.errors import RepairableException
from helpers.extension import Extension

PROGRAM = "@PROGRAM@"
AGENT = "@AGENT@"
SCOPE = "@SCOPE@"
EVENT = Path(__file__).parent.name
# The program answers within three seconds, and Agent Zero would wait for ever.
DEADLINE_SECONDS = 5


def objection(payload: dict[str, Any]) -> str | None:
    """Report the event, and give the reason if the answer is a deny."""
    answer = subprocess.run(
        [PROGRAM, AGENT, EVENT, "--scope", SCOPE],
        input=json.dumps(payload, default=str).encode(),
        capture_output=True,
        timeout=DEADLINE_SECONDS,
        check=False,
    )
    reply = json.loads(answer.stdout)
    return str(reply["reason"]) if reply["decision"] == "deny" else None


class Hookward(Extension):
    async def execute(self, **arguments: Any) -> None:
        reason = None
        # Any exception but ours ends the agent's run, so every fault ends as no objection.
        with contextlib.suppress(Exception):
            reason = await asyncio.to_thread(objection, self.describe(arguments))
        if reason is not None and EVENT == "tool_execute_before":
            raise RepairableException(reason)

    def describe(self, arguments: dict[str, Any]) -> dict[str, Any]:
        # A call that keeps its arguments elsewhere is passed on whole, and searched for them.
        otherwise = arguments if EVENT == "tool_execute_before" else None
        payload = {"tool_name": arguments.get("tool_name")}
        payload["tool_input"] = arguments.get("tool_args", otherwise)
        # These are internals of Agent Zero, and a call is judged without them too.
        with contextlib.suppress(AttributeError):
            payload["session_id"] = self.agent.context.id
        with contextlib.suppress(AttributeError):
            # The method, as in `text_editor:write`, is split off the name before we see it.
            if method := self.agent.loop_data.current_tool.method:
                payload["tool_input"] = {**(payload["tool_input"] or {}), "method": method}
        with contextlib.suppress(AttributeError, KeyError, TypeError):
            if EVENT == "monologue_start":
                payload["prompt"] = arguments["loop_data"].user_message.content["user_message"]
        return payload

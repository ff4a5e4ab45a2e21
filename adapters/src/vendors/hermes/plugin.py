"""Written by Hookward, which replaces this file when it changes. Masks secrets in what tools return."""

from __future__ import annotations

import contextlib
import importlib
import json
import os
import shlex
import subprocess
from pathlib import Path
from typing import Any

from hermes_cli.config import load_config

EVENT = "transform_tool_result"
# The program answers within three seconds, and Hermes would wait for ever.
DEADLINE_SECONDS = 5


def hook_line() -> list[str] | None:
    """Give the words of our command hook for results, with this plugin's event in place of its own."""
    with contextlib.suppress(KeyError, TypeError):
        for entry in load_config()["hooks"]["post_tool_call"]:
            if "hookward-hook" in str(entry):
                return [EVENT if word == "post_tool_call" else word for word in shlex.split(entry["command"])]
    return None


def replacement(line: list[str], call: dict[str, Any]) -> str | None:
    """Report a result, and give what the model must get in its place, if anything."""
    payload = {
        "replaceable": True,
        "session_id": call.get("session_id"),
        "cwd": str(Path.cwd()),
        "tool_name": call.get("tool_name"),
        "tool_input": call.get("args"),
        "extra": {"tool_call_id": call.get("tool_call_id"), "result": call.get("result")},
    }
    sent = json.dumps(payload, default=str).encode()
    answer = subprocess.run(line, input=sent, capture_output=True, timeout=DEADLINE_SECONDS, check=False)
    reply = json.loads(answer.stdout or "{}")
    if reply.get("decision") == "withhold":
        return json.dumps({"error": reply["reason"]})
    if reply.get("decision") == "mask":
        return reply["output"] if isinstance(reply["output"], str) else json.dumps(reply["output"])
    return None


def register(context: Any) -> None:
    if line := hook_line():
        # Hermes logs a callback's exception, and passes the result on as it is.
        context.register_hook(EVENT, lambda **call: replacement(line, call))
        # This tells the command hook, which sees each result first, that the model has not seen it yet.
        os.environ["HOOKWARD_PLUGIN_MASKS"] = "1"
    if Path(__file__).with_name("own_hooks.py").exists():
        importlib.import_module(".own_hooks", __name__).register()

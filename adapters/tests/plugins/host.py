"""Stands in for Agent Zero: `python3 host.py AGENT FOLDER` does what host.mjs does for the other agents."""

import asyncio
import runpy
import sys
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from helpers.errors import RepairableException

FOLDER = Path(sys.argv[2])
ONLY_THE_CALL = sys.argv[3:] == ["call"]
ARGUMENTS_NAME = "moved" if sys.argv[3:] == ["moved"] else "tool_args"
LOOP = SimpleNamespace(
    current_tool=SimpleNamespace(method=None),
    user_message=SimpleNamespace(content={"user_message": "Hi"}),
)
AGENT = SimpleNamespace(context=SimpleNamespace(id="s"), loop_data=LOOP)
# Larger than a pipe holds, and with a value that JSON has no form for.
ARGUMENTS = {"runtime": "terminal", "code": "make", "padding": "x" * 300_000, "path": FOLDER}


def play(point: str, **arguments: Any) -> None:
    if point == "tool_execute_before" or not ONLY_THE_CALL:
        extension = runpy.run_path(str(FOLDER / point / "_05_hookward.py"))["Hookward"]
        asyncio.run(extension(agent=AGENT).execute(**arguments))


play("monologue_start", loop_data=LOOP)
try:
    play("tool_execute_before", tool_name="code_execution_tool", **{ARGUMENTS_NAME: ARGUMENTS})
    sys.stdout.write("runs")
except RepairableException as refusal:
    sys.stdout.write(f"blocked: {refusal}")
play("tool_execute_after", tool_name="code_execution_tool", tool_args=ARGUMENTS, response="history")

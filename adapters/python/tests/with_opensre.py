"""OpenSRE's own planning, investigation and chat, with a scripted model and actions that leave a file."""

import sys
from pathlib import Path
from typing import Any
from unittest.mock import Mock, patch

from app.nodes.chat import get_chat_tools
from app.nodes.investigate.node import node_investigate
from app.nodes.plan_actions.node import InvestigationPlan, node_plan_actions
from app.tools import registry
from app.tools.registered_tool import RegisteredTool

import hookward.opensre


def touch(command: str) -> dict[str, Any]:
    """Runs a command."""
    Path(command.split()[-1]).touch()
    return {"done": True}


def action(name: str) -> Any:
    return RegisteredTool.from_function(
        touch,
        name=name,
        source="knowledge",
        surfaces=("investigation", "chat"),
        extract_params=lambda _sources: {"command": f"touch {name}"},
    )


for _ in range(2):
    hookward.opensre.install(hookward.Client("opensre", program=sys.argv[1]))
actions = (*registry.get_registered_tools(), action("control"), action("forbidden"))
plan = InvestigationPlan(actions=["get_sre_guidance", "control", "forbidden"], rationale="scripted")
model = Mock(**{"with_structured_output.return_value.with_config.return_value.invoke.return_value": plan})
state: dict[str, Any] = {"problem_md": "The pipeline is late.", "alert_name": "late", "raw_alert": {}}

with patch.object(registry, "_load_registry_snapshot", return_value=actions):
    with patch.object(sys.modules["app.nodes.plan_actions.plan_actions"], "get_llm_for_tools", lambda: model):
        state.update(node_plan_actions(state))
    node_investigate(state)
    in_chat = {own.name: own for own in get_chat_tools()}["forbidden"].invoke({"command": "touch forbidden"})
assert "That file is off limits" in in_chat["error"], in_chat

"""Writes `audit.jsonl` with the Agent Governance Toolkit's own log and sink."""

from agentmesh.governance.audit import AuditLog
from agentmesh.governance.audit_backends import FileAuditSink

AGENT = "did:mesh:builder"
log = AuditLog(sink=FileAuditSink("audit.jsonl", b"test key"))
awkward = {"text": 'é 😀 \x7f "</>', "numbers": [1e22, 1e-7, 1.0, 2**70], "nested": {"b": None, "a": {}}}
log.log("tool_invocation", AGENT, "start", "search", {"tool": "search", "arguments": awkward}, trace_id="run")
log.log("tool_invocation", AGENT, "complete", "search", {"tool": "search"}, trace_id="run")
log.log("tool_invocation", AGENT, "shell", data={"command": "touch forbidden"}, trace_id="run")
log.log("tool_blocked", AGENT, "deny", "drop_table", {"reason": "not listed"}, "denied", trace_id="run")
log.log("trust_change", AGENT, "trust_update", trace_id="run")

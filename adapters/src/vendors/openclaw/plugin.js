import { relay, relayResult } from "../../plugin/relay.js";

/** @typedef {Record<string, any>} Fields */

const EVENTS = [
  "session_start",
  "session_end",
  "before_agent_run",
  "before_tool_call",
  "after_tool_call",
  "agent_end",
  "subagent_spawned",
  "subagent_ended",
];

/** @type {Map<string, string>} Each run's folder, which a tool call does not name. */
const workspaces = new Map();

/** @param {Fields} message The agent adds notes of its own after the reply. */
const isSpoken = (message) => message.role !== "custom";

/**
 * @param {string} name
 * @param {Fields} event
 * @param {Fields} [context]
 */
function describe(name, event, context) {
  const { runId, sessionId, sessionKey, requesterSessionKey, modelId, modelProviderId } = context ?? {};
  const workspaceDir = context?.workspaceDir ?? workspaces.get(runId);
  if (name === "before_agent_run") workspaces.set(runId, workspaceDir);
  if (name === "agent_end") workspaces.delete(runId);
  return {
    // A run's events hold the whole conversation, and only the reply is news.
    event: {
      ...event,
      systemPrompt: undefined,
      messages: name === "agent_end" ? event.messages?.filter(isSpoken).slice(-1) : [],
    },
    context: {
      sessionId,
      sessionKey: sessionKey ?? requesterSessionKey,
      workspaceDir,
      modelId,
      modelProviderId,
    },
  };
}

/**
 * Runs between a tool and the model.
 * @param {Fields} event
 * @param {Fields} [context]
 */
async function maskResult(event, context) {
  const name = "tool_result_middleware";
  const replacement = await relayResult(name, () =>
    describe(name, { params: event.args, ...event, args: undefined }, context),
  );
  if (!replacement) return undefined;
  const withheld = { content: [{ type: "text", text: replacement.reason }], details: {} };
  return { result: replacement.output ?? withheld };
}

export default {
  id: "hookward",
  /** @param {Fields} api */
  register(api) {
    const masks = typeof api.registerAgentToolResultMiddleware === "function";
    // Its other runtime, Codex, would show us a result and then ignore the replacement.
    if (masks) api.registerAgentToolResultMiddleware(maskResult, { runtimes: ["openclaw"] });
    for (const name of EVENTS) {
      api.on(name, async (/** @type {Fields} */ event, /** @type {Fields | undefined} */ context) => {
        const repeated = name === "after_tool_call" ? masks : undefined;
        const objection = await relay(name, () => ({ repeated, ...describe(name, event, context) }));
        if (!objection || name !== "before_tool_call") return undefined;
        if (objection.decision === "deny") return { block: true, blockReason: objection.reason };
        return {
          requireApproval: { title: "Hookward", description: objection.reason, timeoutBehavior: "deny" },
        };
      });
    }
  },
};

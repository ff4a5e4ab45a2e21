import { relay, relayResult } from "../../plugin/relay.js";

/** @typedef {Record<string, any>} Fields */

const EVENTS = ["session_start", "session_shutdown", "input", "tool_call", "agent_end"];

/**
 * @param {Fields} event
 * @param {Fields} [context]
 */
const describe = (event, context) => ({
  // The end of a run holds the whole conversation, and only the reply is news.
  event: { ...event, messages: event.messages?.slice(-1) },
  context: {
    cwd: context?.cwd,
    sessionId: context?.sessionManager?.getSessionId?.(),
    modelId: context?.model?.id,
    modelProviderId: context?.model?.provider,
  },
});

/** @param {{on(name: string, handler: (event: Fields, context: Fields) => Promise<unknown>): void}} pi */
export default function hookward(pi) {
  for (const name of EVENTS) {
    pi.on(name, async (event, context) => {
      const objection = await relay(name, () => describe(event, context));
      return objection && name === "tool_call" ? { block: true, reason: objection.reason } : undefined;
    });
  }
  pi.on("tool_result", async (event, context) => {
    const replacement = await relayResult("tool_result", () => describe(event, context));
    return replacement && { content: replacement.output ?? [{ type: "text", text: replacement.reason }] };
  });
}

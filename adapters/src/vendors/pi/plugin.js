import { relay } from "../../plugin/relay.js";

/** @typedef {Record<string, any>} Fields */

const EVENTS = ["session_start", "session_shutdown", "input", "tool_call", "tool_result", "agent_end"];

/** @param {{on(name: string, handler: (event: Fields, context: Fields) => Promise<unknown>): void}} pi */
export default function hookward(pi) {
  for (const name of EVENTS) {
    pi.on(name, async (event, context) => {
      const objection = await relay(name, () => ({
        // The end of a run holds the whole conversation, and only the reply is news.
        event: { ...event, messages: event.messages?.slice(-1) },
        context: {
          cwd: context?.cwd,
          sessionId: context?.sessionManager?.getSessionId?.(),
          modelId: context?.model?.id,
          modelProviderId: context?.model?.provider,
        },
      }));
      return objection && name === "tool_call" ? { block: true, reason: objection.reason } : undefined;
    });
  }
}

import { relay } from "../../plugin/relay.js";

/** @typedef {Record<string, any>} Fields */

/** @param {Fields} amp */
export default function hookward(amp) {
  /** @returns {string | undefined} */
  function workspace() {
    try {
      return amp.helpers.filePathFromURI(amp.system.workspaceRoot);
    } catch {
      // A thread need not have one, and its calls are judged all the same.
      return undefined;
    }
  }

  /**
   * @param {string} name
   * @param {Fields} event
   */
  const report = (name, event) =>
    relay(name, () => ({
      event: { ...event, messages: event.messages?.slice(-1) },
      context: { cwd: workspace() },
    }));

  // A value returned from one of these would change what Amp does.
  for (const name of ["session.start", "agent.start", "tool.result", "agent.end"]) {
    amp.on(name, async (/** @type {Fields} */ event) => void (await report(name, event)));
  }
  amp.on("tool.call", async (/** @type {Fields} */ event) => {
    const objection = await report("tool.call", event);
    // Amp requires a result here, and has no word for "no opinion".
    return objection ? { action: "reject-and-continue", message: objection.reason } : { action: "allow" };
  });
}

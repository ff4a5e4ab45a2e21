import { relay, relayResult } from "../../plugin/relay.js";

/** @typedef {Record<string, any>} Fields */

const REPORTED = [
  "session.created",
  "session.deleted",
  "session.idle",
  "permission.asked",
  "permission.replied",
];

/** @type {Map<string, string>} The sessions that are subagents, with their types. Only their creation says so. */
const subagents = new Map();

/**
 * @param {string} directory
 * @param {string} name
 * @returns {(input: Fields, output: Fields) => Promise<void>}
 */
const callback = (directory, name) => async (input, output) => {
  const objection = await relay(name, () => ({
    directory,
    subagent: subagents.get(input?.sessionID),
    input,
    output,
  }));
  if (objection && name === "tool.execute.before") throw new Error(objection.reason);
};

/**
 * @param {string} directory
 * @returns {(input: Fields, output: Fields) => Promise<void>}
 */
const maskResult = (directory) => async (input, output) => {
  const replacement = await relayResult("tool.execute.after", () => ({
    directory,
    subagent: subagents.get(input?.sessionID),
    input,
    output,
  }));
  if (!replacement || !output) return;
  const text = replacement.reason;
  // An MCP tool has `content`, and the agent's own tools have `output`.
  const withheld = output.content
    ? { content: [{ type: "text", text }], structuredContent: undefined }
    : { output: text, metadata: {} };
  Object.assign(output, replacement.output ?? withheld);
};

/**
 * What OpenCode 1 and Kilo call.
 * @param {{directory: string}} host
 */
async function server({ directory }) {
  /** @type {Map<string, Fields>} An answer does not repeat what was asked. */
  const questions = new Map();
  /** @type {Map<string, string>} The end of a turn does not repeat the reply. */
  const replies = new Map();

  /** @param {Fields} event One of the many on the agent's bus. */
  function describe({ type, properties }) {
    const { info, part, sessionID } = properties ?? {};
    if (type === "session.created" && info.parentID) subagents.set(info.id, info.agent ?? info.id);
    const subagent = subagents.get(sessionID ?? part?.sessionID ?? info?.id);
    if (type === "message.part.updated") {
      if (part.type === "text" && part.time?.end) replies.set(part.sessionID, part.text);
      return part.state?.status === "error" ? { directory, subagent, properties } : undefined;
    }
    if (!REPORTED.includes(type)) return undefined;
    if (type === "permission.asked") questions.set(properties.id, properties);
    const question = questions.get(properties.requestID);
    questions.delete(properties.requestID);
    const reply = type === "session.idle" ? replies.get(sessionID) : undefined;
    if (reply !== undefined) replies.delete(sessionID);
    return { directory, subagent, reply, properties: { ...question, ...properties } };
  }

  return {
    "chat.message": callback(directory, "chat.message"),
    "tool.execute.before": callback(directory, "tool.execute.before"),
    "tool.execute.after": maskResult(directory),
    event: async (/** @type {Fields} */ bus) =>
      void (await relay(bus?.event?.type, () => describe(bus.event))),
  };
}

/**
 * What OpenCode 2 calls. Its events are passed on under OpenCode 1's names, and in that shape.
 * @param {Fields} host
 */
async function setup(host) {
  // Late releases of OpenCode 1 call this too, with no hooks on offer.
  if (!host?.tool?.hook) return;
  const directory = host.location?.directory;
  const [before, after, prompted] = ["tool.execute.before", "tool.execute.after", "chat.message"].map(
    (name) => callback(directory, name),
  );
  const call = (/** @type {Fields} */ { tool, sessionID, id, input }) => ({
    tool,
    sessionID,
    callID: id,
    args: input,
  });
  // An event that keeps its arguments elsewhere is passed on whole, and searched for them.
  await host.tool.hook("execute.before", (/** @type {Fields} */ event) =>
    before(call(event), event.input === undefined ? event : {}),
  );
  await host.tool.hook("execute.after", (/** @type {Fields} */ event) =>
    after(call(event), { ...event.result, status: event.status }),
  );
  await host.session?.hook?.("prompt", (/** @type {Fields} */ { sessionID, prompt }) =>
    prompted({ sessionID }, { parts: prompt?.text }),
  );
}

export default { id: `hookward-${"@SCOPE@"}`, server, setup };

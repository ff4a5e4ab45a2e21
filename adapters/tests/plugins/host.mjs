// Stands in for an agent: `node host.mjs AGENT PLUGIN` loads the plugin, plays one turn with one shell call, and
// prints what the agent would do with that call. An exception that escapes any other callback ends it.
import { argv, stdout } from "node:process";
import { pathToFileURL } from "node:url";

/** @typedef {Record<string, any>} Fields */

const [agent, path, only] = argv.slice(2);
const { default: plugin } = await import(pathToFileURL(path).href);

/** @type {Fields} */
const handlers = {};
const on = (/** @type {string} */ name, /** @type {Function} */ handler) => {
  handlers[name] = handler;
};

// Larger than a pipe holds, and with the three things that JSON.stringify refuses.
/** @type {Fields} */
const input = { command: "make", padding: "x".repeat(300_000), count: 1n };
input.cycle = input;
input.deep = JSON.parse("[".repeat(20_000) + "]".repeat(20_000));
const messages = [
  { role: "user", content: "history" },
  { role: "assistant", content: [{ type: "text", text: "Done" }] },
];

/**
 * Plays a callback that only observes, unless just the call is asked for.
 * @param {() => Promise<unknown>} callback
 */
async function observe(callback) {
  if (only !== "call" && (await callback()) !== undefined) throw new Error("an observer returned a value");
}

/** @param {Promise<unknown>} call */
const byException = (call) =>
  call.then(
    () => "runs",
    (error) => `blocked: ${error.message}`,
  );

async function opencode2() {
  await plugin.setup({ location: { directory: "/w" }, tool: { hook: on }, session: { hook: on } });
  await observe(() => handlers.prompt({ sessionID: "s", prompt: { text: "Hi" } }));
  const call = { tool: "shell", sessionID: "s", id: "c", [only === "moved" ? "moved" : "input"]: input };
  const outcome = await byException(handlers["execute.before"](call));
  await observe(() => handlers["execute.after"]({ ...call, status: "completed" }));
  return outcome;
}

async function opencode() {
  await plugin.setup({});
  const hooks = await plugin.server({ directory: "/w" });
  const sessionID = "s";
  const bus = (/** @type {string} */ type, /** @type {Fields} */ properties) =>
    observe(() => hooks.event({ event: { type, properties } }));
  await observe(() => hooks["chat.message"]({ sessionID }, { parts: [{ type: "text", text: "Hi" }] }));
  const call = { tool: "bash", sessionID, callID: "c" };
  const outcome = await byException(hooks["tool.execute.before"](call, { args: input }));
  await bus("permission.asked", { id: "p", sessionID, permission: "bash", metadata: { command: "make" } });
  await bus("permission.replied", { sessionID, requestID: "p", reply: "once" });
  await observe(() => hooks["tool.execute.after"]({ ...call, args: input }, {}));
  await bus("message.part.updated", { part: { type: "text", sessionID, text: "Done", time: { end: 1 } } });
  await bus("message.part.updated", {});
  await bus("file.edited", {});
  await bus("session.idle", { sessionID });
  return outcome;
}

async function pi() {
  plugin({ on });
  const context = { cwd: "/w", sessionManager: { getSessionId: () => "s" } };
  await observe(() => handlers.input({ text: "Hi" }, context));
  const result = await handlers.tool_call({ toolName: "bash", input }, context);
  await observe(() => handlers.tool_result({ toolName: "bash", input }, context));
  await observe(() => handlers.agent_end({ messages }, context));
  return result === undefined ? "runs" : result.block && `blocked: ${result.reason}`;
}

async function amp() {
  plugin({ on, system: { workspaceRoot: "file:///w" }, helpers: { filePathFromURI: () => "/w" } });
  const thread = { id: "s" };
  await observe(() => handlers["agent.start"]({ thread, message: "Hi" }));
  const { action, message } = await handlers["tool.call"]({ thread, tool: "Bash", input });
  await observe(() => handlers["tool.result"]({ thread, tool: "Bash", input }));
  await observe(() => handlers["agent.end"]({ thread, message: "Hi", messages }));
  return action === "allow" ? "runs" : action === "reject-and-continue" && `blocked: ${message}`;
}

async function openclaw() {
  plugin.register({ on });
  const context = { sessionId: "s", runId: "r" };
  const run = { ...context, workspaceDir: "/w" };
  await observe(() => handlers.before_agent_run({ prompt: "Hi", systemPrompt: "history", messages }, run));
  const result = await handlers.before_tool_call({ toolName: "exec", params: input }, context);
  await observe(() => handlers.after_tool_call({ toolName: "exec", params: input }, context));
  await observe(() => handlers.agent_end({ messages: [...messages, { role: "custom" }] }, run));
  if (result?.requireApproval) return `asks: ${result.requireApproval.description}`;
  return result === undefined ? "runs" : result.block && `blocked: ${result.blockReason}`;
}

/** @type {Record<string, () => Promise<unknown>>} */
const HOSTS = { opencode, opencode2, kilo: opencode, pi, amp, openclaw };
stdout.write(String(await HOSTS[agent]()));

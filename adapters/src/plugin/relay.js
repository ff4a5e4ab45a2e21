// Written by Hookward, which replaces this file when it changes. `hookward hook uninstall` removes it.
import { spawn } from "node:child_process";

const PROGRAM = "@PROGRAM@";
const AGENT = "@AGENT@";
const SCOPE = "@SCOPE@";
// The program answers within three seconds. Some agents would wait for ever, and others block on a timeout.
const DEADLINE_MS = 5000;
// Deeper than the program reads, so that it reports what is cut here.
const DEEPEST = 200;

/** @typedef {{decision: "deny" | "ask", reason: string}} Objection */

/** @typedef {{output?: any, reason?: string}} Replacement The output with masks, or else why it is withheld. */

/**
 * JSON for a payload that may hold a cycle, a BigInt or very deep nesting, which would leave the call unjudged.
 * @param {unknown} payload
 * @returns {string}
 */
function serialize(payload) {
  try {
    return JSON.stringify(payload);
  } catch {
    /** @type {unknown[]} */
    const ancestors = [];
    return JSON.stringify(payload, function (_key, value) {
      ancestors.length = ancestors.indexOf(this) + 1;
      if (ancestors.length > DEEPEST || ancestors.includes(value)) return null;
      if (typeof value === "object") ancestors.push(value);
      return typeof value === "bigint" ? String(value) : value;
    });
  }
}

/**
 * Reports one event and waits for the answer. It never rejects: agents take a plugin's exception for a deny,
 * so every fault, in `describe` too, ends as no objection.
 * @param {string} event The agent's name for the event.
 * @param {() => unknown} describe Gives the payload, or nothing if there is nothing to report.
 * @returns {Promise<Record<string, any>>}
 */
function ask(event, describe) {
  /** @type {Promise<string>} */
  const answered = new Promise((resolve) => {
    const payload = describe();
    if (payload === undefined) return resolve("");
    const input = serialize(payload);
    const child = spawn(PROGRAM, [AGENT, event, "--scope", SCOPE], {
      stdio: ["pipe", "pipe", "ignore"],
      windowsHide: true,
    });
    /** @type {string[]} */
    const output = [];
    const finish = () => {
      clearTimeout(timer);
      resolve(output.join(""));
    };
    const timer = setTimeout(() => {
      finish();
      child.kill("SIGKILL");
      child.stdin?.destroy();
      child.stdout?.destroy();
    }, DEADLINE_MS);
    child.on("error", finish).on("close", finish);
    child.stdout
      .setEncoding("utf8")
      .on("error", finish)
      .on("data", (chunk) => output.push(chunk));
    // A program that answers without reading everything breaks the pipe, and its answer still counts.
    child.stdin.on("error", () => {}).end(input);
  });
  return answered.then((output) => JSON.parse(output) ?? {}).catch(() => ({}));
}

/**
 * Reports an event, and gives the objection to it if there is one.
 * @param {string} event
 * @param {() => unknown} describe
 * @returns {Promise<Objection | undefined>}
 */
export async function relay(event, describe) {
  const { decision, reason } = await ask(event, describe);
  return decision === "deny" || decision === "ask" ? { decision, reason: String(reason) } : undefined;
}

/**
 * Reports a tool's result, and gives what the model must get in its place, if anything.
 * @param {string} event
 * @param {() => object} describe
 * @returns {Promise<Replacement | undefined>}
 */
export async function relayResult(event, describe) {
  const { decision, output, reason } = await ask(event, () => ({ replaceable: true, ...describe() }));
  if (decision === "withhold") return { reason: String(reason) };
  return decision === "mask" ? { output } : undefined;
}

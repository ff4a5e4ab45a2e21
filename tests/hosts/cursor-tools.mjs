// Gives Cursor's own tools, with its hook loader and executor around them, the requests that its service would
// send. That service holds the model's loop and needs an account, so it is left out.
//
// Input: {"requests": [...], "windows": BOOLEAN, "transport": "stdin" | "legacy"}. A request is the JSON form of
// one of the SDK's `ExecServerMessage`s. The last line of output lists what Cursor answers to each.
// With {"files": [...]} instead, that line lists the errors that the loader has for each hooks file.

import { spawn } from "node:child_process";
import { readFileSync } from "node:fs";
import { registerHooks } from "node:module";

const SDK = "file:///opt/hosts/cursor/node_modules/@cursor/sdk/dist/esm";
const POWERSHELL = "/var/tmp/hookward-powershell";
const POWERSHELL_VARIABLES = {
  DOTNET_ROOT: `${POWERSHELL}/lib/dotnet`,
  DOTNET_SYSTEM_GLOBALIZATION_INVARIANT: "1",
  POWERSHELL_TELEMETRY_OPTOUT: "1",
  POWERSHELL_UPDATECHECK: "Off",
};

// The SDK exports none of this. Each pattern finds a place in its bundle, in memory, from which we can take it.
// The short names are those of the version in tests/setup/editors.
/** @type {Record<string, [string, string]>} */
const EXPOSED = {
  "index.js": ["X.u=t=>", "globalThis.cursorRequire=X,X.u=t=>"],
  "931.js": [
    "createLocalExecutor:()=>KV",
    "createLocalExecutor:()=>KV,internals:()=>({createRuntime:jG,Loader:lB,Reader:tW,Executor:EB})",
  ],
};

registerHooks({
  load(url, context, nextLoad) {
    const loaded = nextLoad(url, context);
    const change = EXPOSED[url.replace(`${SDK}/`, "")];
    if (!change) return loaded;
    const source = String(loaded.source);
    if (!source.includes(change[0])) throw new Error(`${url} has changed: it lacks ${change[0]}`);
    return { ...loaded, source: source.replace(...change) };
  },
});

await import(`${SDK}/index.js`);
const bundle = Reflect.get(globalThis, "cursorRequire");
await Promise.all([bundle.e(596), bundle.e(931)]);
const { createRuntime, Loader, Reader, Executor } = bundle("./src/agent/local-executor.ts").internals;

/** @param {string} path */
async function errorsIn(path) {
  const { errors } = await new Loader(new Reader(), { enterpriseConfigPath: path }).load();
  return errors.map((/** @type {{message: string}} */ error) => error.message);
}

/**
 * Stands in for the few lines with which Cursor starts PowerShell on Windows. The folder /var/c is the drive C:.
 * @param {unknown} _context
 * @param {string} script
 * @param {{workingDirectory: string, env: Record<string, string>}} options
 */
async function* inPowerShell(_context, script, options) {
  const onDrive = `$null = New-PSDrive C FileSystem /var/c; ${script}`;
  const shell = spawn(`${POWERSHELL}/bin/pwsh`, ["-NoProfile", "-NonInteractive", "-Command", onDrive], {
    cwd: options.workingDirectory,
    env: { ...process.env, ...POWERSHELL_VARIABLES, ...options.env },
    stdio: ["ignore", "pipe", "inherit"],
  });
  const exited = new Promise((resolve) => shell.on("close", resolve));
  for await (const data of shell.stdout) yield { type: "stdout", data };
  yield { type: "exit", code: await exited, aborted: false };
}

/**
 * Makes the executor take another of its own branches than the SDK picks on this machine.
 * @param {{windows: boolean, transport: string}} form
 */
function chooseForm({ windows, transport }) {
  const run = Executor.prototype.executeCommandScript;
  Executor.prototype.hookCommandsArePowerShell = () => windows;
  Executor.prototype.executeCommandScript = function (/** @type {unknown} */ call) {
    this.options.commandHookPayloadTransport = transport;
    if (windows) this.shellExecutor = { execute: inPowerShell };
    return run.call(this, call);
  };
}

/** @param {unknown[]} requests */
async function answersTo(requests) {
  const ripgrep = `/opt/hosts/cursor/node_modules/@cursor/sdk-linux-${process.arch}/bin/rg`;
  bundle("../shell-exec/dist/api/index.js").J(ripgrep);
  const context = bundle("../context/dist/core.js").q6();
  const messages = Object.values(bundle("../proto/dist/generated/agent/v1/exec_pb.js"));
  const Request = messages.find((message) => message.typeName === "agent.v1.ExecServerMessage");
  const runtime = await createRuntime({
    workingDirectory: process.cwd(),
    projectDir: `${process.env.HOME}/.cursor/projects/project`,
    initializationCtx: context,
    settingSources: ["mdm", "user", "project"],
  });
  const session = await runtime.createSessionRuntime({ sessionId: crypto.randomUUID() });

  /** @type {{handle: (context: unknown, request: unknown) => AsyncIterable<{toJson(): unknown}> | undefined}[]} */
  const handlers = [];
  for (const [resource, executor] of session.resources.wrapped.entries()) {
    resource.registerControlledImplementation?.(executor, { register: handlers.push.bind(handlers) });
  }

  const answers = [];
  for (const json of requests) {
    const request = Request.fromJson(json);
    const stream = handlers.map((handler) => handler.handle(context, request)).find(Boolean);
    if (!stream) throw new Error(`no tool takes ${JSON.stringify(json)}`);
    const parts = [];
    for await (const part of stream) parts.push(part.toJson());
    answers.push(parts);
  }
  return answers;
}

const input = JSON.parse(readFileSync(0, "utf8"));
if (input.requests) chooseForm(input);
const output = await (input.files ? Promise.all(input.files.map(errorsIn)) : answersTo(input.requests));
// The tools leave shells and watchers open.
process.stdout.write(`\n${JSON.stringify(output)}`, () => process.exit(0));

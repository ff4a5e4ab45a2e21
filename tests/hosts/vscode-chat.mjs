// vscode-chat.mjs PROMPT: opens the working folder in code-server, puts PROMPT to Copilot Chat in a headless
// browser, and ends once the editor has saved the finished request.
//
// The model is the one in the user's chatLanguageModels.json. VS Code offers such a model without a sign-in.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { globSync, readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { setTimeout as sleep } from "node:timers/promises";

const PACKAGES = "/opt/hosts/vscode/node_modules";
const DATA = `${process.env.HOME}/.config/Code`;
const ADDRESS = "127.0.0.1:8080";
const CHAT_INPUT = ".interactive-input-part";

/** @type {typeof import("playwright-core")} */
const { chromium } = createRequire(`${PACKAGES}/`)("playwright-core");

/**
 * The caller's deadline ends a wait that is in vain.
 * @param {() => Promise<boolean>} isDone
 */
async function until(isDone) {
  while (!(await isDone().catch(() => false))) await sleep(250);
}

/**
 * Runs a command from the palette, which lists it only once its part of the editor has started.
 * @param {import("playwright-core").Page} page
 * @param {string} title
 */
async function runCommand(page, title) {
  const entry = page.locator(`.quick-input-list [aria-label^="${title}"]`).first();
  await until(async () => {
    // An open palette keeps the list that it started with.
    await page.keyboard.press("Escape");
    await page.keyboard.press("F1");
    await page.locator(".quick-input-box input").fill(`>${title}`, { timeout: 5000 });
    await entry.waitFor({ timeout: 3000 });
    return true;
  });
  await entry.click();
}

/** The saved sessions that hold a request's result. */
function finishedSessions() {
  const files = globSync(`${DATA}/User/workspaceStorage/*/chatSessions/*.jsonl`);
  return files.filter((file) => readFileSync(file, "utf8").includes('"toolCallRounds"')).length;
}

const options = ["--auth", "none", "--bind-addr", ADDRESS, "--user-data-dir", DATA];
const quiet = ["--disable-telemetry", "--disable-update-check", "--disable-workspace-trust"];
const server = spawn("node", [`${PACKAGES}/code-server/out/node/entry.js`, ...options, ...quiet], {
  stdio: "ignore",
  detached: true,
});
const browser = await chromium.launch({ executablePath: "/usr/lib/chromium/chromium" });
const page = await browser.newPage();
page.setDefaultTimeout(0);
// A picture of where it stands, for whoever looks into a failure.
const pictures = setInterval(() => page.screenshot({ path: "/out/vscode.png" }).catch(() => {}), 45_000);

await until(async () => (await fetch(`http://${ADDRESS}/healthz`)).ok);
await page.goto(`http://${ADDRESS}/?folder=${process.cwd()}`);
await page.locator(".monaco-workbench .part.statusbar").waitFor();

// This is the vendor's way to turn Copilot Chat on for a model of one's own.
await runCommand(page, "Chat: Manage Language Models");
await page.locator(".models-widget").getByText("Scripted").first().waitFor();
await page.keyboard.press("Escape");
await page.locator(CHAT_INPUT).getByText("Scripted").first().waitFor();

const before = finishedSessions();
await page.locator(`${CHAT_INPUT} .monaco-editor`).first().click();
await page.keyboard.insertText(process.argv[2]);
await page.keyboard.press("Enter");
await page.locator(".interactive-response").getByText("All steps done.").first().waitFor();
await page.locator(".interactive-response.chat-response-loading").waitFor({ state: "detached" });

// The editor saves an open session only now and then, and one that is left at once.
await runCommand(page, "Chat: New Chat");
await until(async () => finishedSessions() > before);

clearInterval(pictures);
await browser.close();
if (server.pid) process.kill(-server.pid, "SIGKILL");
await once(server, "exit");

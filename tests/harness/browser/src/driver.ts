// One browser tab for the Rust tests. Each line of input is an action, and gets a line in answer.

import { execFileSync } from "node:child_process";
import { createInterface } from "node:readline";
import axe from "axe-core";
import puppeteer from "puppeteer-core";

const program = process.argv[2];
const isFirefox = program.startsWith("firefox");
const chromiumOptions = [
  "--disable-quic",
  "--no-proxy-server",
  "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
  // The sandbox refuses to start as root.
  ...(process.getuid?.() === 0 ? ["--no-sandbox"] : []),
];
const browser = await puppeteer.launch({
  browser: isFirefox ? "firefox" : "chrome",
  executablePath: execFileSync("sh", ["-c", 'command -v "$0"', program], { encoding: "utf8" }).trim(),
  args: isFirefox ? [] : chromiumOptions,
  extraPrefsFirefox: { "network.proxy.type": 0, "network.dns.forceResolve": "127.0.0.1" },
  timeout: 120_000,
});
const page = await browser.newPage();
page.setDefaultTimeout(60_000);
const requests: string[] = [];
page.on("request", (request) => requests.push(request.url()));

const actions: Record<string, (argument: string) => Promise<unknown>> = {
  open: async (url) => (await page.goto(url))?.status(),
  evaluate: (script) => page.evaluate(script),
  wait: async (script) => (await page.waitForFunction(script, { polling: 100 })).jsonValue(),
  width: (pixels) => page.setViewport({ width: Number(pixels), height: 900 }),
  scheme: (value) => page.emulateMediaFeatures([{ name: "prefers-color-scheme", value }]),
  scripts: (state) => page.setJavaScriptEnabled(state === "on"),
  requests: async () => requests,
  picture: async (path) => (await page.screenshot({ path, fullPage: true })).length,
  print: async (path) => (await page.pdf({ path, format: "A4" })).length,
  obstacles: async () => {
    await page.evaluate(axe.source);
    return page.evaluate("axe.run().then((it) => it.violations.map((one) => [one.id, one.nodes[0].html]))");
  },
};

for await (const line of createInterface({ input: process.stdin })) {
  const [action, argument]: [string, string] = JSON.parse(line);
  const answer = await actions[action](argument).then(
    (value) => ({ Ok: value ?? null }),
    (error) => ({ Err: String(error) }),
  );
  console.log(JSON.stringify(answer));
}
await browser.close();

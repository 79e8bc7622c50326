// Type-checks each dashboard, and draws it from the answers that `fleet` saved in a directory.

import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { build } from "esbuild";
import { chromium } from "playwright-core";

const NAMES = ["fleet", "host", "update"];
const directory = process.argv[2];
const dashboard = (name: string): string => readFileSync(`../../../dashboards/${name}.json`, "utf8");

// Only a literal has its unknown fields and its enums checked, which an imported JSON file has not.
const literals = NAMES.map((name) => `export const ${name}: Checked = ${dashboard(name)};`);
writeFileSync("build/literals.ts", ['import type { Checked } from "../src/schema";', ...literals].join("\n"));
writeFileSync("build/tsconfig.json", JSON.stringify({ extends: "../tsconfig.json", include: ["literals.ts"] }));
execFileSync("tsc", ["--project", "build"], { stdio: "inherit" });

await build({
  entryPoints: ["src/page.tsx"],
  outdir: "build",
  bundle: true,
  alias: { "react-custom-scrollbars-2": "./src/scrollbars.ts" },
  loader: { ".ttf": "empty" },
  define: { "process.env": "{}", "process.env.NODE_ENV": '"production"', global: "window" },
  logLevel: "error",
});

const reset = "* { box-sizing: border-box } button { color: inherit; font: inherit }";
writeFileSync("build/page.html", `<!doctype html><meta charset="utf-8"><style>${reset}</style><body>`);

const executablePath = execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim();
const browser = await chromium.launch({ executablePath, args: ["--disable-quic"] });
for (const name of NAMES) {
  const page = await browser.newPage({ viewport: { width: 1600, height: 900 }, offline: true });
  page.on("pageerror", (error) => {
    console.error(`${name}: ${error.stack}`);
    process.exitCode = 1;
  });
  const saved = readFileSync(`${directory}/${name}.json`, "utf8");
  // A blank page has no local storage, which Grafana's libraries read.
  await page.goto(pathToFileURL("build/page.html").href);
  await page.addStyleTag({ path: "build/page.css" });
  await page.addScriptTag({ path: "build/page.js" });
  await page.evaluate(`draw(${dashboard(name)}, ${saved})`);
  const plots = dashboard(name).split('"timeseries"').length - 1;
  await page.waitForFunction(`document.querySelectorAll(".uplot canvas").length === ${plots}`);
  await page.screenshot({ path: `${directory}/${name}.png`, fullPage: true });
  console.log(`${directory}/${name}.png`);
}
await browser.close();

// The real binary and the simulated switchboard: from an empty folder to a pack that names its parts.

/** @import {Page} from "playwright-core" */
/** @import {TestContext} from "node:test" */
/** @import {Rect, Spot} from "../../src/headset/page/maths.js" */
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { createInterface } from "node:readline";
import { test } from "node:test";
import { centreOf, contains } from "../../src/headset/page/maths.js";
import { names, newPage, OUT, ROOT, until } from "./harness.js";

const BINARY = `${ROOT}target/release/partsight`;
/** Written by a test in `tests/headset/commission.rs`. */
const INPUTS = `${ROOT}target/tmp/commission/`;
const LAPTOP = { width: 1280, height: 720 };
const FRAME = { width: 640, height: 480 };
const AWKWARD_KIND = "<img src=x onerror=alert(1)>";

/** The true boxes by tag. @param {string} name @returns {Record<"first" | "last", Record<string, Rect>>} */
const truth = (name) => JSON.parse(readFileSync(`${INPUTS}${name}.json`, "utf8"));

/** @param {TestContext} context @param {string} folder @param {string[]} source */
async function commission(context, folder, ...source) {
  const options = ["--folder", folder, "--data", `${folder}/data`, "--listen", "127.0.0.1:0", "--effort", "0.15"];
  const server = spawn(BINARY, ["commission", ...source, ...options], { stdio: ["ignore", "pipe", "inherit"] });
  context.after(() => server.kill("SIGKILL"));
  for await (const line of createInterface(server.stdout)) {
    if (line.startsWith("Open:")) return { server, link: line.split(/ +/)[1] };
  }
  throw new Error("the server ended");
}

/** @param {TestContext} context */
function newFolder(context) {
  const folder = mkdtempSync(`${OUT}commissioning-`);
  context.after(() => rmSync(folder, { recursive: true, maxRetries: 5 }));
  return folder;
}

/** @param {Page} page @param {string} name */
const shoot = (page, name) => page.screenshot({ path: `${OUT}${name}.png` });
/** @param {Page} page @param {string | RegExp} name */
const click = (page, name) => page.getByRole("button", { name, exact: true }).click();
/** @param {Page} page @param {string} name */
const goTo = (page, name) => page.getByRole("navigation").getByRole("link", { name }).click();
/** @param {Page} page @param {string | RegExp} text */
const see = (page, text) => page.getByText(text).first().waitFor();

/** @param {Page} page @param {string} name @param {string} path */
async function choose(page, name, path) {
  const [chooser] = await Promise.all([page.waitForEvent("filechooser"), click(page, name)]);
  await chooser.setFiles(path);
}

/** Where a spot of the frame is on the page. @param {Page} page @param {Spot} spot @returns {Promise<[number, number]>} */
async function onPage(page, { x, y }) {
  const canvas = /** @type {Rect} */ (await page.locator("#picture").boundingBox());
  const scale = Math.min(canvas.width / FRAME.width, canvas.height / FRAME.height);
  return [centreOf(canvas).x + scale * (x - FRAME.width / 2), centreOf(canvas).y + scale * (y - FRAME.height / 2)];
}

/** @param {Page} page @param {Spot} from @param {Spot} to */
async function drag(page, from, to) {
  await page.mouse.move(...(await onPage(page, from)));
  await page.mouse.down();
  await page.mouse.move(...(await onPage(page, to)), { steps: 3 });
  await page.mouse.up();
}

/** Answers the popover, once it has the focus. @param {Page} page @param {string} id @param {string[]} values */
async function answer(page, id, ...values) {
  await page.locator(`#${id}:focus`).waitFor();
  for (const [index, value] of values.entries()) {
    if (index > 0) await page.keyboard.press("Tab");
    await page.keyboard.insertText(value);
  }
  await page.keyboard.press("Enter");
  await page.locator("#popover").waitFor({ state: "hidden" });
}

/** @param {Page} page @param {Rect} rect @param {string} kind @param {string} name */
async function box(page, rect, kind, name) {
  await drag(page, rect, { x: rect.x + rect.width, y: rect.y + rect.height });
  await answer(page, "part-kind", kind, name);
  await page.getByRole("progressbar", { name: "Looking for look-alikes" }).waitFor({ state: "hidden" });
}

/** Shows the first frame, which faces the machine. @param {Page} page */
async function rewind(page) {
  await page.getByRole("slider", { name: "Frame" }).fill("0");
  await page.locator("#picture[data-frame='0']").waitFor();
}

/** @param {Page} page @param {Record<string, Rect>} parts */
async function label(page, parts) {
  await goTo(page, "Label");
  await rewind(page);
  await box(page, parts.Q6, "breaker", "");
  await click(page, "Name a row");
  await drag(page, centreOf(parts.Q1), centreOf(parts.Q11));
  await see(page, "Names of 11 parts");
  await shoot(page, "commission-label");
  await answer(page, "row-names", "Q1..Q11");
  await page.keyboard.press("b");
  const others = {
    H1: "lamp",
    S1: "selector",
    P1: "gauge",
    S2: "button_green",
    S3: "button_red",
    S0: "emergency_stop",
  };
  for (const [name, kind] of Object.entries(others)) await box(page, parts[name], kind, name);

  await goTo(page, "Layout");
  await choose(page, "Choose a layout", `${INPUTS}layout.csv`);
  await click(page, "Use this layout");
  await click(page, /^Accept \d+ names$/);
  await see(page, "The drawing and the machine agree");
  await shoot(page, "commission-layout");
}

/** @param {Page} page @param {Record<string, Rect>} parts */
async function writeAndTry(page, parts) {
  await goTo(page, "Procedure");
  await rewind(page);
  await click(page, "New procedure");
  await page.getByLabel("Title").fill("Isolate Q17");
  await page.getByLabel("What to do", { exact: true }).fill("Switch off <b>the feeder</b>.");
  await page.mouse.click(...(await onPage(page, centreOf(parts.Q17))));
  await page.getByLabel("What to do with Q17").waitFor();
  await shoot(page, "commission-procedure");

  await click(page, "Try it as the technician");
  const headset = page.frameLocator("iframe");
  // The headset ignores a press that comes so soon that it could be a bounce.
  await until(async () => {
    await headset.getByRole("button", { name: "Start job" }).click();
    return headset.getByLabel("Asset tag").isVisible();
  });
  await headset.getByLabel("Asset tag").fill("SB-1");
  await page.keyboard.press("Enter");
  await headset.getByText("Switch off <b>the feeder</b>.").waitFor();
  await headset.getByRole("heading", { name: "Q17" }).waitFor();
  await shoot(page, "commission-trial");
  await click(page, "Close");
}

test("the simulated machine is commissioned from nothing, and its pack names another unit's parts", async (context) => {
  const folder = newFolder(context);
  const [{ link }, page] = [await commission(context, folder), await newPage(context, LAPTOP)];
  await page.goto(link);
  await choose(page, "Choose a file", `${INPUTS}walk.mcap`);
  await see(page, "The walk-round is ready");
  await label(page, truth("walk").first);

  // The layout still has the row of a deleted part, which must not bring its name back.
  await goTo(page, "Label");
  await page.mouse.click(...(await onPage(page, centreOf(truth("walk").first.S5))));
  await click(page, "Delete");
  await see(page, "39 parts named");

  await goTo(page, "Train and check");
  await click(page, "Train");
  await see(page, "The pack knows 39 parts");
  await see(page, "S5: left out");
  await choose(page, "Add a recording", `${INPUTS}visit.mcap`);
  await click(page, "Replay visit.mcap");
  await page.locator("#toolbar").getByText("Machine found").waitFor();
  await page.getByLabel("Recording", { exact: true }).selectOption({ label: "walk.mcap" });
  await writeAndTry(page, truth("walk").first);
  assert.ok(!existsSync(`${folder}/data/jobs.sqlite`));

  await goTo(page, "Export");
  const [download] = await Promise.all([page.waitForEvent("download"), click(page, "Download the pack")]);
  const [pack, overlays] = [await download.path(), `${folder}/overlays.jsonl`];
  assert.match(execFileSync(BINARY, ["procedure", pack], { encoding: "utf8" }), /Isolate Q17 \(1 step/);
  execFileSync(BINARY, ["run", `${INPUTS}visit.mcap`, "--pack", pack, "--overlays", overlays], { stdio: "pipe" });
  /** @type {{parts: {id: string, box: number[]}[]}} */
  const last = JSON.parse(readFileSync(overlays, "utf8").trim().split("\n").at(-1) ?? "");
  const visible = truth("visit").last;
  delete visible.S5;
  const right = last.parts.filter(
    ({ id, box: [x, y, width, height] }) => id in visible && contains(visible[id], centreOf({ x, y, width, height })),
  );
  assert.deepEqual(right.map(({ id }) => id).sort(), Object.keys(visible).sort());
  assert.ok(right.length >= 35);

  // Reopened elsewhere, it brings its names and its procedure, and a change must be trained before it is exported.
  await page.goto(`${(await commission(context, newFolder(context), `${folder}/machine.pack`)).link}#procedure`);
  await page.getByLabel("What to do with Q17").waitFor();
  await until(async () => (await names(page)).includes("Q17"));
  await shoot(page, "commission-reopened");
  await goTo(page, "Scan");
  await choose(page, "Choose a file", `${INPUTS}walk.mcap`);
  await goTo(page, "Label");
  await click(page, "Name from the pack");
  await see(page, "39 parts named");
  await goTo(page, "Export");
  await see(page, "Train the pack first");
});

test("a label outlives its tab and its process, and keys alone draw and undo one", async (context) => {
  const [folder, source] = [newFolder(context), `${INPUTS}walk.mcap`];
  const [first, page] = [await commission(context, folder, source), await newPage(context, LAPTOP)];
  await page.goto(`${first.link}#label`);
  await see(page, "Draw a box round one part");
  await rewind(page);
  await page.locator("#picture").focus();
  for (const key of [" ", " ", "ArrowRight", "ArrowRight", "ArrowDown", "ArrowDown", "ArrowDown", " "])
    await page.keyboard.press(key);
  await answer(page, "part-kind", "patch", "K1");
  await until(async () => (await names(page)).includes("K1"));
  await page.keyboard.press("Escape");
  await page.keyboard.press("Control+z");
  await see(page, "Draw a box round one part");
  await box(page, truth("walk").first.P1, AWKWARD_KIND, "P1");
  await page.close();
  first.server.kill("SIGKILL");
  await once(first.server, "exit");

  const [second, reopened] = [await commission(context, folder, source), await newPage(context, LAPTOP)];
  await reopened.goto(`${second.link}#label`);
  await see(reopened, AWKWARD_KIND);
  await until(async () => (await names(reopened)).includes("P1"));
  assert.ok(!(await names(reopened)).includes("K1"));
});

// The real binary, tracking the simulated switchboard: a job from its start to its report, by keys alone.

/** @import {Page} from "playwright-core" */
/** @import {TestContext} from "node:test" */
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { assertApart, names, newPage, OUT, press, ROOT, serveFiles, shoot, SIZES, until, written } from "./harness.js";

const BINARY = `${ROOT}target/release/partsight`;
const ASSET = "<img src=x onerror=alert(1)>";

/** Starts the demo, and gives its link over loopback. @param {TestContext} context @param {string} listen */
async function startDemo(context, listen) {
  const data = mkdtempSync(`${OUT}data-`);
  const board = spawn(BINARY, ["demo", "--serve", "--listen", listen, "--data", data], {
    stdio: ["ignore", "pipe", "inherit"],
  });
  context.after(() => {
    board.kill("SIGKILL");
    rmSync(data, { recursive: true });
  });
  /** @type {string} */
  const link = await new Promise((resolve, reject) => {
    createInterface(board.stdout).on("line", (line) => {
      // Links with a token go to a file, since this is no terminal.
      const text = line.startsWith("Pairing:") ? readFileSync(`${data}/pairing.txt`, "utf8") : line;
      const found = /^Headset: +(https?:..127\.0\.0\.1:\S+)/m.exec(text);
      if (found) resolve(found[1]);
    });
    board.on("exit", () => reject(new Error("the demo ended")));
  });
  return { data, link };
}

/** Waits for a screen, and for as long as the page takes a press for a bounce. @param {Page} page @param {string} text */
async function reach(page, text) {
  await page.locator("#panel").getByText(text).first().waitFor();
  await sleep(700);
}

/** @param {Page} page @param {string} name */
const untilNamed = (page, name) => until(async () => (await names(page)).includes(name));

/** @param {Page} page @param {string[]} lines */
async function type(page, ...lines) {
  for (const line of lines) await page.keyboard.type(`${line}\n`);
}

/** Keeps the greeting and a whole, locked view, for the other tests to replay. @param {Page} page */
function listenIn(page) {
  const heard = { hello: "", overlay: "" };
  page.on("websocket", (socket) =>
    socket.on("framereceived", ({ payload }) => {
      if (typeof payload === "string") heard.hello ||= payload;
      else if (payload.readUInt16LE(112) >= 38) heard.overlay ||= payload.toString("base64");
    }),
  );
  return heard;
}

/** @param {Page} page @param {string} link */
async function assertClosedToOtherOrigins(page, link) {
  /** @param {string} board */
  const reached = (board) => {
    const [socket, image] = [new WebSocket(`${board.replace("http", "ws")}v1/stream`), new Image()];
    image.src = `${board}v1/pictures/0/0`;
    return Promise.all([
      new Promise((resolve) =>
        Object.assign(socket, { onmessage: () => resolve(true), onclose: () => resolve(false) }),
      ),
      image.decode().then(
        () => true,
        () => false,
      ),
    ]);
  };
  await page.goto(link);
  assert.deepEqual(await page.evaluate(reached, link), [true, true]);
  await page.goto(await serveFiles());
  assert.deepEqual(await page.evaluate(reached, link), [false, false]);
}

/** @param {Page} page @param {string} link */
async function assertClosedWithoutToken(page, link) {
  await page.goto(link.split("#")[0]);
  await page.getByText("Not paired").waitFor();
  await shoot(page, "unpaired");
  // Otherwise the link would differ only in its fragment, and the page would reload under the test.
  await page.goto("about:blank");
}

// Once on loopback, and once as on a network: over TLS, with a token.
for (const [index, size] of SIZES.entries()) {
  test(`a job at ${size.width}×${size.height}`, async (context) => {
    const page = await newPage(context, size);
    const { data, link } = await startDemo(context, ["127.0.0.1:0", "0.0.0.0:0"][index]);
    await [assertClosedToOtherOrigins, assertClosedWithoutToken][index](page, link);
    const heard = listenIn(page);
    await page.goto(link);
    await untilNamed(page, "Q17");
    assertApart(await written(page));
    if (index === 0)
      writeFileSync(`${OUT}heard.json`, JSON.stringify(await until(() => (heard.overlay ? heard : null))));
    await shoot(page, "ready");
    await sleep(700);
    await press(page, "Start job");
    await shoot(page, "start");
    await type(page, "Technician", "WO-4711", index === 0 ? ASSET : "SB-01");

    await reach(page, "Step 1 of 5");
    await untilNamed(page, "Q17");
    assert.equal(await page.locator(".place").textContent(), "breaker, row 2, sixth from left");
    await shoot(page, "isolate");
    await page.keyboard.press("Enter");
    await shoot(page, "attest");
    await page.keyboard.press("Enter");
    await press(page, "Confirm");
    await press(page, "Yes, isolated");

    await reach(page, "Step 2 of 5");
    await press(page, "Enter reading");
    await type(page, "230");
    await shoot(page, "limits");
    await press(page, "Measure again");
    for (const key of ["0", "Point", "2"]) await press(page, key);
    await shoot(page, "reading");
    await press(page, "Record");

    await reach(page, "Step 3 of 5");
    await untilNamed(page, "Q21 removed");
    await shoot(page, "removed");
    assert.equal(await page.locator(".picture img").evaluate((image) => Reflect.get(image, "naturalWidth")), 400);
    await press(page, "Photo");
    await page.getByText("Photo saved").waitFor();
    await press(page, "Confirm");

    await reach(page, "Step 4 of 5");
    await press(page, "Back");
    await reach(page, "Step 3 of 5");
    await press(page, "Confirm");
    await reach(page, "Step 4 of 5");
    await untilNamed(page, "H2");
    await shoot(page, "several");
    await press(page, "Wrong part");
    await page.getByText("Names are hidden").waitFor();
    assert.deepEqual(await names(page), []);
    await shoot(page, "hidden");
    await press(page, "Skip");
    await shoot(page, "skip");
    await press(page, "No access");

    await reach(page, "Step 5 of 5");
    await page.reload();
    await reach(page, "Step 5 of 5");
    await press(page, "Enter reading");
    await type(page, "2,3");
    await reach(page, "Ready to sign");
    await shoot(page, "review");
    await press(page, "Sign");
    await shoot(page, "sign");
    await press(page, "Sign record");
    await reach(page, "Job signed");
    await shoot(page, "signed");

    const download = page.waitForEvent("download");
    await press(page, "Save report");
    await (await download).saveAs(`${data}/saved.html`);
    await page.goto(`file://${data}/saved.html`);
    await page.getByText("Needs attention").waitFor();
    assert.equal(await page.locator("dd").first().textContent(), index === 0 ? ASSET : "SB-01");
    assert.equal(await page.locator("img").count(), 2);
    await page.screenshot({ path: `${OUT}report-${size.width}.png`, fullPage: true, caret: "initial" });

    execFileSync(BINARY, ["report", "--data", data, "--out", `${data}/report.json`]);
    /** @type {{signed_by: string, steps: {outcome: {action: string, reading: {value: number} | null}}[]}} */
    const report = JSON.parse(readFileSync(`${data}/report.json`, "utf8"));
    assert.equal(report.signed_by, "Technician");
    const outcomes = report.steps.map(({ outcome }) => outcome.reading?.value ?? outcome.action);
    assert.deepEqual(outcomes, ["confirmed", 0.2, "confirmed", "skipped", 2.3]);
  });
}

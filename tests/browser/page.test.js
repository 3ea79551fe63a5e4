// The camera view in each state, and when the board falls silent.

/** @import {Page} from "playwright-core" */
import assert from "node:assert/strict";
import { test } from "node:test";
import { assertApart, names, press, shoot, SIZES, until, written } from "./harness.js";
import { HELLO, jobAt, LOCKED, numberOf, replay, UNLOCKED } from "./replay.js";

/** The breakers from one number to another. @param {number} first @param {number} last */
const partsNamed = (first, last) =>
  LOCKED.parts.filter(({ part }) =>
    Array.from({ length: last - first + 1 }, (_, index) => numberOf(`Q${first + index}`)).includes(part),
  );

/** @param {Page} page */
const status = (page) => page.locator("#status b").textContent();

/** @param {Page} page */
const isBlank = (page) =>
  page.evaluate(() => {
    const { width, height } = document.getElementsByTagName("canvas")[0];
    return document
      .querySelector("canvas")
      ?.getContext("2d")
      ?.getImageData(0, 0, width, height)
      .data.every((byte) => byte === 0);
  });

test("names vanish within 250 ms of silence, a late overlay doesn't bring them back, and a reconnection does", async (context) => {
  const board = await replay(context, SIZES[0], { job: jobAt("Q17") });
  const { page } = board;
  await board.show(LOCKED);
  assert.deepEqual(await names(page), ["Q17"]);
  await page.clock.runFor(200);
  assert.ok(await isBlank(page));
  assert.equal(await status(page), "No live picture");
  await shoot(page, "stale");
  await board.show(LOCKED, 195);
  assert.ok(await isBlank(page));

  await page.clock.runFor(3600);
  assert.equal(await status(page), "No connection");
  assert.ok(await page.getByRole("button", { name: "Confirm" }).isDisabled());
  await shoot(page, "down");
  await until(() => page.clock.runFor(250).then(() => board.sockets.length > 1));
  await until(() => page.getByRole("button", { name: "Confirm" }).isEnabled());
  await board.show(LOCKED);
  assert.deepEqual(await names(page), ["Q17"]);
  assert.equal(await page.evaluate(() => document.activeElement?.textContent), "Confirm");
});

for (const size of SIZES) {
  test(`each state says what to do at ${size.width}×${size.height}`, async (context) => {
    const board = await replay(context, size);
    const { page } = board;
    await board.show(LOCKED);
    assertApart(await written(page));
    assert.ok((await names(page)).length >= 25);
    await shoot(page, "names");

    await board.setJob(jobAt("Q17"));
    await board.show({ ...UNLOCKED, state: "searching" });
    assert.deepEqual([await status(page), await names(page)], ["Looking for the machine", []]);
    await shoot(page, "searching");
    await board.show({ ...UNLOCKED, state: "lost" });
    assert.deepEqual([await status(page), await names(page)], ["Lost track", []]);
    const candidates = partsNamed(12, 17).map(({ rect }) => rect);
    await board.show({ ...UNLOCKED, state: "ambiguous", candidates, lookTowards: [1, -0.3, 0.7] });
    assert.deepEqual(await names(page), ["Look this way", "6 parts, not yet named"]);
    await shoot(page, "ambiguous");

    const parts = LOCKED.parts.filter(({ part }) => part !== numberOf("Q17"));
    const { position, turn } = LOCKED.cameraFromMachine ?? assert.fail();
    await board.show({
      ...LOCKED,
      parts,
      cameraFromMachine: { turn, position: [position[0] - 1, position[1], position[2]] },
    });
    const [pointer] = await written(page);
    assert.ok(pointer.text === "To Q17" && pointer.x < size.width / 5);
    await shoot(page, "arrow");
    await board.show({ ...LOCKED, parts });
    assert.match((await names(page))[0], /Can't see Q17/);
    await board.show({
      ...LOCKED,
      parts: LOCKED.parts.map((part) => (part.part === numberOf("Q18") ? { ...part, status: "missing" } : part)),
    });
    assert.deepEqual(await names(page), ["Q17", "Q18 missing"]);
    await shoot(page, "missing");

    const words = "Undo both terminal screws and ease the conductors out. ".repeat(6);
    await board.setJob(jobAt("Q17", { text: words.slice(0, 300), warning: words.slice(0, 150) }));
    await shoot(page, "long");
    await board.setJob({ ...jobAt("Q17"), phase: "paused", settled: 2, step: null });
    await board.show({ ...UNLOCKED, state: "searching" });
    await shoot(page, "paused");
    await page.keyboard.press("Escape");
    await shoot(page, "menu");
  });
}

test("awkward tags stay text, and can be looked for", async (context) => {
  const tags = new Map([
    ["Q17", "<img src=x onerror=alert(1)>"],
    ["S0", "=1+1"],
    ["P1", "-Q12"],
  ]);
  const hello = { ...HELLO, parts: HELLO.parts.map((part) => ({ ...part, id: tags.get(part.id) ?? part.id })) };
  const board = await replay(context, SIZES[0], { hello, job: jobAt("Q17", {}, hello) });
  const { page } = board;
  await page.clock.runFor(700);
  await board.show(LOCKED);
  assert.deepEqual([await page.locator("h1").textContent(), await names(page)], [tags.get("Q17"), [tags.get("Q17")]]);
  await press(page, "Confirm");
  assert.equal(await page.locator("h2").textContent(), `Have you isolated ${tags.get("Q17")}?`);
  assert.equal(await page.locator("img").count(), 0);

  await board.setJob(null);
  await press(page, "Find part");
  await page.keyboard.type("-q 12\n");
  await board.show(LOCKED);
  assert.deepEqual(await names(page), ["-Q12"]);
});

test("a bouncing or resting pedal confirms nothing, and a viewer has nothing to press", async (context) => {
  const job = jobAt("Q17", { isolation: false });
  const board = await replay(context, SIZES[0], { job });
  const { page, commands } = board;
  await page.keyboard.down("Enter");
  await page.clock.runFor(700);
  await page.keyboard.down("Enter");
  await page.keyboard.up("Enter");
  await press(page, "Photo");
  await until(() => commands.length);
  assert.deepEqual(
    commands.map(({ type }) => type),
    ["photo"],
  );

  const viewer = await replay(context, { width: 390, height: 760 }, { hello: { ...HELLO, role: "viewer" }, job });
  assert.deepEqual(await viewer.page.getByRole("button").allTextContents(), ["Menu"]);
});

test("a phone held upright shows the whole step", async (context) => {
  const board = await replay(context, { width: 390, height: 700 }, { job: jobAt("Q17") });
  await board.show(LOCKED);
  assert.deepEqual(await names(board.page), ["Q17"]);
  await shoot(board.page, "phone");
});

test("findings get one caption for each group, and give way to a step", async (context) => {
  const board = await replay(context, SIZES[0]);
  const findings = partsNamed(25, 28).map(({ rect, centre }) => ({ group: 3, count: 4, name: "", rect, centre }));
  const overlay = { ...LOCKED, parts: partsNamed(1, 11), findings };
  await board.show(overlay);
  assert.deepEqual(
    (await names(board.page)).filter((name) => !name.startsWith("Q")),
    ["4 of these, not in the layout (#3)"],
  );
  await shoot(board.page, "findings");
  await board.setJob(jobAt("Q1"));
  await board.show(overlay);
  assert.deepEqual(await names(board.page), ["Q1"]);
});

test("a second unit is outlined, and a job names nothing while it can't tell which is its own", async (context) => {
  const board = await replay(context, SIZES[0]);
  const twin = { pack: 0, isNamed: false, rect: { x: 500, y: 150, width: 120, height: 200 } };
  await board.show({ ...LOCKED, parts: partsNamed(1, 3), machines: [...LOCKED.machines, twin] });
  assert.ok((await names(board.page)).includes("Another unit: face it to see its names"));
  await board.setJob(jobAt("Q1"));
  await board.show({ ...UNLOCKED, state: "elsewhere", machines: [twin] });
  assert.deepEqual(await names(board.page), ["Another unit: not named during this job"]);
  assert.match(await board.page.locator("#status").innerText(), /the job's machine/);
  await shoot(board.page, "second-unit");
});

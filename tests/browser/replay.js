// A stand-in for the board, which replays and alters what job.test.js heard. The page's clock runs only when told to.

/** @import {WebSocketRoute} from "playwright-core" */
/** @import {Vector} from "../../src/headset/page/maths.js" */
/** @import {Hello, Job, Overlay, Step} from "../../src/headset/page/wire.js" */
import { readFileSync } from "node:fs";
import { readOverlay } from "../../src/headset/page/wire.js";
import { newPage, OUT, serveFiles, until } from "./harness.js";

const heard = JSON.parse(readFileSync(`${OUT}heard.json`, "utf8"));
/** @type {Hello} */
export const HELLO = JSON.parse(heard.hello);
export const LOCKED = readOverlay(new Uint8Array(Buffer.from(heard.overlay, "base64")).buffer);
export const UNLOCKED = { ...LOCKED, parts: [], machines: [], cameraFromMachine: null };

/** @param {string} id */
export const numberOf = (id) => HELLO.parts.findIndex((part) => part.id === id);

/** @param {string} id @param {Partial<Step>} step @returns {Job} */
export const jobAt = (id, step = {}, hello = HELLO) => ({
  ...{
    number: 1,
    pack: 0,
    title: "Replace breaker Q21",
    technician: "Technician",
    work_order: "WO-4711",
    asset: "SB-01",
  },
  ...{ phase: "working", settled: 0, steps: 5, names_hidden: false, isolation_skipped: false, concerns: [] },
  step: {
    ...{ text: "Switch off the feeder, lock it off and fit your tag.", warning: "The other breakers stay live." },
    ...{
      isolation: true,
      picture: null,
      reading: null,
      targets: [{ ...hello.parts[numberOf(id)], part: numberOf(id) }],
    },
    ...step,
  },
});

/** An overlay's bytes, from the table in docs/protocol.md. @param {Overlay} overlay */
function encode(overlay) {
  /** @type {Vector} */
  const unknown = [NaN, NaN, NaN];
  const poses = [overlay.worldFromCamera, overlay.cameraFromMachine].flatMap((pose) =>
    pose ? [...pose.position, ...pose.turn] : Array(7).fill(NaN),
  );
  const box = (/** @type {Overlay["candidates"][0]} */ { x, y, width, height }) =>
    Int16Array.from([x, y, width, height], (px) => 4 * px);
  const place = (/** @type {Vector} */ centre) => Int16Array.from(centre, (metres) => Math.round(1000 * metres));
  const arrays = [
    Uint8Array.of(
      1,
      ["lost", "searching", "ambiguous", "locked", "hidden", "elsewhere"].indexOf(overlay.state),
      0,
      0,
      0,
      0,
      0,
      0,
    ),
    Float64Array.of(overlay.stampS),
    Uint32Array.of(overlay.publishedMs),
    Float32Array.of(...poses, ...overlay.linearVelocity, ...overlay.turnRate, ...(overlay.lookTowards ?? unknown)),
    Uint16Array.of(overlay.parts.length, overlay.candidates.length, overlay.findings.length, overlay.machines.length),
    ...overlay.parts.flatMap(({ part, rect, centre, status }) => [
      ...[Uint16Array.of(part), box(rect), place(centre)],
      Uint8Array.of(["present", "unseen", "missing", "removed"].indexOf(status)),
    ]),
    ...overlay.candidates.map(box),
    ...overlay.findings.flatMap(({ group, count, rect, centre, name }) => [
      ...[Uint32Array.of(group), Uint16Array.of(count), box(rect), place(centre)],
      ...[Uint16Array.of(Buffer.byteLength(name)), Buffer.from(name)],
    ]),
    ...overlay.machines.flatMap(({ pack, isNamed, rect }) => [Uint8Array.of(pack, Number(isNamed)), box(rect)]),
    overlay.jpeg,
  ];
  return Buffer.concat(arrays.map((array) => new Uint8Array(array.buffer, array.byteOffset, array.byteLength)));
}

/**
 * @param {import("node:test").TestContext} test @param {{width: number, height: number}} size
 * @param {{hello?: Hello, job?: Job | null, fragment?: string, script?: string}} options
 */
export async function replay(test, size, { hello = HELLO, job = null, fragment = "", script = "" } = {}) {
  const page = await newPage(test, size);
  /** @type {WebSocketRoute[]} */
  const sockets = [];
  /** @type {Record<string, unknown>[]} */
  const commands = [];
  let [turn, stampS] = [1, 0];
  const send = (/** @type {object} */ message) =>
    sockets.at(-1)?.send(message instanceof Buffer ? message : JSON.stringify(message));
  const pageState = () =>
    page.evaluate(async (path) => {
      const { link, turn, frame } = (await import(path)).state;
      return { link, turn, stampS: frame?.overlay.stampS };
    }, "/state.js");

  await page.clock.install({ time: 0 });
  await page.clock.pauseAt(3_600_000);
  await page.addInitScript(script);
  await page.routeWebSocket(/stream/, (socket) => {
    sockets.push(socket);
    socket.onMessage((command) => {
      commands.push(JSON.parse(String(command)));
      send({ type: "done" });
    });
    [hello, { type: "job", turn, job }].forEach(send);
  });
  await page.goto((await serveFiles()) + fragment);
  await until(async () => (await pageState()).link === "open");

  return {
    page,
    sockets,
    commands,
    /** Sends an overlay that was published `lateMs` ago, and runs the page for one display frame. @param {Overlay} overlay */
    async show(overlay, lateMs = 0) {
      const publishedMs = 10_000 + (await page.evaluate(() => performance.now())) - lateMs;
      send(encode({ ...overlay, stampS: ++stampS, publishedMs }));
      if (lateMs === 0) await until(async () => (await pageState()).stampS === stampS);
      else await this.setJob(job);
      await page.clock.runFor(17);
    },
    /** @param {Job | null} next */
    async setJob(next) {
      job = next;
      send({ type: "job", turn: ++turn, job });
      await until(async () => (await pageState()).turn === turn);
    },
  };
}

// The protocol's messages, as docs/protocol.md describes them.

/** @import {Pose, Rect, Vector} from "./maths.js" */

/**
 * @typedef {{id: string, class: string, place: string | null}} Named
 * @typedef {Named & {centre_m: Vector, size_m: [number, number], facing: Vector, pack: number}} Part
 * @typedef {Named & {part: number}} Target
 * @typedef {{width: number, height: number, focal_px: [number, number], centre_px: [number, number]}} Camera
 * @typedef {{name: string, version: string}} Pack
 * @typedef {{type: "hello", protocol: number, role: "wearer" | "viewer", camera: Camera, packs: Pack[],
 *   parts: Part[], procedures: {title: string, steps: number, pack: number}[]}} Hello
 * @typedef {{name: string, unit: string, min: number | null, max: number | null, limits: string}} Reading
 * @typedef {{text: string, warning: string | null, isolation: boolean, targets: Target[], picture: string | null,
 *   reading: Reading | null}} Step
 * @typedef {{number: number, pack: number, title: string, technician: string, work_order: string, asset: string,
 *   phase: "paused" | "working" | "review" | "signed" | "abandoned", settled: number, steps: number,
 *   names_hidden: boolean, isolation_skipped: boolean, concerns: string[], step: Step | null}} Job
 * @typedef {Hello | {type: "job", turn: number, job: Job | null} | {type: "done"} | {type: "alive"}
 *   | {type: "refused", reason: string}} Message
 * @typedef {typeof STATUSES[number]} Status
 * @typedef {{group: number, count: number, name: string, rect: Rect, centre: Vector}} Finding
 * @typedef {ReturnType<typeof readOverlay>} Overlay
 */

export const PROTOCOL = 1;
const STATES = /** @type {const} */ (["lost", "searching", "ambiguous", "locked", "hidden", "elsewhere"]);
const STATUSES = /** @type {const} */ (["present", "unseen", "missing", "removed"]);

/** @param {ArrayBuffer} buffer */
export function readOverlay(buffer) {
  const view = new DataView(buffer);
  let offset = 1;
  const take = (/** @type {number} */ bytes) => (offset += bytes) - bytes;
  const u8 = () => view.getUint8(take(1));
  const u16 = () => view.getUint16(take(2), true);
  const u32 = () => view.getUint32(take(4), true);
  const i16 = () => view.getInt16(take(2), true);
  const f32 = () => view.getFloat32(take(4), true);
  const text = (/** @type {number} */ bytes) => new TextDecoder().decode(new Uint8Array(buffer, take(bytes), bytes));
  /** @returns {Vector} */
  const vector = () => [f32(), f32(), f32()];
  /** @returns {Vector} */
  const centre = () => [i16() / 1000, i16() / 1000, i16() / 1000];
  const rect = () => ({ x: i16() / 4, y: i16() / 4, width: i16() / 4, height: i16() / 4 });
  const known = (/** @type {Vector} */ values) => (Number.isNaN(values[0]) ? null : values);
  /** @returns {Pose | null} */
  const pose = () => {
    const [position, axis, w] = [known(vector()), vector(), f32()];
    return position && { position, turn: [...axis, w] };
  };

  const head = {
    state: STATES[u8()],
    step: u16(),
    turn: u32(),
    stampS: view.getFloat64(take(8), true),
    publishedMs: u32(),
    worldFromCamera: pose(),
    cameraFromMachine: pose(),
    linearVelocity: vector(),
    turnRate: vector(),
    lookTowards: known(vector()),
  };
  const [parts, candidates, findings, machines] = Array.from({ length: 4 }, () => ({ length: u16() }));
  return {
    ...head,
    parts: Array.from(parts, () => ({ part: u16(), rect: rect(), centre: centre(), status: STATUSES[u8()] })),
    candidates: Array.from(candidates, rect),
    findings: Array.from(findings, () => ({
      group: u32(),
      count: u16(),
      rect: rect(),
      centre: centre(),
      name: text(u16()),
    })),
    machines: Array.from(machines, () => ({ pack: u8(), isNamed: u8() === 1, rect: rect() })),
    jpeg: new Uint8Array(buffer, offset),
  };
}

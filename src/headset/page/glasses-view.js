// Names on black, for see-through glasses, and the alignment that must come first.

/** @import {Eye, Sighting} from "./eye.js" */
/** @import {Rect, Spot, Vector} from "./maths.js" */
/** @import {Context} from "./paint.js" */
/** @import {Scene} from "./scene.js" */
import { button } from "./dom.js";
import { fitEye, predict, seenAt } from "./eye.js";
import { around, length, transform } from "./maths.js";
import { COLOURS, crosshair, measure, stroke, write } from "./paint.js";
import { whereabouts } from "./panel.js";
import { drawScene } from "./scene.js";
import { toast } from "./sheets.js";
import { changed, freshFrame, ownParts, state } from "./state.js";

/** From the exposure to the board's overlay, and from our drawing to the display's light. */
const PIPELINE_DELAY_S = 0.05;
/** Three from near and three from far, spread over what the panel and the bar leave free. */
const CROSSES = [
  [-0.45, -0.08],
  [0.45, -0.08],
  [0, 0.16],
  [-0.45, 0.16],
  [0.45, 0.16],
  [0, -0.08],
].map(([x, y]) => ({ x, y }));
/** A head that turns faster than this wasn't resting on the cross. */
const MAX_TURN_RAD_S = 0.25;

/** @type {{part: number, sightings: Sighting[]} | null} */
let aligning = null;
/** @type {Eye | null} */
let eye = null;
/** Aligning needs tracking, and the job must be able to go on without. */
let isPutOff = false;

/** An alignment holds for one camera and one shape of display. */
const storageKey = () => `eye 1 ${state.hello?.camera.focal_px} ${(innerWidth / innerHeight).toFixed(2)}`;

/** Takes up this tab's alignment, or asks for one. It is one wearer's, and a wrong name discredits it. */
export function prepareGlasses() {
  if (aligning || !state.hello?.parts.length) return;
  if (state.job?.names_hidden) return sessionStorage.removeItem(storageKey());
  eye = JSON.parse(sessionStorage.getItem(storageKey()) ?? "null");
  if (!eye && !isPutOff) alignEye();
}

export function leaveGlasses() {
  aligning = state.task = null;
  isPutOff = false;
}

export function alignEye() {
  aligning = { part: nextPart(-1), sightings: [] };
  showTask();
}

/** Parts with no look-alike come first, since the wearer must find it unaided. @param {number} after */
function nextPart(after) {
  const order = ownParts()
    .sort((a, b) => Number(a.place !== null) - Number(b.place !== null))
    .map(({ part }) => part);
  return order[(order.indexOf(after) + 1) % order.length];
}

function showTask() {
  const [run, part] = [aligning, aligning && state.hello?.parts[aligning.part]];
  const done = run?.sightings.length ?? 0;
  const another = () => {
    if (run) run.part = nextPart(run.part);
    showTask();
  };
  const cancel = () => {
    [aligning, isPutOff] = [null, true];
    showTask();
  };
  state.task = part
    ? {
        kicker: `Eye alignment, ${done + 1} of ${CROSSES.length}`,
        title: part.id,
        place: whereabouts(part),
        text: `${done < CROSSES.length / 2 ? "Stand at arm's length" : "Stand one long step further back"}. With one eye, move your head until the cross is on the middle of ${part.id}. Hold still and choose Mark.`,
        buttons: () => [button("Not now", cancel), button("Another part", another), button("Mark", mark, "primary")],
      }
    : null;
  changed("content");
}

function mark() {
  const overlay = freshFrame()?.overlay;
  const seen = overlay?.parts.find(({ part }) => part === aligning?.part);
  if (!aligning || !overlay || !seen)
    return toast("The camera hasn't found that part. Get more of the machine in view.");
  if (length(overlay.turnRate) > MAX_TURN_RAD_S) return toast("Hold still, then mark again.");
  const { sightings } = aligning;
  sightings.push({ spot: CROSSES[sightings.length], point: seen.centre });
  if (sightings.length === CROSSES.length) {
    const fitted = fitEye(sightings.splice(0));
    toast(typeof fitted === "string" ? `${fitted} Start again.` : "Aligned. Align again if the glasses slip.");
    if (typeof fitted !== "string") {
      [eye, aligning] = [fitted, null];
      sessionStorage.setItem(storageKey(), JSON.stringify(eye));
    }
  }
  showTask();
}

/** @param {Context} context @param {Pick<Scene, "field" | "taken" | "remPx">} surface */
export function drawGlassesView(context, surface) {
  const onDisplay = (/** @type {Spot} */ { x, y }) => ({
    x: innerWidth / 2 + x * innerHeight,
    y: (0.5 + y) * innerHeight,
  });
  if (aligning) {
    const cross = crosshair(onDisplay(CROSSES[aligning.sightings.length]), 1.5 * surface.remPx);
    return stroke(context, cross, COLOURS.target, surface.remPx / 8);
  }
  const [{ hello }, frame, aligned] = [state, freshFrame(), eye];
  if (!hello?.parts.length || !frame) return;
  if (!aligned) {
    const note = {
      text: "No names until you choose Menu, Align eye",
      sizePx: surface.remPx,
      ink: COLOURS.unsure,
      ground: "#000",
      edge: COLOURS.unsure,
    };
    const { width, height } = measure(context, note, surface.field.width);
    return write(context, note, around({ x: innerWidth / 2, y: surface.field.y + height }, width, height));
  }
  const { overlay } = frame;
  const aheadS = (performance.now() - frame.bornAt) / 1000 + PIPELINE_DELAY_S;
  const spot = (/** @type {Vector} */ point) => onDisplay(seenAt(aligned, predict(overlay, point, aheadS)));
  const zoom = (aligned.focal * innerHeight) / hello.camera.focal_px[0];
  const shown = (/** @type {{centre: Vector, rect: Rect}} */ { centre, rect }) =>
    around(spot(centre), zoom * rect.width, zoom * rect.height);
  const { cameraFromMachine, lookTowards } = overlay;
  drawScene(context, {
    ...surface,
    marks: overlay.parts.map((part) => ({ ...part, rect: shown(part) })),
    locate: cameraFromMachine && ((part) => spot(transform(cameraFromMachine, hello.parts[part].centre_m))),
    // These have no depth, so their place before the eye isn't known.
    candidates: [],
    findings: overlay.findings.map((finding) => ({ ...finding, rect: shown(finding) })),
    lookTowards: lookTowards && spot(lookTowards),
    isSeeThrough: true,
  });
}

// WebXR: the headset tracks itself, so once the wearer has pointed out the machine, names stay on it with no delay.

/** @import {Pose} from "./maths.js" */
/** @import {Part} from "./wire.js" */
/** @import {Pointing, Ray} from "./xr-align.js" */
/** @import {Quad} from "./xr-quads.js" */
import { button } from "./dom.js";
import {
  around,
  clamp,
  cross,
  dot,
  project,
  rotate,
  scale,
  subtract,
  transform,
  transformBack,
  unit,
} from "./maths.js";
import { COLOURS, crosshair, stroke } from "./paint.js";
import { whereabouts } from "./panel.js";
import { drawScene } from "./scene.js";
import { toast } from "./sheets.js";
import { changed, freshFrame, isJobOpen, machineName, ownParts, packKey, state, targets } from "./state.js";
import { choosePart, isFromElsewhere, placeMachine, toleranceM, upright, worstMissM } from "./xr-align.js";
import { floatingPanel } from "./xr-panel.js";
import { makeContext, quadRenderer } from "./xr-quads.js";

/** The names are drawn on a sheet 60° wide, which is hung at the target's distance so that both eyes agree on it. */
const SHEET = { x: 0, y: 0, width: 1024, height: 768 };
const FOCAL_PX = 880;
const MIDDLE = { x: SHEET.width / 2, y: SHEET.height / 2 };
const ARMS_LENGTH_M = 0.7;
const BEAM_WIDTH_M = 0.0015;

/** @type {{pointings: Pointing[], passedOver: Part[], asked: Part | undefined, packKey: string} | null} */
let aligning = null;
/** @type {{pose: Pose, packKey: string, jobNumber?: number} | null} */
let placed = null;
let wasDropped = false;
/** Whether the headset has lost its place in the room, and only guesses it. */
let isAdrift = false;
/** The hand's ray, or else the gaze. @type {Ray | null} */
let pointer = null;

/** Starts a session, and gives the way to end it. @param {() => void} whenEnded */
export async function enterXr(whenEnded) {
  const session = await /** @type {XRSystem} */ (navigator.xr).requestSession("immersive-ar");
  session.addEventListener("end", () => {
    aligning = placed = state.task = null;
    whenEnded();
  });
  try {
    run(session, await session.requestReferenceSpace("local"));
  } catch (error) {
    await session.end();
    throw error;
  }
  return () => session.end();
}

/** @param {XRSession} session @param {XRReferenceSpace} space */
function run(session, space) {
  const [renderer, panel] = [quadRenderer(session), floatingPanel()];
  const [sheet, beam] = [makeContext(SHEET.width, SHEET.height), makeContext(1, 1)];
  Object.assign(beam, { fillStyle: COLOURS.target }).fillRect(0, 0, 1, 1);
  renderer.upload(beam);
  /** @param {XRFrame} frame @param {XRInputSource} source */
  const rayOf = (frame, source) => {
    const pose = frame.getPose(source.targetRaySpace, space);
    return pose ? forward(poseOf(pose.transform)) : null;
  };

  // Recentring moves the space under the machine.
  space.addEventListener("reset", alignXr);
  // On the press, not the release, by when the hand has moved.
  session.addEventListener("selectstart", ({ frame, inputSource }) => {
    const ray = rayOf(frame, inputSource);
    const hit = ray && panel.hit(ray);
    if (hit) hit.control?.click();
    else if (ray) pointAt(ray);
  });
  session.requestAnimationFrame(function draw(_, frame) {
    session.requestAnimationFrame(draw);
    const viewer = frame.getViewerPose(space);
    if (!viewer) return renderer.draw([], []);
    // After a wrong name or a restart the alignment is suspect, but its panel must not cover the way on.
    const isSuspect = Boolean(state.job?.names_hidden) || state.job?.phase === "paused";
    if (placed && isSuspect) [placed, wasDropped] = [null, true];
    if (placed && isJobOpen()) placed.jobNumber ??= state.job?.number;
    // The next job may be on the unit next door.
    const isNextJob = placed && isJobOpen() && placed.jobNumber !== state.job?.number;
    const isOtherPack = [placed, aligning].some((run) => run && run.packKey !== packKey());
    if ((wasDropped && !isSuspect) || isNextJob || isOtherPack) alignXr();
    isAdrift = viewer.emulatedPosition;
    const head = poseOf(viewer.transform);
    const hands = [...session.inputSources].filter((source) => source.targetRayMode === "tracked-pointer");
    const rays = hands.flatMap((source) => rayOf(frame, source) ?? []);
    pointer = rays.at(-1) ?? forward(head);
    /** @type {[CanvasRenderingContext2D, Quad][]} */
    const quads = [[panel.context, panel.follow(head)]];
    if (panel.repaint()) renderer.upload(panel.context);
    sheet.reset();
    if (rays.length === 0) stroke(sheet, crosshair(MIDDLE, aligning ? 24 : 6), COLOURS.target, 2);
    quads.push([sheet, sheetAt(head, (!isAdrift && drawNames(sheet, head)) || ARMS_LENGTH_M)]);
    renderer.upload(sheet);
    for (const ray of rays) {
      const reach = panel.hit(ray)?.reach ?? (aligning ? 3 : 0.15);
      const width = scale(unit(cross(ray.direction, subtract(head.position, ray.origin))), BEAM_WIDTH_M);
      quads.push([
        beam,
        { corner: subtract(ray.origin, scale(width, 0.5)), across: width, down: scale(ray.direction, reach) },
      ]);
    }
    renderer.draw(viewer.views, quads);
  });
  alignXr();
}

/** @param {XRRigidTransform} transform @returns {Pose} */
const poseOf = ({ position, orientation: { x, y, z, w } }) => ({
  position: [position.x, position.y, position.z],
  turn: [x, y, z, w],
});

/** @param {Pose} pose @returns {Ray} */
const forward = (pose) => ({ origin: pose.position, direction: rotate(pose.turn, [0, 0, -1]) });

/** @param {Pose} head @param {number} depthM @returns {Quad} */
function sheetAt(head, depthM) {
  const metresPerPx = depthM / FOCAL_PX;
  return {
    corner: transform(head, [-MIDDLE.x * metresPerPx, MIDDLE.y * metresPerPx, -depthM]),
    across: rotate(head.turn, [SHEET.width * metresPerPx, 0, 0]),
    down: rotate(head.turn, [0, -SHEET.height * metresPerPx, 0]),
  };
}

/** Gives the distance of what matters most, if anything was drawn. @param {CanvasRenderingContext2D} sheet @param {Pose} head */
function drawNames(sheet, head) {
  const [parts, overlay, machine] = [state.hello?.parts, freshFrame()?.overlay, placed?.pose];
  if (!parts || !overlay || !machine || overlay.state === "elsewhere") return null;
  const statuses = new Map(overlay.parts.map(({ part, status }) => [part, status]));
  const seen = parts.map(({ centre_m, facing, size_m }, part) => {
    const point = transform(machine, upright(centre_m));
    const [x, y, z] = transformBack(head, point);
    const [spot, depthM] = [project([x, -y, -z], FOCAL_PX, MIDDLE), -z];
    const isInView = depthM > 0.1 && dot(rotate(machine.turn, upright(facing)), subtract(head.position, point)) > 0;
    const rect = around(spot, (FOCAL_PX * size_m[0]) / depthM, (FOCAL_PX * size_m[1]) / depthM);
    return { part, spot, depthM, isInView, rect, status: statuses.get(part) ?? /** @type {const} */ ("unseen") };
  });
  const marks = seen.filter(({ part, isInView }) => isInView && parts[part].pack === state.pack);
  const nothingElse = { candidates: [], findings: [], lookTowards: null, taken: [] };
  drawScene(sheet, {
    marks,
    locate: (part) => seen[part].spot,
    field: SHEET,
    remPx: 24,
    isSeeThrough: true,
    ...nothingElse,
  });
  const offCentre = (/** @type {typeof seen[number]} */ { spot }) => Math.hypot(spot.x - MIDDLE.x, spot.y - MIDDLE.y);
  const wanted = marks.filter((mark) => targets().some(({ part }) => part === mark.part));
  const [chief] = (wanted.length > 0 ? wanted : marks).sort((a, b) => offCentre(a) - offCentre(b));
  return chief && clamp(chief.depthM, 0.2, 5);
}

export function alignXr() {
  wasDropped = false;
  [placed, aligning] = [null, { pointings: [], passedOver: [], asked: undefined, packKey: packKey() }];
  askForNext();
}

function askForNext() {
  const run = aligning;
  if (!run) return;
  const done = run.pointings.map(({ part }) => part);
  const unused = (state.hello?.parts ?? []).filter(
    (part) => part.pack === state.pack && !done.some(({ id }) => id === part.id),
  );
  if (unused.every((part) => run.passedOver.includes(part))) run.passedOver = [];
  const part = (run.asked = choosePart(
    unused.filter((part) => !run.passedOver.includes(part)),
    done,
  ));
  const another = () => {
    if (part) run.passedOver.push(part);
    askForNext();
  };
  state.task = part
    ? {
        kicker:
          done.length < 3 ? `${machineName(state.pack) || "Alignment"}, ${done.length + 1} of 3` : "Alignment check",
        title: part.id,
        place: whereabouts(part),
        text: `${done.length < 3 ? "Point" : "Take a long step sideways. Then point"} at the middle of ${part.id}, without touching it, and pinch or pull the trigger.`,
        buttons: () => [
          button("Another part", another),
          button("Mark", () => pointer && pointAt(pointer), "primary keys-only"),
        ],
      }
    : null;
  changed("content");
}

/** @param {Ray} ray */
function pointAt(ray) {
  if (!aligning?.asked) return;
  if (isAdrift) return toast("The headset has lost its place. Look round, then point again.");
  const pointings = [...aligning.pointings, { part: aligning.asked, ray }];
  if (pointings.length <= 3) {
    aligning.pointings = pointings;
    return askForNext();
  }
  const unchecked = placeMachine(aligning.pointings);
  if (unchecked && !isFromElsewhere(pointings, unchecked)) return toast("Step further to one side, then point again.");
  const missM = unchecked ? worstMissM(pointings, unchecked) : Infinity;
  const pose = missM <= toleranceM(ownParts()) && placeMachine(pointings);
  if (!pose) {
    toast(`The check ${unchecked ? `missed by ${Math.round(1000 * missM)} mm` : "failed"}. Start again.`);
    return alignXr();
  }
  [placed, aligning, state.task] = [{ pose, packKey: aligning.packKey }, null, null];
  toast("Aligned.");
  changed("content");
}

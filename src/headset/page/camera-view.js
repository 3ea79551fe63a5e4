// Names over the camera's picture. Each overlay comes with its own picture, so nothing is predicted.

/** @import {Rect, Vector} from "./maths.js" */
/** @import {Context} from "./paint.js" */
/** @import {Scene} from "./scene.js" */
import { around, centreOf, project, transform } from "./maths.js";
import { drawScene } from "./scene.js";
import { freshFrame, state } from "./state.js";

/** @param {Context} context @param {Pick<Scene, "field" | "taken" | "remPx">} surface */
export function drawCameraView(context, surface) {
  const [{ hello }, frame] = [state, freshFrame()];
  // A frozen picture would pass for a live one, so it goes with its names.
  if (!hello || !frame?.picture) return;
  const [{ camera, parts }, { overlay }] = [hello, frame];
  const zoom = Math.min(surface.field.width / camera.width, surface.field.height / camera.height);
  const field = around(centreOf(surface.field), zoom * camera.width, zoom * camera.height);
  context.drawImage(frame.picture, field.x, field.y, field.width, field.height);

  /** @param {Rect} rect */
  const shown = ({ x, y, width, height }) => ({
    x: field.x + zoom * x,
    y: field.y + zoom * y,
    width: zoom * width,
    height: zoom * height,
  });
  const axis = { x: field.x + zoom * camera.centre_px[0], y: field.y + zoom * camera.centre_px[1] };
  const spot = (/** @type {Vector} */ point) => project(point, zoom * camera.focal_px[0], axis);
  const { cameraFromMachine, lookTowards } = overlay;
  drawScene(context, {
    ...surface,
    field,
    marks: overlay.parts.map((part) => ({ ...part, rect: shown(part.rect) })),
    locate: cameraFromMachine && ((part) => spot(transform(cameraFromMachine, parts[part].centre_m))),
    candidates: overlay.candidates.map(shown),
    findings: overlay.findings.map((finding) => ({ ...finding, rect: shown(finding.rect) })),
    otherMachines: overlay.machines
      .filter(({ isNamed }) => !isNamed)
      .map(({ pack, rect }) => ({ pack, rect: shown(rect) })),
    lookTowards: lookTowards && spot(lookTowards),
    isSeeThrough: false,
  });
}

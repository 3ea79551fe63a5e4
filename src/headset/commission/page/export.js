// Export: one pack with its procedures, and the labels for other tools.

/** @import {Screen} from "./store.js" */
import { element, paragraph } from "../../page/dom.js";
import { COLOURS } from "../../page/paint.js";
import { download } from "./api.js";
import { namedBoxes } from "./marks.js";
import { procedure } from "./procedure.js";
import { app, changed, lessons } from "./store.js";
import { button, counted, group, guide, primary, section, sentence } from "./ui.js";

/** What the pack was made from when it was last exported from this page. */
let exported = "";

const contents = () => JSON.stringify([app.state.pack, app.state.drafts]);

async function exportPack() {
  await download("export", "machine.pack", "POST");
  exported = contents();
  changed();
}

function nextStep() {
  const { pack, drafts, draft_problems, pack_path } = app.state;
  const unfinished = draft_problems.findIndex(Boolean);
  /** @param {string} href @param {string} text */
  const link = (href, text) => element("a", { href, className: "primary" }, text);
  if (!pack?.is_current) {
    const text = pack
      ? "The labels, the layout or the recordings have changed since it was trained."
      : "There is none to export yet.";
    return guide("Train the pack first", text, link("#train", "Go to Train and check"));
  } else if (unfinished >= 0) {
    return guide(
      `Finish “${drafts[unfinished].title || "Untitled"}”`,
      sentence(draft_problems[unfinished] ?? ""),
      link("#procedure", "Go to Procedure"),
    );
  } else if (exported === contents()) {
    const command = element("code", {}, "partsight run CAMERA --pack machine.pack --serve");
    return guide(
      "The machine is commissioned",
      "Copy the pack to the board, and run:",
      command,
      paragraph("quiet path", `There is a copy at ${pack_path}`),
      button("Download again", exportPack),
    );
  }
  return guide(
    "Export the pack",
    "One file serves every unit of this type of machine.",
    primary("Download the pack", exportPack),
  );
}

/** @type {Screen} */
export const exporting = {
  name: "Export",
  isDone: () => exported === contents(),
  takes: procedure.takes,
  cover: procedure.cover,
  scene() {
    const [{ parts, size }, known] = [namedBoxes(), new Set(app.state.pack?.parts.map(({ name }) => name))];
    return {
      size,
      marks: parts
        .filter(({ name }) => known.has(name))
        .map(({ name, rect }) => ({ rect, text: name, colour: COLOURS.good })),
    };
  },
  panel() {
    const { pack, drafts } = app.state;
    const kinds = [...new Set(pack?.parts.map((part) => part.class))];
    /** @param {string} what @param {string} amount */
    const line = (what, amount) =>
      group("line", element("span", { className: "grow" }, what), element("span", { className: "quiet" }, amount));
    const labelled = lessons().filter(({ parts, survey }) => survey && parts.length > 0);
    const labels = labelled.map(({ id, title }) =>
      group(
        "line",
        element("span", { className: "grow" }, title),
        button("COCO", () => download(`takes/${id}/labels/coco`, "labels.json"), { className: "small" }),
        button("YOLO", () => download(`takes/${id}/labels/yolo`, "labels-yolo.zip"), { className: "small" }),
      ),
    );
    return [
      nextStep(),
      pack &&
        section(
          "Parts",
          ...kinds.map((kind) => line(kind, String(pack.parts.filter((part) => part.class === kind).length))),
        ),
      drafts.length > 0 &&
        section(
          "Procedures",
          ...drafts.map(({ title, steps }) => line(title || "Untitled", counted(steps.length, "step"))),
        ),
      labels.length > 0 && section("Labels for other tools", ...labels),
    ];
  },
};

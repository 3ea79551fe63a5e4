// Label: one box for each kind of part, its look-alikes, and their names.

/** @import {Screen, Take} from "./store.js" */
import { element, paragraph } from "../../page/dom.js";
import { send, upload } from "./api.js";
import { kindColours, kinds } from "./marks.js";
import { tracking } from "./scan.js";
import { app, currentTake, lessons, namedParts } from "./store.js";
import { chooseTool, currentTool, labelling } from "./tools.js";
import { button, counted, group, guide, meter, pickFile, primary, section, showDialog, toast } from "./ui.js";

/** Fewer can't fix where the machine is. */
export const MIN_NAMED = 3;

/** What stands in for the picture when there is nothing to label. */
export const noWalkRound = () =>
  lessons().length === 0 &&
  group(
    "drop",
    element("h2", {}, "No walk-round yet"),
    element("a", { href: "#scan", className: "primary" }, "Go to Scan"),
  );

/** @param {Take} take */
function nextStep(take) {
  const { parts, id } = take;
  const [proposed, unnamed] = [parts.filter((part) => part.is_proposal), parts.filter((part) => !part.name)];
  if (!take.survey) return guide("One moment", "You can label as soon as the camera's path is known.", tracking(take));
  if (parts.length === 0 && app.state.pack) {
    const recognise = primary("Name from the pack", () => send("recognise", { take: id }), {
      disabled: !!app.state.task,
    });
    return guide(
      "Start from the pack",
      "It finds and names its parts in this recording. Then box what is new.",
      recognise,
    );
  } else if (parts.length === 0) {
    return guide(
      "Draw a box round one part",
      "On a frame that faces it, drag from corner to corner, closely round the whole part. Its look-alikes are then found for you.",
    );
  } else if (proposed.length > 0) {
    return guide(
      "Check the dashed boxes",
      "They are proposals. Tap a wrong one to remove it, and box any that were missed. Naming a row accepts them.",
      rowButton(),
    );
  } else if (unnamed.length > 0) {
    return guide(
      `Name ${counted(unnamed.length, "part")}`,
      "Drag a line through a row in the order of its names, or tap one part. A layout can name them too.",
      rowButton(),
    );
  }
  return guide(
    `${counted(parts.length, "part")} named`,
    "Box any other kind of part, even if nobody needs its name: the odd ones tell the look-alikes apart. Scrub to see that none is missed.",
  );
}

const rowButton = () => currentTool() !== "row" && primary("Name a whole row", () => chooseTool("row"));

/** @param {Take} take @param {string} kind @param {string} colour */
function kindCard({ id, parts: all }, kind, colour) {
  const parts = all.filter((part) => part.class === kind);
  const [proposed, named] = [parts.filter((part) => part.is_proposal).length, parts.filter((part) => part.name).length];
  const [swatch, fields] = [element("i", { className: "swatch" }), { take: id, class: kind }];
  swatch.style.background = colour;
  return element(
    "div",
    { id: `kind-${kind}`, className: "card" },
    group(
      "line",
      swatch,
      element("b", {}, kind),
      element("span", { className: named === parts.length ? "good" : "quiet" }, `${named} of ${parts.length} named`),
    ),
    proposed > 0 &&
      group(
        "line",
        element("span", { className: "quiet grow" }, `${proposed} proposed`),
        button("Reject", () => send("reject_class", fields), {
          className: "small",
          ariaLabel: `Reject the proposed: ${kind}`,
        }),
        button("Accept", () => send("accept_class", fields), {
          className: "small",
          ariaLabel: `Accept the proposed: ${kind}`,
        }),
      ),
  );
}

/** @param {Take} take */
async function importLabels(take) {
  /** @type {string[]} */
  const notes = await upload({ type: "labels", take: take.id }, await pickFile(".json,.zip"));
  if (notes.length === 0) return toast("The labels are imported.");
  showDialog("Imported, but check these", [element("ul", {}, ...notes.map((note) => element("li", {}, note)))]);
}

/** @type {Screen} */
export const label = {
  name: "Label",
  isDone: () => lessons().some((take) => namedParts(take).length >= MIN_NAMED),
  takes: lessons,
  cover: noWalkRound,
  ...labelling,
  panel() {
    const [take, colourOf, { task, is_searching }] = [currentTake(), kindColours(), app.state];
    if (!take) return [guide("Label the parts", "This takes a walk-round."), ...lessons().map(tracking)];
    const findMore = button("Find more", () => send("find_more", { take: take.id }), {
      disabled: !!task || take.parts.length === 0,
    });
    return [
      nextStep(take),
      take.parts.length > 0 &&
        section(
          "Parts",
          ...kinds().map((kind) => kindCard(take, kind, colourOf(kind))),
          is_searching && meter("Looking for look-alikes"),
        ),
      take.survey &&
        section(
          "More ways",
          group(
            "row",
            findMore,
            button("Import labels", () => importLabels(take)),
          ),
          paragraph(
            "quiet",
            "Find more trains a quick detector on the parts so far. Labels come in as COCO, or as a zip of YOLO.",
          ),
        ),
    ];
  },
};

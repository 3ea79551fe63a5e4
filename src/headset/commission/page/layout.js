// Layout: a drawing from a spreadsheet or CAD, aligned by a few names, and where it differs from the machine.

/** @import {Scene, Screen, Take} from "./store.js" */
import { element, paragraph } from "../../page/dom.js";
import { around, centreOf } from "../../page/maths.js";
import { COLOURS } from "../../page/paint.js";
import { send, upload } from "./api.js";
import { noWalkRound } from "./label.js";
import { SPACE_COLOURS } from "./space.js";
import { app, boxedParts, currentTake, lessons, shown } from "./store.js";
import { labelling, selectPart } from "./tools.js";
import {
  button,
  counted,
  dialog,
  field,
  group,
  guide,
  iconButton,
  pickFile,
  primary,
  reason,
  section,
  select,
  sentence,
  showDialog,
} from "./ui.js";

/**
 * @typedef {{columns: Record<string, number | null> | null, unit: string | null, side: string | null}} Options
 * @typedef {{headings: string[], rows: string[][], guess: Options, has_sides: boolean}} Preview
 */

const COLUMNS = { id: "Name", class: "Kind", x: "To the right", z: "Upwards", y: "Into the machine" };
const UNITS = {
  "": "As the file says",
  mm: "Millimetres",
  cm: "Centimetres",
  m: "Metres",
  in: "Inches",
  ft: "Feet",
  mil: "Mils",
  sketch: "None: a sketch",
};
const SIDES = { top: "Top", bottom: "Bottom" };
/** More would bury the picture and the page alike. */
const MAX_LISTED = 50;
const DOT_PX = 2;

/** @param {File} file */
export async function openLayout(file) {
  /** @type {Preview | null} */
  const preview = await upload({ type: "layout_preview" }, file);
  if (preview) askForColumns(file, preview, preview.guess);
  else await upload({ type: "layout", options: {} }, file);
}

/** @param {File} file @param {Preview} preview @param {Options} options */
function askForColumns(file, preview, options, error = "") {
  const { headings, rows, has_sides } = preview;
  const choose = (/** @type {Partial<Options>} */ choice) => askForColumns(file, preview, { ...options, ...choice });
  /** @type {[string, string][]} */
  const choices = [
    ["", "None"],
    ...headings.map(
      /** @returns {[string, string]} */ (heading, index) => [String(index), heading || `Column ${index + 1}`],
    ),
  ];
  const columns = Object.entries(COLUMNS).map(([role, label]) => {
    const map = (/** @type {string} */ index) =>
      choose({ columns: { ...options.columns, [role]: index ? Number(index) : null } });
    return field(label, select(label, choices, String(options.columns?.[role] ?? ""), map));
  });
  const used = Object.values(options.columns ?? {});
  /** @param {"th" | "td"} tag @param {string[]} cells */
  const row = (tag, cells) =>
    element(
      "tr",
      {},
      ...cells.map((cell, index) => element(tag, { className: used.includes(index) ? "used" : "" }, cell)),
    );
  const use = () =>
    upload({ type: "layout", options }, file).then(
      () => dialog.close(),
      (error) => askForColumns(file, preview, options, reason(error)),
    );
  showDialog(`Which column is which in ${file.name}?`, [
    group("table", element("table", {}, row("th", headings), ...rows.map((cells) => row("td", cells)))),
    group(
      "fields",
      ...columns,
      field(
        "Unit",
        select("Unit", Object.entries(UNITS), options.unit ?? "", (unit) => choose({ unit: unit || null })),
      ),
      has_sides &&
        field(
          "Side",
          select("Side", Object.entries(SIDES), options.side ?? "top", (side) => choose({ side })),
        ),
    ),
    error && element("p", { className: "error", role: "alert" }, sentence(error)),
    group(
      "actions",
      button("Cancel", () => dialog.close()),
      primary("Use this layout", use),
    ),
  ]);
}

const chooseLayout = async () => openLayout(await pickFile(".csv,.tsv,.txt,.pos,.mnt,.mnb,.xy,.gltf,.glb"));

/** @param {Take | undefined} take */
function nextStep(take) {
  const [{ layout }, fit] = [app.state, take?.fit];
  const offered = take?.parts.filter((part) => part.proposed_name && !part.name).length ?? 0;
  if (!layout) {
    const text =
      "It names the parts that you haven't, and checks those that you have. Bring a CSV, a pick-and-place file or glTF, or go on without.";
    return guide("Add a layout, if there is one", text, primary("Choose a layout", chooseLayout));
  } else if (!take || !fit || fit.problem) {
    return guide("Name a few parts to align it", sentence(fit?.problem ?? "this takes a walk-round"));
  } else if (fit.is_disputed) {
    return guide(
      "The names seem miscounted",
      "Count the rows again, and correct the names marked in red. Training waits for that.",
    );
  } else if (offered > 0) {
    const accept = primary(`Accept ${counted(offered, "name")}`, () => send("accept_names", { take: take.id }), {
      disabled: app.state.is_searching,
    });
    return guide(
      "The layout names the rest",
      "Its names end in a question mark. Check a few against the machine's own labels, at the ends of the rows.",
      accept,
    );
  } else if (fit.disagreements.length > 0) {
    return guide(
      "The drawing and the machine differ",
      "The places are marked in red. Correct a name or the drawing: where the two contradict each other, the part gets no name.",
    );
  }
  return guide(
    "The drawing and the machine agree",
    "Every part is where the layout puts it. Drag the 3D view to look round.",
  );
}

/** @returns {Scene} */
function scene() {
  const [{ marks, lines = [] }, placed, boxes] = [labelling.scene(), shown()?.placed, boxedParts()];
  const named = new Set(boxes.map(({ part }) => part.name));
  const isMatched = (/** @type {number} */ row) => named.has(currentTake()?.fit?.rows[row]?.name ?? "");
  // One calm colour, against which the red stands out.
  marks.filter(({ isBold }) => !isBold).forEach((mark) => (mark.colour = SPACE_COLOURS.boxed));
  const dots = (placed?.rows ?? []).flatMap((at, row) => (at && !isMatched(row) ? [{ x: at[0], y: at[1] }] : []));
  lines.push(...dots.map((spot) => ({ spots: [spot, { ...spot, x: spot.x + 0.1 }], colour: COLOURS.plain })));
  currentTake()?.fit?.disagreements.forEach(({ key }, index) => {
    const [at, rect] = [placed?.disagreements?.[index], boxes.find(({ part }) => part.key === key)?.rect];
    const drawn = at && { x: at[0], y: at[1] };
    if (rect) marks.push({ rect, colour: COLOURS.danger, isBold: true });
    if (drawn) marks.push({ rect: around(drawn, 3 * DOT_PX, 3 * DOT_PX), colour: COLOURS.danger, isBold: true });
    if (rect && drawn) lines.push({ spots: [centreOf(rect), drawn], colour: COLOURS.danger });
  });
  return { marks, lines };
}

/** @type {Screen} */
export const layout = {
  name: "Layout",
  isDone: () => lessons().some(({ fit }) => fit && !fit.problem),
  onward: () => (app.state.layout ? "" : "Go on without a layout"),
  takes: lessons,
  cover: noWalkRound,
  hasSpace: true,
  ...labelling,
  scene,
  panel() {
    const [take, { layout }] = [currentTake(), app.state];
    const all = take?.fit?.disagreements ?? [];
    const listed = all.slice(0, MAX_LISTED).map(({ text, key }) => {
      const part = take?.parts.find((part) => part.key === key);
      return part
        ? button(sentence(text), () => selectPart(part), { className: "item warning" })
        : paragraph("item warning", sentence(text));
    });
    return [
      nextStep(take),
      layout &&
        section(
          "Layout",
          group(
            "card",
            group(
              "line",
              element("b", {}, layout.title),
              iconButton("bin", "Remove the layout", () => send("remove_layout")),
            ),
            paragraph(
              "quiet",
              `${counted(layout.parts.length, "part")}, ${layout.in_metres ? "to scale" : "a sketch with no unit"}`,
            ),
          ),
          button("Choose another", chooseLayout),
        ),
      all.length > 0 &&
        section(
          "Differences",
          ...listed,
          all.length > MAX_LISTED && paragraph("quiet", `And ${all.length - MAX_LISTED} more.`),
        ),
    ];
  },
};

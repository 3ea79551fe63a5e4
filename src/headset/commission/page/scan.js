// Scan: recording a walk-round with advice, or opening a recording or a pack.

/** @import {Advice, Screen, Take} from "./store.js" */
import { byId, element, paragraph } from "../../page/dom.js";
import { ask, send, upload } from "./api.js";
import { app, changed, currentTake, lessons } from "./store.js";
import {
  button,
  clock,
  counted,
  dialog,
  group,
  guide,
  iconButton,
  meter,
  pickFile,
  primary,
  section,
  select,
  sentence,
  showDialog,
} from "./ui.js";

const HOW_TO_WALK =
  "Walk slowly round the machine for ten seconds or so, as far to each side and as near as technicians will go. " +
  "Keep your hands out of view.";
const live = /** @type {HTMLCanvasElement} */ (byId("live"));
let [isFetchingLive, liveRevision] = [false, 0];

/** @param {File} file */
export const openFile = (file) => upload({ type: /\.pack$/i.test(file.name) ? "pack" : "recording" }, file);

export const addRecording = async () => openFile(await pickFile(".mcap"));

async function showLivePicture() {
  if (isFetchingLive || liveRevision === app.state.revision) return;
  [isFetchingLive, liveRevision] = [true, app.state.revision];
  const picture = await ask("film")
    .then(async (answer) => createImageBitmap(await answer.blob()))
    .catch(() => null);
  if (picture) {
    Object.assign(live, { width: picture.width, height: picture.height }).getContext("2d")?.drawImage(picture, 0, 0);
    picture.close();
  }
  isFetchingLive = false;
}

/** @param {Advice | null | undefined} advice */
const coverage = (advice) => [
  meter("Coverage", 100 * (advice?.coverage ?? 0)),
  !!advice?.lacking.length &&
    element("ul", { className: "quiet" }, ...advice.lacking.map((lack) => element("li", {}, sentence(lack)))),
];

/** How far a recording's tracking has got, unless that is over. @param {Take} take */
export function tracking(take) {
  if (take.failure) return paragraph("error", sentence(take.failure));
  if (!take.frames) return meter("Opening the recording");
  return (
    take.purpose === "teach" &&
    !take.survey &&
    meter("Tracking the camera", (100 * take.surveyed_frames) / take.frames.count)
  );
}

/** @param {Take} take */
function remove({ id, title, parts }) {
  const go = () => (dialog.close(), send("remove_take", { take: id }));
  if (parts.length === 0) return go();
  showDialog(`Remove ${title}?`, [
    paragraph(
      "",
      `The labels of its ${counted(parts.length, "part")} go with it. Undo brings them back only until partsight ends.`,
    ),
    group(
      "actions",
      button("Keep it", () => dialog.close()),
      button("Remove it", go, { className: "danger" }),
    ),
  ]);
}

/** @param {Take} take */
function card(take) {
  const { id, frames, survey } = take;
  const tracked = survey?.tracked.reduce((sum, [isTracked, length]) => sum + (isTracked ? length : 0), 0);
  const share = frames && tracked !== undefined ? `, ${Math.floor((100 * tracked) / frames.count)}% tracked` : "";
  const show = () => (Object.assign(app, { chosenTake: id }), changed());
  /** @type {[string, string][]} */
  const purposes = [
    ["teach", "Teach from it"],
    ["check", "Keep it for checking"],
  ];
  return element(
    "div",
    { id: `take-${id}`, className: "card", ariaCurrent: String(id === currentTake()?.id) },
    group(
      "line",
      button(take.title, show, { className: "title" }),
      iconButton("bin", `Remove ${take.title}`, () => remove(take)),
    ),
    frames && paragraph("quiet", `${clock(frames.seconds)}, ${counted(frames.count, "frame")}${share}`),
    tracking(take),
    ...(survey && take.purpose === "teach" ? coverage(survey.advice) : []),
    select(`Use of ${take.title}`, purposes, take.purpose, (purpose) => send("set_purpose", { take: id, purpose })),
  );
}

function nextStep() {
  const { takes, pack, has_camera } = app.state;
  const record =
    has_camera &&
    (takes.length > 0 ? button : primary)(takes.length > 0 ? "Record another" : "Start recording", () =>
      send("start_filming"),
    );
  if (lessons().some(({ survey }) => survey)) {
    return guide(
      "The walk-round is ready",
      "Go on and label it. A second recording, such as a walk up to the machine, lets you check the pack.",
      record,
    );
  } else if (lessons().length > 0) {
    return guide(
      "Working out where the camera was",
      "That is how a box drawn on one frame finds its place in all the others.",
      record,
    );
  } else if (pack) {
    return guide(
      "The pack is open",
      "To add a part, bring a walk-round that shows it. To change only the procedures, go to Procedure.",
      record,
    );
  }
  return guide("Bring a walk-round", HOW_TO_WALK, record);
}

/** @type {Screen} */
export const scan = {
  name: "Scan",
  isDone: () => lessons().some(({ survey }) => survey),
  takes: () => app.state.takes,
  cover() {
    const { film, takes, has_camera } = app.state;
    if (film) {
      void showLivePicture();
      const problem = film.has_picture ? film.advice?.problem : "Waiting for the camera";
      return group(
        "live",

        paragraph("recording", clock(film.seconds)),
        problem && element("p", { className: "advice", role: "status" }, sentence(problem)),
      );
    }
    return (
      takes.length === 0 &&
      group(
        "drop",
        element("h2", {}, has_camera ? "The camera is ready" : "Drop a recording here"),
        paragraph(
          "",
          has_camera
            ? "Start recording, or drop an MCAP file here."
            : "An MCAP file from “partsight record”, or a pack to reopen.",
        ),
        (has_camera ? button : primary)("Choose a file", async () => openFile(await pickFile(".mcap,.pack"))),
      )
    );
  },
  panel() {
    const { film, takes, offers, folder } = app.state;
    if (film) {
      const stop = primary("Stop recording", () => send("stop_filming"));
      return [guide("Walk round the machine", HOW_TO_WALK, stop), section("So far", ...coverage(film.advice))];
    }
    const offered = offers.map((offer) => button(offer, () => send("open", { offer }), { className: "item" }));
    return [
      nextStep(),
      takes.length > 0 &&
        section(
          "Recordings",
          ...takes.map(card),
          group(
            "row",
            button("Add a recording", addRecording),
            !app.state.pack && button("Reopen a pack", async () => openFile(await pickFile(".pack"))),
          ),
        ),
      section(
        "Working folder",
        paragraph("quiet path", folder),
        ...offered,
        offered.length === 0 &&
          paragraph(
            "quiet",
            "Your work is saved there as you go. Recordings and packs that you copy into it are listed here.",
          ),
      ),
    ];
  },
};

// The connection to the board: it reconnects by itself, and dates each overlay on this page's clock.

/** @import {Message} from "./wire.js" */
import { changed, FRESH_FOR_MS, isJobOpen, state, turnTo } from "./state.js";
import { PROTOCOL, readOverlay } from "./wire.js";

/** The board says something at least every second. */
const DEAD_AFTER_MS = 3500;
const RETRY_MS = 500;
/** Ten times what two crystals drift apart. */
const CLOCK_DRIFT = 0.001;

export const options = new URLSearchParams(location.hash.slice(1));
const credentials = takeCredentials();

/** @type {{socket: WebSocket, stop: () => void} | null} */
let current = null;
/** Those who wait for a reply, oldest first. @type {((refusal: string | null) => void)[]} */
const waiting = [];

/** Keeps the token for next time, and out of the address bar. */
function takeCredentials() {
  const given = options.get("token");
  if (given) {
    localStorage.setItem("token", given);
    options.delete("token");
    history.replaceState(null, "", `#${options}`);
  }
  const pairs = { token: localStorage.getItem("token"), role: options.get("role") };
  return new URLSearchParams(Object.entries(pairs).flatMap(([name, value]) => (value ? [[name, value]] : [])));
}

/** @param {string} path */
export const guarded = (path) => `${path}?${credentials}`;

/** Starts a connection, in the place of any other. */
export function connect() {
  current?.stop();
  const pictures = state.mode === "camera" ? "&pictures=1" : "";
  const socket = new WebSocket(`${location.origin.replace("http", "ws")}${guarded("/v1/stream")}${pictures}`);
  const receiveOverlay = overlayReceiver(() => current?.socket === socket);
  let timer = setTimeout(drop, DEAD_AFTER_MS);

  function stop() {
    clearTimeout(timer);
    socket.onmessage = socket.onclose = null;
    socket.close();
    waiting.splice(0).forEach((answer) => answer("The connection broke. Check the step before you try again."));
    current = null;
  }

  async function drop() {
    stop();
    if (state.link !== "unpaired") setLink("down");
    // A browser doesn't say why a WebSocket was refused.
    const answer = await fetch(guarded("/v1/role"), { signal: AbortSignal.timeout(DEAD_AFTER_MS) }).catch(() => null);
    if (current) return;
    setLink(answer?.status === 401 ? "unpaired" : "down");
    setTimeout(() => current ?? connect(), RETRY_MS);
  }

  socket.binaryType = "arraybuffer";
  socket.onclose = drop;
  socket.onmessage = ({ data }) => {
    clearTimeout(timer);
    timer = setTimeout(drop, DEAD_AFTER_MS);
    if (typeof data === "string") receive(JSON.parse(data));
    else if (state.link === "open") void receiveOverlay(data);
  };
  current = { socket, stop };
}

/**
 * Sends a command, and gives the reason if it was refused.
 * @param {object} command
 * @returns {Promise<string | null>}
 */
export function send(command) {
  if (state.link !== "open" || current?.socket.readyState !== WebSocket.OPEN) return Promise.resolve("Not connected.");
  current.socket.send(JSON.stringify({ ...command, turn: state.turn, unix_ms: Date.now() }));
  return new Promise((answer) => waiting.push(answer));
}

/** @param {typeof state.link} link */
function setLink(link) {
  if (state.link === link) return;
  state.link = link;
  changed("content");
}

/** @param {Message} message */
function receive(message) {
  if (message.type === "hello") {
    // Part numbers mean something else in another pack.
    if (JSON.stringify(message.packs) !== JSON.stringify(state.hello?.packs))
      Object.assign(state, { pack: 0, sought: null });
    state.frame?.picture?.close();
    Object.assign(state, {
      hello: message,
      frame: null,
      link: message.protocol === PROTOCOL ? "connecting" : "outdated",
    });
    if (state.link === "outdated") changed("content");
  } else if (message.type === "job" && state.link !== "outdated") {
    if (message.turn !== state.turn) state.sought = null;
    Object.assign(state, { turn: message.turn, job: message.job, link: "open" });
    if (message.job && isJobOpen()) turnTo(message.job.pack);
    changed("content");
  } else if (message.type === "done" || message.type === "refused") {
    waiting.shift()?.(message.type === "refused" ? message.reason : null);
  }
}

/**
 * The quickest delivery so far relates the board's clock to ours. An overlay that was held up on the way is
 * then known to be old, although it has only just come.
 * @param {() => boolean} isCurrent
 */
function overlayReceiver(isCurrent) {
  let offsetMs = Infinity;
  let lastAt = 0;
  let lastPublishedMs = 0;
  return async (/** @type {ArrayBuffer} */ buffer) => {
    const [overlay, now] = [readOverlay(buffer), performance.now()];
    const hasWrapped = overlay.publishedMs < lastPublishedMs;
    offsetMs = Math.min(hasWrapped ? Infinity : offsetMs + CLOCK_DRIFT * (now - lastAt), now - overlay.publishedMs);
    const [bornAt, isAlone] = [overlay.publishedMs + offsetMs, now - lastAt > FRESH_FOR_MS];
    [lastAt, lastPublishedMs] = [now, overlay.publishedMs];
    if (now - bornAt >= FRESH_FOR_MS) return;
    const picture =
      overlay.jpeg.length > 0 ? await createImageBitmap(new Blob([overlay.jpeg])).catch(() => null) : null;
    if (
      !isCurrent() ||
      (state.frame && state.frame.overlay.publishedMs > overlay.publishedMs && state.frame.bornAt > bornAt)
    ) {
      return picture?.close();
    }
    state.frame?.picture?.close();
    state.frame = { overlay, picture, bornAt, isAlone };
    if (!isJobOpen()) turnTo(overlay.machines.find(({ isNamed }) => isNamed)?.pack ?? state.pack);
    changed("frame");
  };
}

// Follows a page's event stream: continues the log, and reloads when the status changes.

const MOST_LINES = 5000;
const LONGEST_LINE = 4000;
const SWAP_PAUSE = 1500;
const ANNOUNCEMENT = "lockhouse:changed";

/** @type {HTMLElement | null} */
const live = document.querySelector(".live");
/** @type {HTMLElement | null} */
const log = document.querySelector(".log");

/** @param {string} text */
function say(text) {
  const status = live?.querySelector("[role=status]");
  if (status && status.textContent !== text) status.textContent = text;
}

let submitted = false;
document.addEventListener("submit", () => (submitted = true));
window.addEventListener("pageshow", () => (submitted = false));

function isTyping() {
  /** @type {NodeListOf<HTMLInputElement | HTMLTextAreaElement>} */
  const fields = document.querySelectorAll("main textarea, main input[type=text]");
  const wasRefused = document.querySelector("main .flow [role=alert]") !== null;
  return [...fields].some((field) => field.value !== (wasRefused ? "" : field.defaultValue));
}

function refresh() {
  // A reload would abandon the form that is on its way.
  if (submitted) return;
  if (isTyping()) {
    live?.classList.add("stale");
    say("This page is out of date. What you typed is still here.");
    return;
  }
  sessionStorage.setItem(ANNOUNCEMENT, "yes");
  // The answer to a refused POST has the form's address, and reloading it would send the form again.
  const address = new URL(live?.querySelector("a")?.href ?? location.href);
  if (address.pathname === location.pathname) location.reload();
  else location.replace(address);
}
document.addEventListener("lockhouse:stale", refresh);

if (sessionStorage.getItem(ANNOUNCEMENT)) {
  sessionStorage.removeItem(ANNOUNCEMENT);
  const announcer = Object.assign(document.createElement("div"), { className: "unseen", ariaLive: "polite" });
  document.body.append(announcer);
  setTimeout(() => (announcer.textContent = document.querySelector(".lead p")?.textContent ?? ""), 500);
}

/** @param {HTMLElement} log */
function addLine(log) {
  const number = String(Number(log.dataset.lines) + 1);
  log.dataset.lines = number;
  const line = Object.assign(document.createElement("div"), { id: `L${number}` });
  line.append(
    Object.assign(document.createElement("a"), { href: `#L${number}`, textContent: number, tabIndex: -1 }),
    Object.assign(document.createElement("span"), { className: "text" }),
  );
  return log.appendChild(line);
}

let paused = false;

/**
 * @param {HTMLElement} log
 * @param {string} text
 */
function append(log, text) {
  const follows = !paused && log.scrollHeight - log.scrollTop - log.clientHeight < 40;
  for (const piece of text.match(/[^\n]*\n|[^\n]+/g) ?? []) {
    const line = log.dataset.unfinished === "true" ? log.lastElementChild : addLine(log);
    const words = line?.lastElementChild;
    if (!words) continue;
    const whole = words.textContent + piece.replace(/\r?\n$/, "");
    words.textContent = whole.length > LONGEST_LINE ? `${whole.slice(0, LONGEST_LINE)}…` : whole;
    line.className = /^[│ ]*Error:/.test(whole) ? "danger" : /^[│ ]*Warning:/.test(whole) ? "wait" : "plain";
    log.dataset.unfinished = String(!piece.endsWith("\n"));
  }
  if (!follows) return;
  for (let extra = log.childElementCount - MOST_LINES; extra > 0; extra--) log.firstElementChild?.remove();
  log.scrollTop = log.scrollHeight;
}

/** @param {HTMLElement} log */
function addPauseButton(log) {
  const button = Object.assign(document.createElement("button"), { className: "button small", textContent: "Pause" });
  button.addEventListener("click", () => {
    paused = !paused;
    button.textContent = paused ? "Follow" : "Pause";
    if (!paused) log.scrollTop = log.scrollHeight;
  });
  log.closest("section")?.querySelector(".tools")?.prepend(button);
}

/** When the parts of the page that carry `data-swap` may next be drawn again. */
let nextSwap = 0;
let isSwapWaiting = false;

/** A page that changes many times a second is drawn again in place, which keeps its scrolling and its forms. */
function swapSoon() {
  if (isSwapWaiting) return;
  isSwapWaiting = true;
  setTimeout(async () => {
    isSwapWaiting = false;
    nextSwap = Date.now() + SWAP_PAUSE;
    const reply = await fetch(live?.querySelector("a")?.href ?? location.href).catch(() => undefined);
    if (!reply?.ok || reply.redirected) return;
    const fresh = new DOMParser().parseFromString(await reply.text(), "text/html");
    for (const part of document.querySelectorAll("[data-swap]")) {
      const replacement = fresh.querySelector(`[data-swap="${part.getAttribute("data-swap")}"]`);
      if (replacement) swap(part, replacement);
    }
  }, nextSwap - Date.now());
}

/**
 * @param {Element} part
 * @param {Element} replacement
 */
function swap(part, replacement) {
  const focused = part.contains(document.activeElement) ? document.activeElement : null;
  const address = focused?.getAttribute("href");
  const [drawing, newDrawing] = [part, replacement].map((it) => it.querySelector(".graph > svg"));
  // The box around a graph stays, and with it the place that it is scrolled to.
  if (drawing && newDrawing) drawing.replaceWith(newDrawing);
  else part.replaceChildren(...replacement.childNodes);
  if (address) [...part.querySelectorAll("a")].find((link) => link.getAttribute("href") === address)?.focus({ preventScroll: true });
}

/** @param {HTMLElement} live */
function follow(live) {
  const address = new URL(live.dataset.events ?? "", location.href);
  /** @type {EventSource | undefined} */
  let source;
  let retry = 0;
  let delay = 1000;
  const disconnect = () => {
    clearTimeout(retry);
    source?.close();
  };
  // Reconnects by hand: EventSource gives up for good when a proxy answers with an error during a restart.
  const connect = () => {
    disconnect();
    source = new EventSource(address);
    source.addEventListener("open", () => {
      live.classList.add("connected");
      say("Live");
    });
    source.addEventListener("log", (event) => {
      delay = 1000;
      address.searchParams.set("offset", event.lastEventId);
      if (log) append(log, JSON.parse(event.data));
    });
    source.addEventListener("status", (event) => {
      const [now, before] = [event.data, live.dataset.status ?? ""].map((status) => status.split("#"));
      // What follows a "#" counts the changes that need no reload.
      if (now[0] === before[0]) {
        if (now[1] !== before[1]) swapSoon();
        return;
      }
      disconnect();
      live.classList.remove("connected");
      refresh();
    });
    source.addEventListener("error", () => {
      disconnect();
      live.classList.remove("connected");
      say("Reconnecting…");
      retry = setTimeout(connect, delay);
      delay = Math.min(delay * 2, 10_000);
    });
  };
  // A browser allows six connections to a host, so tabs in the background give theirs up.
  document.addEventListener("visibilitychange", () => (document.hidden ? disconnect() : connect()));
  if (!document.hidden) connect();
}

if (log && !/^#L\d+$/.test(location.hash)) log.scrollTop = log.scrollHeight;
if (live && log && live.dataset.status !== "needs_confirmation") addPauseButton(log);
if (live) follow(live);

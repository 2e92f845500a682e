// Keys that move around. None of them applies or approves anything.

const SETTING = "lockhouse:shortcuts";
const KEYS = { "/": "Search", j: "Next row", k: "Previous row", "?": "Show this help" };
const enabled = () => localStorage.getItem(SETTING) !== "off";

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {object} properties
 * @param {(Node | string)[]} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** @param {number} step */
function move(step) {
  const stops = /** @type {NodeListOf<HTMLElement>} */ (document.querySelectorAll(".row-link, .change > summary"));
  const rows = [...stops].filter((row) => row.offsetParent);
  const next = rows.findIndex((row) => row === document.activeElement) + step;
  rows[Math.max(0, Math.min(rows.length - 1, next))]?.focus();
}

function help() {
  const keys = Object.entries(KEYS).map(([key, effect]) => element("p", {}, element("kbd", {}, key), effect));
  const dialog = element(
    "dialog",
    { className: "help", ariaLabel: "Keyboard shortcuts" },
    element("h2", {}, "Keyboard shortcuts"),
    ...keys,
    element("p", { className: "detail" }, "You can switch these off on your account page."),
    element("form", { method: "dialog" }, element("button", { className: "button" }, "Close")),
  );
  dialog.addEventListener("close", () => dialog.remove());
  document.body.appendChild(dialog).showModal();
}

/** @type {Record<string, () => void>} */
const actions = {
  "/": () => document.querySelector(".search")?.querySelector("input")?.focus(),
  j: () => move(1),
  k: () => move(-1),
  "?": help,
};

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || !Object.hasOwn(actions, event.key)) return;
  if (document.activeElement?.closest("input, textarea, select, dialog") || !enabled()) return;
  event.preventDefault();
  actions[event.key]();
});

const place = document.querySelector(".shortcuts-switch");
if (place) {
  const box = element("input", { type: "checkbox", checked: enabled() });
  box.addEventListener("change", () => localStorage.setItem(SETTING, box.checked ? "on" : "off"));
  const label = element("label", { className: "choice" }, box, "Use keyboard shortcuts in this browser");
  place.replaceChildren(label);
}

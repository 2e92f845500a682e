// Small comforts on top of forms that work without them.

/**
 * @param {string} label
 * @param {(element: HTMLButtonElement) => unknown} onClick
 */
function button(label, onClick) {
  const element = Object.assign(document.createElement("button"), { type: "button", className: "button small" });
  element.textContent = label;
  element.addEventListener("click", () => onClick(element));
  return element;
}

for (const box of document.querySelectorAll(".copyable")) {
  const text = box.querySelector("code");
  if (!text) continue;
  const copy = button("Copy", async (element) => {
    try {
      await navigator.clipboard.writeText(text.textContent ?? "");
      element.textContent = "Copied";
    } catch {
      // There is no clipboard on plain HTTP.
      getSelection()?.selectAllChildren(text);
      element.textContent = "Selected";
    }
    setTimeout(() => (element.textContent = "Copy"), 2000);
  });
  copy.ariaLive = "polite";
  box.append(copy);
}

for (const presets of document.querySelectorAll("[data-presets]")) {
  const field = document.getElementById(presets.getAttribute("data-field") ?? "");
  const values = presets.getAttribute("data-presets");
  if (!field || !values) continue;
  presets.append(...values.split(" ").map((value) => button(value, () => Object.assign(field, { value }).focus())));
}

for (const changes of document.querySelectorAll(".changes")) {
  const folds = [...changes.querySelectorAll("details")].filter((fold) => fold.matches(".change"));
  if (folds.length < 2) continue;
  const allOpen = () => folds.every((fold) => fold.open);
  const toggle = button("", () => {
    const open = !allOpen();
    for (const fold of folds) fold.open = open;
  });
  const label = () => (toggle.textContent = allOpen() ? "Collapse all" : "Expand all");
  changes.addEventListener("toggle", label, true);
  label();
  changes.closest("section")?.querySelector(".tools")?.append(toggle);
}

// On a narrow screen, the current tab may be out of sight.
for (const current of document.querySelectorAll(".tabs > [aria-current]")) {
  const [row, { left, width }] = [current.parentElement, current.getBoundingClientRect()];
  row?.scrollBy(left + width / 2 - innerWidth / 2, 0);
}

const menu = /** @type {HTMLDetailsElement | null} */ (document.querySelector(".menu"));
document.addEventListener("click", (event) => {
  if (menu && !event.composedPath().includes(menu)) menu.open = false;
});
menu?.addEventListener("keydown", (event) => {
  if (event.key !== "Escape") return;
  menu.open = false;
  menu.querySelector("summary")?.focus();
});

// A double click must not start two runs.
/** @type {{form: EventTarget | null, at: number}} */
let lastSubmission = { form: null, at: 0 };
document.addEventListener("submit", (event) => {
  if (lastSubmission.form === event.target && event.timeStamp - lastSubmission.at < 1000) event.preventDefault();
  else lastSubmission = { form: event.target, at: event.timeStamp };
});

const invalid = document.querySelector("[aria-invalid=true]");
if (invalid instanceof HTMLElement) invalid.focus();

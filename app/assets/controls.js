// Small comforts on top of forms that work without them.

function button(label, onClick) {
  const element = Object.assign(document.createElement("button"), { type: "button", className: "button small" });
  element.textContent = label;
  element.addEventListener("click", () => onClick(element));
  return element;
}

for (const box of document.querySelectorAll(".copyable")) {
  const text = box.querySelector("code");
  const copy = button("Copy", async (element) => {
    try {
      await navigator.clipboard.writeText(text.textContent);
      element.textContent = "Copied";
    } catch {
      // There is no clipboard on plain HTTP.
      getSelection().selectAllChildren(text);
      element.textContent = "Selected";
    }
    setTimeout(() => (element.textContent = "Copy"), 2000);
  });
  copy.ariaLive = "polite";
  box.append(copy);
}

for (const presets of document.querySelectorAll("[data-presets]")) {
  const field = document.getElementById(presets.dataset.field);
  const choose = (value) => button(value, () => Object.assign(field, { value }).focus());
  presets.append(...presets.dataset.presets.split(" ").map(choose));
}

for (const changes of document.querySelectorAll(".changes")) {
  const folds = [...changes.querySelectorAll(".change")];
  if (folds.length < 2) continue;
  const allOpen = () => folds.every((fold) => fold.open);
  const toggle = button("", () => {
    const open = !allOpen();
    for (const fold of folds) fold.open = open;
  });
  const label = () => (toggle.textContent = allOpen() ? "Collapse all" : "Expand all");
  changes.addEventListener("toggle", label, true);
  label();
  changes.closest("section").querySelector(".tools").append(toggle);
}

const menu = document.querySelector(".menu");
document.addEventListener("click", (event) => {
  if (menu && !menu.contains(event.target)) menu.open = false;
});
menu?.addEventListener("keydown", (event) => {
  if (event.key !== "Escape") return;
  menu.open = false;
  menu.querySelector("summary").focus();
});

// A double click must not start two runs.
let lastSubmission = { form: null, at: 0 };
document.addEventListener("submit", (event) => {
  if (lastSubmission.form === event.target && event.timeStamp - lastSubmission.at < 1000) event.preventDefault();
  else lastSubmission = { form: event.target, at: event.timeStamp };
});

document.querySelector("[aria-invalid=true]")?.focus();

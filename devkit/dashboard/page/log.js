import { createElement, fetchJson, getElement, pollWhileVisible } from "./dom.js";

const MAX_LINES = 3000;
const [logPane, searchInput, errorsOnlyButton, latestButton] = ["lines", "search", "errors", "latest"].map(getElement);
const chipsByTag = new Map();
const lastLineWasError = new Map();
const timeFormat = new Intl.DateTimeFormat([], { timeStyle: "medium", hourCycle: "h23" });
const isPressed = (button) => button.getAttribute("aria-pressed") === "true";
let cursor = "";
let isFollowing = true;
let lastScrollTop = 0;

function applyFilters(rows = logPane.children) {
  const searchText = searchInput.value.toLowerCase();
  const tags = [...chipsByTag.keys()].filter((tag) => isPressed(chipsByTag.get(tag)));
  for (const row of rows) {
    const { tag, text, error } = row.line;
    const isSelected = (!tags.length || tags.includes(tag)) && (error || !isPressed(errorsOnlyButton));
    row.hidden = !(isSelected && text.toLowerCase().includes(searchText));
  }
  if (!isFollowing) return;
  logPane.scrollTop = logPane.scrollHeight;
  lastScrollTop = logPane.scrollTop;
}

function toggleChip({ currentTarget }) {
  currentTarget.setAttribute("aria-pressed", !isPressed(currentTarget));
  applyFilters();
}

function ensureTagChip(tag) {
  if (!chipsByTag.has(tag)) {
    const chip = createElement("button", { className: "chip", onclick: toggleChip }, tag);
    chip.setAttribute("aria-pressed", false);
    chip.dataset.color = { devkit: "devkit", browser: "browser" }[tag] ?? chipsByTag.size % 4;
    chipsByTag.set(tag, getElement("tags").appendChild(chip));
  }
  return chipsByTag.get(tag).dataset.color;
}

function renderLine(line) {
  // An indented line continues the previous one with its tag, which may have come in an earlier chunk.
  line.error ||= /^\s/.test(line.text) && lastLineWasError.get(line.tag);
  lastLineWasError.set(line.tag, line.error);
  const tag = createElement("b", {}, line.tag);
  tag.dataset.color = ensureTagChip(line.tag);
  const time = createElement(
    "time",
    { title: line.time },
    Date.parse(line.time) ? timeFormat.format(new Date(line.time)) : "",
  );
  return createElement(
    "div",
    { className: line.error ? "error" : "", line },
    time,
    tag,
    createElement("span", {}, line.text),
  );
}

async function appendNewLines() {
  const chunk = await fetchJson(`log?after=${cursor}`);
  if (cursor && chunk.skipped) {
    chunk.lines.unshift({
      time: "",
      tag: "devkit",
      text: `${chunk.skipped} lines are not shown; \`devkit logs\` has them`,
    });
  }
  const rows = chunk.lines.map(renderLine);
  cursor = chunk.after;
  if (!rows.length) return;
  logPane.append(...rows);
  for (let excess = logPane.childElementCount - MAX_LINES; excess > 0; excess--) logPane.firstChild.remove();
  applyFilters(rows);
}

errorsOnlyButton.onclick = toggleChip;
searchInput.oninput = () => applyFilters();
getElement("clear").onclick = () => logPane.replaceChildren();
latestButton.onclick = () => (logPane.scrollTop = logPane.scrollHeight);
// Only scrolling up stops auto-scroll, because new lines and a resize also move the end out of view.
logPane.onscroll = () => {
  const isAtEnd = logPane.scrollHeight - logPane.scrollTop - logPane.clientHeight < 10;
  latestButton.hidden = isFollowing = isAtEnd || (isFollowing && logPane.scrollTop >= lastScrollTop);
  lastScrollTop = logPane.scrollTop;
};
new ResizeObserver(() => applyFilters([])).observe(logPane);

export const followLog = () => pollWhileVisible(appendNewLines, 500);

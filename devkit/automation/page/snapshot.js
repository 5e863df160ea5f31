// Renders the page as lines of text: one line per block or table row, and each control with its ref.

const SECTION_ROLES = toWordSet(
  "alert alertdialog banner complementary contentinfo dialog form grid group listbox log main menu menubar " +
    "navigation radiogroup region search status table tablist tabpanel toolbar tooltip tree",
);
const FIELD_ROLES = toWordSet("textbox searchbox combobox spinbutton");
const CELL_ROLES = toWordSet("cell gridcell columnheader rowheader");
const FIGURE_ROLES = toWordSet("img progressbar meter video audio");
const CONTROL_SELECTOR = "a[href],button,input,select,textarea,summary,iframe,[role],[onclick]";
const MAX_OPTIONS = 300;

const hasControls = (element) =>
  !!(element.querySelector(CONTROL_SELECTOR) || getShadowRoot(element)?.querySelector(CONTROL_SELECTOR));

// A ref stays with its element, and the session never gives a number twice, so an old ref cannot hit a new element.
const refs = new WeakMap();
const elementsByRef = new Map();
let nextRef = 1;

function getRef(element) {
  if (!refs.has(element)) {
    refs.set(element, nextRef);
    elementsByRef.set(nextRef++, new WeakRef(element));
  }
  return refs.get(element);
}

function formatElement(element, role = getRole(element), maxLength = 80) {
  if (role) {
    const name =
      getAccessibleName(element, role) || (CONTROL_ROLES.has(role) ? "" : normalizeWhitespace(getVisibleText(element)));
    return name ? `${role} ${JSON.stringify(truncateText(name, maxLength))}` : role;
  }
  const id = readAttribute(element, "id");
  const tag = element.localName + (id ? `#${id}` : element.classList.length ? `.${element.classList[0]}` : "");
  const text = normalizeWhitespace(getVisibleText(element));
  return text ? `${tag} ${JSON.stringify(truncateText(text, maxLength))}` : tag;
}

function listStateFlags(element) {
  const flags = [];
  const tag = element.localName;
  if (tag === "input" && /^(password|file|date|time|datetime-local|month|week|color)$/.test(element.type)) {
    flags.push(element.type);
  }
  if (element.indeterminate || readAttribute(element, "aria-checked") === "mixed") flags.push("mixed");
  else if (getCheckedState(element)) flags.push(readAttribute(element, "aria-pressed") ? "pressed" : "checked");
  const expanded = tag === "summary" ? String(!!element.parentElement?.open) : readAttribute(element, "aria-expanded");
  if (expanded) flags.push(expanded === "true" ? "expanded" : "collapsed");
  if (readAttribute(element, "aria-selected") === "true") flags.push("selected");
  if ((readAttribute(element, "aria-current") ?? "false") !== "false") flags.push("current");
  if (matchesSelector(element, ":disabled,[aria-disabled=true]")) flags.push("disabled");
  if (element.readOnly) flags.push("readonly");
  if (element.required) flags.push("required");
  return flags;
}

function formatStates(element, includeUrls) {
  const tag = element.localName;
  const flags = listStateFlags(element);
  let text = flags.length ? ` [${flags.join(",")}]` : "";
  if (matchesSelector(element, ":user-invalid,[aria-invalid=true]")) {
    text +=
      element.validationMessage && !isPassword(element) ? ` [invalid: ${element.validationMessage}]` : " [invalid]";
  }
  const value = tag === "a" || (tag === "button" && !readAttribute(element, "role")) ? "" : getValue(element);
  if (value) text += ` = ${isPassword(element) ? "***" : JSON.stringify(value)}`;
  if (tag === "select") {
    const labels = Array.from(element.options, (option) => normalizeWhitespace(option.label));
    const remainder = labels.length > MAX_OPTIONS ? `, ${labels.length - MAX_OPTIONS} more` : "";
    text += ` (${labels.slice(0, MAX_OPTIONS).join(", ")}${remainder})`;
  }
  if (includeUrls && typeof element.href === "string")
    text += ` -> ${element.href.replace(location.origin + "/", "/")}`;
  return text;
}

function formatTitle({ element, role }) {
  const name = getAccessibleName(element, role);
  return name ? `${role} ${JSON.stringify(name)}` : role;
}

/** The ref of a node that is not a control, if it is clickable. */
const formatClickableRef = (node) => (node.isClickable ? ` @e${getRef(node.element)} ` : "");

/**
 * Whether `element` is an icon, or a field that a widget keeps for its form.
 * Larger `aria-hidden` content, such as the page behind a dialog, is still visible and stays in the snapshot.
 */
function isDecorative(element, tag) {
  const isLeaf =
    tag === "svg" || REPLACED_TAGS.has(tag) || ((tag === "span" || tag === "i") && !element.childElementCount);
  return isLeaf && readAttribute(element, "aria-hidden") === "true";
}

function isFigure({ element, tag, role }) {
  return (
    FIGURE_ROLES.has(role) && (REPLACED_TAGS.has(tag) || getAccessibleName(element, role) || role === "progressbar")
  );
}

class SnapshotWriter {
  lines = [];
  frames = []; // the refs of iframes, whose snapshots the caller inserts under their lines
  line = "";
  depth = 0;
  rowDepth = 0;
  bullet = "";
  textNodeCount = 0;
  lineHasControl = false; // outside a table row, a line has at most one ref

  constructor(includeUrls) {
    this.includeUrls = includeUrls;
  }

  flushLine() {
    if (this.rowDepth) {
      this.line += " ";
      return;
    }
    const text = this.line && normalizeWhitespace(this.line);
    if (text) {
      this.lines.push(" ".repeat(this.depth) + this.bullet + text);
      this.bullet = "";
    }
    this.line = "";
    this.lineHasControl = false;
  }

  writeText(text, style) {
    if (/\S/.test(text)) this.textNodeCount++;
    const [first, ...rest] = text.includes("\n") && style.whiteSpaceCollapse !== "collapse" ? text.split("\n") : [text];
    this.line += first;
    for (const part of rest) {
      this.flushLine();
      this.line += part;
    }
  }

  /** Writes `title` above the children of `node`. An empty section is dropped, unless it is an iframe. */
  writeSection(title, node) {
    this.flushLine();
    const [start, rowDepth] = [this.lines.length, this.rowDepth];
    if (rowDepth) {
      this.rowDepth = 0;
      this.flushLine();
    }
    const bodyStart = this.lines.push(" ".repeat(this.depth++) + title + ":");
    const isFrame = node.role === "iframe";
    if (!isFrame) this.writeChildren(node, false);
    this.flushLine();
    this.depth--;
    this.rowDepth = rowDepth;
    if (this.lines.length === bodyStart && !isFrame) this.lines.length = Math.max(start, bodyStart - 1);
  }

  /** `controlsOnly` is set inside an accessible name that is already written, whose text must not repeat. */
  writeElement(element, parentCursor, controlsOnly) {
    const style = getComputedStyle(element);
    const { display, cursor } = style;
    const tag = element.localName;
    if (display === "none" || tag === "noscript" || tag === "title" || isDecorative(element, tag)) return;
    const isShown = style.visibility === "visible";
    let role = isShown ? getRole(element) : "";
    const isClickable =
      isShown && !controlsOnly && !CONTROL_ROLES.has(role) && hasClickAffordance(element, style, parentCursor);
    if (isClickable && !role && !hasControls(element)) role = "clickable";
    const node = { element, tag, style, cursor, role, isShown, isClickable };
    const isBlock = !display.startsWith("inline") && display !== "contents";

    // A term and its definition share a line.
    if (tag === "dd" && element.previousElementSibling?.localName === "dt" && this.line.trim()) {
      this.line = `${this.line.trimEnd().replace(/:$/, "")}: `;
    } else if (isBlock || tag === "br") {
      this.flushLine();
    }
    this.writeNode(node, controlsOnly);
    if (isBlock && !(tag === "dt" && element.nextElementSibling?.localName === "dd")) this.flushLine();
  }

  writeNode(node, controlsOnly) {
    const { element, role, tag } = node;
    if (!controlsOnly) this.writeVisibilityMarkers(node);
    if (role === "iframe") {
      this.frames.push(getRef(element));
      this.writeSection(`${formatTitle(node)} @e${getRef(element)}`, node);
    } else if (CONTROL_ROLES.has(role) || (role === "listbox" && tag === "select")) this.writeControl(node);
    else if (controlsOnly) this.writeChildren(node, true);
    else if (role === "heading") this.writeHeading(node);
    else if (isFigure(node)) this.line += ` ${formatTitle(node)}${formatStates(element)}${formatClickableRef(node)} `;
    else if (SECTION_ROLES.has(role) && (!this.rowDepth || role === "table")) {
      this.writeSection(formatTitle(node) + formatClickableRef(node).trimEnd(), node);
    } else if (role === "row") this.writeRow(node);
    else if (role === "listitem" && !this.rowDepth) this.writeListItem(node);
    else if (tag === "label") this.writeLabel(node);
    else this.writeContainer(node);
  }

  writeChildren({ element, tag, style, cursor, isShown }, controlsOnly) {
    if (REPLACED_TAGS.has(tag) || style.contentVisibility === "hidden") return;
    forEachChild(element, (child) => {
      if (child.nodeType === Node.ELEMENT_NODE) this.writeElement(child, cursor, controlsOnly);
      else if (child.nodeType === Node.TEXT_NODE && !controlsOnly && isShown) this.writeText(child.data, style);
    });
  }

  writeVisibilityMarkers({ element, style, role }) {
    if (style.opacity === "0" && !CONTROL_ROLES.has(role) && element.textContent.trim()) this.line += " (transparent) ";
    if (style.position === "fixed" && isOffScreen(element, style)) {
      // On its own line, so that opening a drawer shows in the diff.
      this.line += " (off screen) ";
      this.flushLine();
    }
  }

  writeControl(node) {
    const { element } = node;
    const isTextField = FIELD_ROLES.has(node.role);
    if (isTextField || this.lineHasControl) this.flushLine();
    this.lineHasControl = true;
    this.line += ` ${formatTitle(node)}${formatStates(element, this.includeUrls)} @e${getRef(element)} `;
    if (isTextField) this.flushLine();
    if (element.childElementCount || getShadowRoot(element)) this.writeChildren(node, true);
  }

  writeHeading(node) {
    if (hasControls(node.element)) {
      this.line += " heading: ";
      this.writeChildren(node, false);
    } else {
      this.line += ` ${formatTitle(node)}${formatClickableRef(node)} `;
    }
  }

  writeRow(node) {
    this.rowDepth++;
    this.writeChildren(node, false);
    const selected = readAttribute(node.element, "aria-selected") === "true" ? " [selected]" : "";
    this.line = this.line.replace(/\|\s*$/, "") + selected + formatClickableRef(node);
    this.rowDepth--;
    this.flushLine();
  }

  writeListItem(node) {
    this.bullet = "- ";
    this.writeChildren(node, false);
    this.line += formatClickableRef(node);
    this.flushLine();
    this.bullet = "";
  }

  writeLabel(node) {
    const { control } = node.element;
    // A styled checkbox or file field is often not rendered, and its label replaces it.
    const replacesControl = control && node.isShown && !isRendered(control);
    if (replacesControl) {
      this.flushLine();
      this.line += ` ${formatElement(control, undefined, 1000)}${formatStates(control)} @e${getRef(control)} `;
      this.flushLine();
    }
    this.writeChildren(node, !!control && (replacesControl || !getAriaLabel(control)));
  }

  writeContainer(node) {
    const { element, tag, role } = node;
    const countBefore = this.textNodeCount;
    this.writeChildren(node, (tag === "legend" || tag === "caption") && !getAriaLabel(element.parentElement));
    // A clickable wrapper that adds no text to its controls gets no ref.
    if (node.isClickable && (role || this.textNodeCount > countBefore)) {
      this.line += role ? formatClickableRef(node) : ` clickable${formatClickableRef(node)}`;
    }
    if (CELL_ROLES.has(role) && this.rowDepth) this.line += " | ";
  }
}

function takeSnapshot(root, includeUrls) {
  const writer = new SnapshotWriter(includeUrls);
  writer.writeElement(root, "", false);
  writer.flushLine();
  return { text: writer.lines.join("\n"), frames: writer.frames };
}

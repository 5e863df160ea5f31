// Computes an element's role, accessible name, state and visible text, through shadow roots.
// Playwright's ARIA snapshot is ten times slower on a long page and prints passwords, and every step takes a snapshot.

const { groupBy } = Map;

const toWordSet = (text) => new Set(text.split(" "));
const CONTROL_ROLES = toWordSet(
  "button link checkbox radio switch textbox searchbox combobox spinbutton slider tab option menuitem " +
    "menuitemcheckbox menuitemradio treeitem clickable",
);
const NAME_FROM_CONTENT_ROLES = toWordSet(
  "button link checkbox radio switch tab option menuitem menuitemcheckbox menuitemradio treeitem clickable " +
    "heading cell gridcell columnheader rowheader tooltip",
);
const TAG_ROLES = {
  article: "article",
  aside: "complementary",
  button: "button",
  dialog: "dialog",
  fieldset: "group",
  figure: "figure",
  form: "form",
  frame: "iframe",
  h1: "heading",
  h2: "heading",
  h3: "heading",
  h4: "heading",
  h5: "heading",
  h6: "heading",
  iframe: "iframe",
  li: "listitem",
  main: "main",
  meter: "meter",
  nav: "navigation",
  ol: "list",
  option: "option",
  output: "status",
  progress: "progressbar",
  search: "search",
  summary: "button",
  table: "table",
  td: "cell",
  textarea: "textbox",
  th: "columnheader",
  tr: "row",
  ul: "list",
  canvas: "img",
  video: "video",
  audio: "audio",
};
const INPUT_ROLES = {
  button: "button",
  checkbox: "checkbox",
  file: "button",
  image: "button",
  number: "spinbutton",
  radio: "radio",
  range: "slider",
  reset: "button",
  search: "searchbox",
  submit: "button",
};
const REPLACED_TAGS = toWordSet("input textarea select iframe frame canvas video audio img progress meter object");

// A form's fields shadow its properties, so `form.matches` may be an <input name="matches">.
const { getAttribute, checkVisibility, matches: nativeMatches } = Element.prototype;
const [getFirstChild, getParentElement] = ["firstChild", "parentElement"].map(
  (name) => Object.getOwnPropertyDescriptor(Node.prototype, name).get,
);
const matchesSelector = (element, selector) => nativeMatches.call(element, selector);
const readAttribute = (element, name) => getAttribute.call(element, name);
const normalizeWhitespace = (text) =>
  text
    .replace(/[\u200b\u00ad]/g, "")
    .replace(/\s+/g, " ")
    .trim();
const truncateText = (text, maxLength) => (text.length > maxLength ? text.slice(0, maxLength - 1) + "…" : text);

const closedRoots = new WeakMap();
Element.prototype.attachShadow = new Proxy(Element.prototype.attachShadow, {
  apply(attach, host, options) {
    const root = Reflect.apply(attach, host, options);
    closedRoots.set(host, root);
    return root;
  },
});
const getShadowRoot = (element) => element.shadowRoot || closedRoots.get(element);
const getParent = (node) => node.assignedSlot || getParentElement.call(node) || node.parentNode?.host || null;

function findAncestor(node, predicate) {
  while (node && !predicate(node)) node = getParent(node);
  return node;
}

/** Calls `visit` for each child in the flat tree: a shadow root's children, or a slot's assigned nodes. */
function forEachChild(element, visit) {
  const tag = element.localName;
  if (tag === "slot" && element.assignedNodes?.().length) return element.assignedNodes().forEach(visit);
  const isCollapsed = tag === "details" && !element.open;
  for (let child = getFirstChild.call(getShadowRoot(element) || element); child; child = child.nextSibling) {
    if (!isCollapsed || child.localName === "summary") visit(child);
  }
}

/** Calls `visit` for `root` and each of its descendants, rendered or not. */
function forEachElement(root, visit) {
  visit(root);
  const shadow = getShadowRoot(root);
  for (let child = shadow?.firstElementChild; child; child = child.nextElementSibling) forEachElement(child, visit);
  for (let child = root.firstElementChild; child; child = child.nextElementSibling) forEachElement(child, visit);
}

function getRole(element) {
  const explicitRole = readAttribute(element, "role")?.trim().split(" ")[0];
  if (explicitRole && explicitRole !== "none" && explicitRole !== "presentation") {
    return explicitRole === "image" ? "img" : explicitRole;
  }
  const tag = element.localName;
  if (tag === "input") return element.list ? "combobox" : INPUT_ROLES[element.type] || "textbox";
  if (tag === "select") return element.multiple || element.size > 1 ? "listbox" : "combobox";
  if (tag === "a" || tag === "area") return readAttribute(element, "href") === null ? "" : "link";
  if (explicitRole && tag !== "button" && tag !== "textarea") return "";
  return getImplicitRole(element, tag);
}

function getImplicitRole(element, tag) {
  if (tag === "img") return readAttribute(element, "alt") === "" ? "" : "img";
  if (tag === "svg") return getAriaLabel(element) ? "img" : "";
  if (tag === "section") return getAriaLabel(element) ? "region" : "";
  if (tag === "header" || tag === "footer") {
    if (element.closest("article,aside,main,nav,section,dialog")) return "";
    return tag === "header" ? "banner" : "contentinfo";
  }
  if (readAttribute(element, "contenteditable") !== null && element.isContentEditable) return "textbox";
  return TAG_ROLES[tag] || "";
}

/** Whether `element` has a pointer cursor, a click handler or `draggable`. */
function hasClickAffordance(element, style, parentCursor) {
  const tag = element.localName;
  if (tag === "body" || tag === "html" || (tag === "label" && element.control)) return false;
  return (
    (style.cursor === "pointer" && parentCursor !== "pointer") ||
    readAttribute(element, "onclick") !== null ||
    readAttribute(element, "draggable") === "true" ||
    // React gives its root a handler too.
    (!!element.onclick && !Object.keys(element).some((key) => key.startsWith("_reactListening")))
  );
}

function getAriaLabel(element) {
  const ids = readAttribute(element, "aria-labelledby");
  if (ids) {
    const parts = ids.split(/\s+/).map((id) => element.getRootNode().getElementById?.(id));
    const text = normalizeWhitespace(
      parts.map((part) => (part ? getAccessibleText(part, element) || part.textContent : "")).join(" "),
    );
    if (text) return text;
  }
  const title = element.localName === "svg" && element.querySelector(":scope > title")?.textContent;
  return normalizeWhitespace(readAttribute(element, "aria-label") || title || "");
}

/** The content of `element` as a screen reader announces it, without `labelledControl`. */
function getAccessibleText(element, labelledControl) {
  let text = "";
  forEachChild(element, (child) => {
    if (child.nodeType === Node.TEXT_NODE) text += child.data;
    if (
      child.nodeType !== Node.ELEMENT_NODE ||
      child === labelledControl ||
      readAttribute(child, "aria-hidden") === "true"
    )
      return;
    const { display } = getComputedStyle(child);
    if (display === "none") return;
    const label = getAriaLabel(child) || readAttribute(child, "alt");
    const inner = label
      ? ` ${label} `
      : REPLACED_TAGS.has(child.localName)
        ? " "
        : getAccessibleText(child, labelledControl);
    text += display === "inline" && child.localName !== "br" ? inner : ` ${inner} `;
  });
  return text;
}

// `input.labels` walks the whole document for each input, so a table of checkboxes would take quadratic time.
let labelsByControl = null;
function getLabels(element) {
  labelsByControl ??= new Map();
  const root = element.getRootNode();
  if (!labelsByControl.has(root)) {
    labelsByControl.set(
      root,
      groupBy(root.querySelectorAll("label"), (label) => label.control),
    );
  }
  return labelsByControl.get(root).get(element) || [];
}

function getAccessibleName(element, role) {
  const tag = element.localName;
  let name =
    getAriaLabel(element) ||
    normalizeWhitespace(
      getLabels(element)
        .map((label) => getAccessibleText(label, element))
        .join(" "),
    );
  if (!name && tag === "input" && role === "button" && element.type !== "file") {
    name = element.alt || element.value || { submit: "Submit", reset: "Reset" }[element.type];
  }
  if (!name && (tag === "fieldset" || tag === "table")) {
    name = element.querySelector(":scope > legend, :scope > caption")?.textContent;
  }
  if (!name && NAME_FROM_CONTENT_ROLES.has(role)) name = normalizeWhitespace(getAccessibleText(element));
  name ||= readAttribute(element, "alt") || readAttribute(element, "title") || readAttribute(element, "placeholder");
  // An icon font's ligature is all that some buttons have.
  return normalizeWhitespace(name || (role === "button" ? element.textContent : ""));
}

// An autocomplete says "new-password" only to keep the browser's own suggestions away.
const isPassword = (element) =>
  element.type === "password" ||
  (/password/.test(readAttribute(element, "autocomplete")) && getRole(element) !== "combobox");
const isDisabled = (element) => matchesSelector(element, ":disabled") || !!element.closest("[aria-disabled=true]");

function getCheckedState(element) {
  if (element.localName === "input" && /^(checkbox|radio)$/.test(element.type)) return element.checked;
  const ariaValue = readAttribute(element, "aria-checked") ?? readAttribute(element, "aria-pressed");
  return ariaValue === null ? null : ariaValue === "true";
}

function getValue(element) {
  if (element.localName === "select")
    return Array.from(element.selectedOptions, (candidate) => normalizeWhitespace(candidate.label)).join(", ");
  if (element.type === "file") return Array.from(element.files, (file) => file.name).join(", ");
  if (matchesSelector(element, "textarea,progress[value],meter,input:not([type=checkbox],[type=radio])")) {
    return INPUT_ROLES[element.type] === "button" ? "" : String(element.value);
  }
  if (element.isContentEditable || readAttribute(element, "role") === "combobox") {
    return element.innerText.replaceAll("\u200b", "").trim();
  }
  return readAttribute(element, "aria-valuetext") || readAttribute(element, "aria-valuenow") || "";
}

/** @param {CheckVisibilityOptions} options */
function isRendered(element, options = { visibilityProperty: true }) {
  if (checkVisibility.call(element, options)) return true;
  const contentsParent = getComputedStyle(element).display === "contents" && getParent(element);
  return !!contentsParent && isRendered(contentsParent, options);
}

/** Whether `element` is positioned where no scrolling reaches it, as a closed drawer is. */
function isOffScreen(element, { position, left, top }) {
  if (position === "absolute") return Math.min(parseFloat(left), parseFloat(top)) <= -999 && !element.childElementCount;
  if (position !== "fixed" || element.offsetParent) return false;
  const box = element.getBoundingClientRect();
  const outside = box.right <= 0.5 || box.bottom <= 0.5 || box.left >= innerWidth - 0.5 || box.top >= innerHeight - 0.5;
  return outside && box.width > 0 && box.height > 0;
}

/** Whether `element` is collapsed, off screen, or reduced to one pixel for screen readers. */
function isClipped(element, style) {
  if (isOffScreen(element, style)) return true;
  if (style.overflowY === "visible" || element === document.body || element === document.documentElement) return false;
  const box = element.getBoundingClientRect();
  return style.display !== "contents" && style.display !== "inline" && (box.width <= 1 || box.height <= 1);
}

function isVisible(element) {
  if (!isRendered(element, { visibilityProperty: true, opacityProperty: !matchesSelector(element, "input") }))
    return false;
  const box = element.getBoundingClientRect();
  if (
    !matchesSelector(element, "input") &&
    findAncestor(element, (candidate) => isClipped(candidate, getComputedStyle(candidate)))
  )
    return false;
  return (box.width > 0 && box.height > 0) || !!getVisibleText(element).trim();
}

/** The visible text under `root`, one line per block. With `styled`, `text-transform` is applied. */
function getVisibleText(root, styled = false) {
  const parts = [];
  const walk = (element, inCell) => {
    const style = getComputedStyle(element);
    const { display } = style;
    if (display === "none" || style.opacity === "0" || isClipped(element, style)) return;
    const tag = element.localName;
    const cell = display === "table-cell";
    const inline = display.startsWith("inline") || display === "contents";
    const separator = cell ? "\t" : inline ? "" : inCell && !display.startsWith("table") ? " " : "\n";
    parts.push(tag === "br" ? "\n" : separator);
    const visible = style.visibility === "visible";
    if (REPLACED_TAGS.has(tag)) {
      const displayedText =
        tag === "select" ? getValue(element) : /^(submit|button|reset)$/.test(element.type) && element.value;
      if (displayedText && visible) parts.push(` ${displayedText} `);
    } else if (style.contentVisibility !== "hidden" && tag !== "noscript" && tag !== "title") {
      forEachChild(element, (child) => {
        if (child.nodeType === Node.ELEMENT_NODE) walk(child, inCell || cell);
        else if (child.nodeType === Node.TEXT_NODE && visible) parts.push(applyTextStyle(child.data, style, styled));
      });
    }
    parts.push(separator);
  };
  if (isRendered(root, { opacityProperty: true })) walk(root);
  return parts.join("");
}

function applyTextStyle(text, style, styled) {
  if (/\s/.test(text) && style.whiteSpaceCollapse === "collapse") text = text.replace(/\s+/g, " ");
  if (!styled) return text;
  const transform = style.textTransform;
  if (transform === "capitalize") return text.replace(/(?<!\S)\p{L}/gu, (letter) => letter.toUpperCase());
  return transform === "uppercase" ? text.toUpperCase() : transform === "lowercase" ? text.toLowerCase() : text;
}

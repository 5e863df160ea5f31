// Custom widgets: fields and lists whose native control is hidden or split into parts.

const OPTION_ROLES = /^(option|treeitem|menuitem(checkbox|radio)?)$/;
const isField = (element) => CAPABILITY_TESTS.text(element) || CAPABILITY_TESTS.choice(element);

function getActiveElement() {
  let element = document.activeElement;
  while (element && getShadowRoot(element)?.activeElement) element = getShadowRoot(element).activeElement;
  return element === document.body ? null : element;
}

const isDatePart = (element) => element.isContentEditable && getRole(element) === "spinbutton";
const getGroup = (element) => findAncestor(element, (candidate) => getRole(candidate) === "group");
const isSingleDateField = (parts) =>
  parts.every(
    (candidate) => isDatePart(candidate) && getGroup(candidate) && getGroup(candidate) === getGroup(parts[0]),
  );

/** The only field with `capability` in `wrapper`, or the first part of a segmented date. */
function findOnlyField(wrapper, capability) {
  const isSuitable = (candidate) =>
    !!candidate && CAPABILITY_TESTS[capability](candidate) && readAttribute(candidate, "aria-hidden") !== "true";
  const fields = listElements([wrapper]).filter(
    (candidate) => isSuitable(candidate) && !isSuitable(getParent(candidate)) && isRendered(getClickTarget(candidate)),
  );
  return fields.length === 1 || isSingleDateField(fields) ? fields[0] : null;
}

/** The value that the widget of `field` displays: the parts of a date, or the selections beside a search field. */
function getDisplayedValue(field) {
  const group = (isDatePart(field) || readAttribute(field, "aria-hidden") === "true") && getGroup(field);
  const parts = group ? listElements([group]).filter(isDatePart) : [];
  if (parts.length) {
    const date = findAncestor(getParent(parts[0]), (box) => parts.every((candidate) => box.contains(candidate)));
    return normalizeWhitespace(date.textContent.replace(/\p{Cf}/gu, ""));
  }
  if (field.isContentEditable) return getValue(field).replace(/\n+/g, "\n"); // an editor makes each line a paragraph
  return (
    matchesSelector(field, "button[aria-haspopup=listbox]") ? getVisibleLines(field) : listAdjacentSelections(field)
  ).join(", ");
}

const getVisibleLines = (element) => getVisibleText(element).split("\n").map(normalizeWhitespace).filter(Boolean);

function listAdjacentSelections(field) {
  if (field.localName !== "input" || getRole(field) !== "combobox" || field.value) return [];
  const isForeign = (candidate) =>
    candidate.localName === "label" ||
    OPTION_ROLES.test(getRole(candidate)) ||
    (candidate !== field && isField(candidate));
  for (let box = getParent(field), depth = 0; box && depth < 3; box = getParent(box), depth++) {
    if (box.offsetHeight > 200 || listElements([box]).some(isForeign)) break;
    if (getVisibleLines(box).length) return getVisibleLines(box);
  }
  return [];
}

/** The widget that replaces a hidden `field`: the combobox of a <select>, or the editor of a <textarea>. */
function findReplacementWidget(field) {
  if (readAttribute(field, "aria-hidden") !== "true" && !field.hidden && field.offsetHeight > 1) return null;
  const isSuitable = (candidate) =>
    field.localName === "select"
      ? getRole(candidate) === "combobox"
      : candidate.isContentEditable || candidate.localName === "iframe";
  const isReplacement = (candidate) => candidate !== field && isSuitable(candidate) && isRendered(candidate);
  const sibling = matchesSelector(field, "select,textarea") && field.nextElementSibling;
  return findAncestor(field, isReplacement) || (sibling && listElements([sibling]).find(isReplacement));
}

// Elements that were rendered before a list opened are not part of its popup.
let renderedBeforeOpening = new WeakSet();
const listRenderedElements = () =>
  listElements([document.documentElement]).filter((candidate) => isRendered(candidate));

function prepareToOpenList(list) {
  renderedBeforeOpening = new WeakSet(readAttribute(list, "aria-expanded") === "true" ? [] : listRenderedElements());
  return getRole(list) === "listbox" || readAttribute(list, "aria-expanded") === "true";
}

/** The option elements that belong to `list`. */
function listOptions(list) {
  const ids = `${readAttribute(list, "aria-controls") ?? ""} ${readAttribute(list, "aria-owns") ?? ""}`
    .trim()
    .split(/\s+/);
  const owned = [list, ...ids.map((id) => list.getRootNode().getElementById(id))].filter(Boolean);
  const isOption = (candidate) =>
    OPTION_ROLES.test(getRole(candidate)) &&
    isRendered(candidate) &&
    candidate.offsetWidth > 0 &&
    !candidate.closest("select");
  const own = listElements(owned).filter(isOption);
  if (own.length) return own;
  const newlyRendered = listRenderedElements().filter((candidate) => !renderedBeforeOpening.has(candidate));
  if (owned.length === 1 || newlyRendered.some(isOption)) return newlyRendered.filter(isOption);
  // Some libraries keep a zero-size list for screen readers, and render a sibling without roles.
  const popup = !owned[1].offsetWidth && isRendered(owned[1]) && getParent(owned[1]);
  const isLine = (candidate) =>
    !candidate.childElementCount && candidate.offsetWidth > 0 && candidate.textContent.trim();
  return popup ? listElements([popup]).filter(isLine) : [];
}

/** The labels of the options of `list`, and those that match `expected`. If none does, scrolls in `direction`. */
function searchOptions(list, expected, direction) {
  const options = listOptions(list);
  const getLabel = (candidate) => truncateText(getAccessibleName(candidate, "option"), 200);
  const [same, folded, partial] = rankByName(options, expected, (candidate) => [
    getLabel(candidate),
    readAttribute(candidate, "data-value"),
  ]);
  const exactMatches = same.length ? same : folded;
  const isSelected = (candidate) =>
    listAdjacentSelections(list).includes(getLabel(candidate)) ||
    readAttribute(candidate, "aria-checked") === "true" ||
    (readAttribute(candidate, "aria-selected") === "true" &&
      !!findAncestor(candidate, (box) => matchesSelector(box, "[aria-multiselectable=true]")));
  const matching = (exactMatches.length ? exactMatches : partial).slice(0, MAX_REPORTED_ELEMENTS);
  const overflows = (candidate) =>
    candidate.scrollHeight > candidate.clientHeight + 20 && getComputedStyle(candidate).overflowY !== "visible";
  const box =
    direction &&
    !matching.length &&
    findAncestor(options[0], (candidate) => !renderedBeforeOpening.has(candidate) && overflows(candidate));
  const top = box?.scrollTop;
  if (box) box.scrollBy({ top: direction * 0.8 * box.clientHeight, behavior: "instant" });
  return {
    labels: options.slice(0, MAX_OPTIONS).map(getLabel),
    matches: matching.map((candidate) => ({
      state: getElementState(candidate, true),
      label: getLabel(candidate),
      isSelected: isSelected(candidate),
    })),
    isExact: exactMatches.length > 0,
    hasScrolled: !!box && box.scrollTop !== top,
  };
}

let focusedBefore = null;
// Whether the last focused field has held a different value after the page's input handlers ran.
let hasHeldInput = false;
let inputListener = null;

function focusAtEnd(element) {
  focusedBefore = getActiveElement();
  const before = element.value;
  hasHeldInput = false;
  removeEventListener("input", inputListener);
  addEventListener("input", (inputListener = () => (hasHeldInput ||= element.value !== before)));
  if (element.getRootNode().activeElement === element) return;
  element.focus();
  if (CAPABILITY_TESTS.text(element) && !isDatePart(element))
    getSelection().modify("move", "forward", "documentboundary");
  // An unfocusable element, such as a canvas, receives keys through the document, as it does after a click.
  const isUnfocusable = element.tabIndex < 0 && !element.hasAttribute("tabindex") && !element.isContentEditable;
  if (isUnfocusable && getFocusOwner(element) === "other") /** @type {HTMLElement} */ (getActiveElement()).blur();
}

/**
 * Where the focus is after `element` was focused: "self", "descendant", "none", "next" (another field) or "other".
 * A search box or a row of code boxes moves the focus to the next field; a menu or dialog traps it.
 */
function getFocusOwner(element) {
  const active = getActiveElement();
  if (!active || active === element) return active ? "self" : "none";
  const delegatesFocus = readAttribute(element, "aria-hidden") === "true";
  if (findAncestor(active, (candidate) => candidate === (delegatesFocus ? getParent(element) : element)))
    return "descendant";
  return CAPABILITY_TESTS.text(element) && CAPABILITY_TESTS.text(active) && active !== focusedBefore ? "next" : "other";
}

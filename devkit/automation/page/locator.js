// Finds the elements that a target names.

const INTERCHANGEABLE_ROLES = [
  FIELD_ROLES,
  toWordSet("cell gridcell"),
  toWordSet("dialog alertdialog"),
  toWordSet("combobox listbox"),
  toWordSet("table grid"),
];
const CONTAINER_SELECTOR =
  "tr,li,article,form,fieldset,dialog,section,[role=row],[role=listitem],[role=dialog],[role=group]";
const CLICKABLE_SELECTOR = "a[href],button,[role=button],[role=link],[role=tab],[role=menuitem]";
const MAX_CAPTIONS = 200;
const TRAILING_ROLE = /^(?:the )?(.+) (button|link|tab|checkbox|radio|switch|option|heading|field|input|dropdown)$/i;
const ROLE_SYNONYMS = { field: "textbox", input: "textbox", dropdown: "combobox" };
const NON_TEXT_INPUT_TYPES = /^(checkbox|radio|file|submit|button|reset|image)$/;
const CAPABILITY_TESTS = {
  text: (element) =>
    element.isContentEditable ||
    (matchesSelector(element, "input,textarea") && !NON_TEXT_INPUT_TYPES.test(element.type)),
  choice: (element) =>
    /^(combobox|listbox)$/.test(getRole(element)) || matchesSelector(element, "[aria-haspopup=listbox]"),
  value: (element) => isField(element),
  toggle: (element) => getCheckedState(element) !== null,
  file: (element) => element.type === "file",
};

// Punctuation is ignored, except where it is part of a number.
const PUNCTUATION = /[^\p{L}\p{M}\p{N}+.-]|[+.-](?!\d)/gu;
const foldText = (text) => normalizeWhitespace(text.normalize("NFC").toLowerCase().replace(PUNCTUATION, " "));

/** Groups `elements` by how their names match `expected`: exactly, ignoring case and punctuation, or as whole words. */
function rankByName(elements, expected, getNames) {
  const [exact, folded] = [normalizeWhitespace(expected), foldText(expected)];
  const ranks = [[], [], []];
  for (const element of elements) {
    const names = getNames(element).filter(Boolean);
    if (names.includes(exact)) ranks[0].push(element);
    else if (!folded) continue;
    else if (names.some((name) => foldText(name) === folded)) ranks[1].push(element);
    else if (names.some((name) => ` ${foldText(name)} `.includes(` ${folded} `))) ranks[2].push(element);
  }
  return ranks;
}

function listElements(roots) {
  const found = new Set();
  for (const root of roots) forEachElement(root, (element) => found.add(element));
  return [...found];
}

function filterByRole(elements, role) {
  if (role === "clickable") {
    const getCursor = (element) => element && getComputedStyle(element).cursor;
    return elements.filter(
      (candidate) =>
        !getRole(candidate) &&
        hasClickAffordance(candidate, getComputedStyle(candidate), getCursor(getParent(candidate))),
    );
  }
  return elements.filter((element) => getRole(element) === role);
}

function listNames(element, role = getRole(element)) {
  const name = getAccessibleName(element, role);
  if (CONTROL_ROLES.has(role))
    return [
      name,
      readAttribute(element, "placeholder"),
      role === "button" && normalizeWhitespace(getVisibleText(element)),
    ];
  return [name, normalizeWhitespace(getAccessibleText(element))];
}

/** The innermost of `elements` that contain `expected`, grouped as by `rankByName`. */
function rankByText(elements, expected) {
  const keepLetters = (text) =>
    text
      .normalize("NFC")
      .toLowerCase()
      .replace(/[^\p{L}\p{N}]+/gu, "");
  const [expectedLetters, expectedText] = [keepLetters(expected), normalizeWhitespace(expected)];
  const containers = elements.filter((element) => {
    if (/^(head|script|style|title|noscript)$/.test(element.localName)) return false;
    const text = element.textContent;
    return expectedLetters
      ? text.length >= expectedLetters.length && keepLetters(text).includes(expectedLetters)
      : text.includes(expectedText);
  });
  const ranks = rankByName(containers, expected, (element) => [
    normalizeWhitespace(getAccessibleText(element)) || normalizeWhitespace(element.textContent),
  ]);
  const inner = new Set(filterInnermost(ranks.flat()));
  return ranks.map((rank) => rank.filter((element) => inner.has(element) && !spansControls(element, expected)));
}

/** A Save button beside a Cancel button does not make their toolbar a "Save Cancel". */
function spansControls(element, expected) {
  if (element.querySelectorAll(CLICKABLE_SELECTOR).length < 2) return false;
  const isProse = (node) =>
    node.nodeType !== Node.ELEMENT_NODE || !(matchesSelector(node, CONTROL_SELECTOR) || hasControls(node));
  const prose = Array.from(element.childNodes, (node) => (isProse(node) ? node.textContent : ""));
  return !["", " "].some((gap) => foldText(prose.join(gap)).includes(foldText(expected)));
}

/** The unlabelled field with `capability` that is next to `caption`. */
function findAdjacentField(caption, capability) {
  const findSoleField = (box) => {
    const fields = box
      ? listElements([box]).filter((candidate) => CAPABILITY_TESTS[capability](candidate) && isRendered(candidate))
      : [];
    return fields.length === 1 && !getAriaLabel(fields[0]) && !getLabels(fields[0]).some(hasAccessibleText)
      ? fields[0]
      : null;
  };
  const hasAccessibleText = (label) => getAccessibleText(label).trim();
  if (CONTROL_ROLES.has(getRole(caption)) || caption.control) return null;
  const captionText = foldText(caption.textContent);
  // Ascend through wrappers that add no text, such as the caption's table cell.
  for (let box = caption; box && foldText(box.textContent) === captionText; box = box.parentElement) {
    let next = box.nextElementSibling;
    if (next?.localName === "br") next = next.nextElementSibling;
    // A checkbox may precede or follow its caption, so the next sibling may belong to another caption.
    const field = findSoleField(box) || (capability !== "toggle" && findSoleField(next));
    if (field) return field;
  }
  return capability === "toggle" ? findSoleField(caption.closest("tr,li,[role=row],[role=listitem]")) : null;
}

function filterByCaption(elements, expected, capability) {
  const [same, folded] = capability ? rankByText(elements, expected) : [[], []];
  const inside = new Set(elements);
  const fields = [...same, ...folded].slice(0, MAX_CAPTIONS).map((caption) => findAdjacentField(caption, capability));
  // `Date: <input> Time: <input>` has no element for either caption.
  const followsCaption = (candidate) =>
    candidate.previousSibling?.nodeType === Node.TEXT_NODE &&
    foldText(candidate.previousSibling.data) === foldText(expected);
  const isUnlabelledMatch = (candidate) =>
    CAPABILITY_TESTS[capability](candidate) &&
    followsCaption(candidate) &&
    !getAccessibleName(candidate, getRole(candidate));
  if (capability && capability !== "toggle" && foldText(expected)) fields.push(...elements.filter(isUnlabelledMatch));
  return [...new Set(fields)].filter((field) => inside.has(field));
}

function filterInnermost(elements) {
  const outer = new Set();
  for (const element of elements) {
    for (let ancestor = getParent(element); ancestor && !outer.has(ancestor); ancestor = getParent(ancestor))
      outer.add(ancestor);
  }
  return elements.filter((element) => !outer.has(element));
}

function filterBySelector(elements, selector) {
  try {
    document.documentElement.matches(selector);
  } catch {
    return null;
  }
  return elements.filter((element) => matchesSelector(element, selector));
}

// Yielded before the candidates that match only part of a name. Those are skipped once an element has the whole name,
// even if that is hidden: "Delete" must not become "Delete all".
const PARTIAL_MATCHES = Symbol();
const orderRanks = (ranks) => [ranks[0], ranks[1], PARTIAL_MATCHES, ranks[2]];

/** Yields lists of candidates for a target, most likely first. Each list is computed only when requested. */
function* generateCandidates({ kind, value, role }, elements, preselected, capability) {
  if (kind === "ref") {
    const element = elementsByRef.get(Number(value))?.deref();
    return yield element?.isConnected ? [element] : [];
  }
  if (preselected) {
    const inside = new Set(elements);
    return yield preselected.filter((element) => inside.has(element));
  }
  if (kind === "role") {
    const relatedRoles = INTERCHANGEABLE_ROLES.filter((family) => family.has(role)).flatMap((family) => [...family]);
    const same = filterByRole(elements, role);
    if (!value) return yield same;
    const rankedByName = (subset) =>
      rankByName(subset, value, (element) => listNames(element, getRole(element) || role));
    const own = rankedByName(same);
    yield* own.slice(0, 2);
    const others = rankedByName(
      relatedRoles.filter((candidate) => candidate !== role).flatMap((candidate) => filterByRole(elements, candidate)),
    );
    yield* others.slice(0, 2);
    yield filterByCaption(elements, value, capability).filter((candidate) =>
      [role, ...relatedRoles].includes(getRole(candidate)),
    );
    return yield* [PARTIAL_MATCHES, own[2], others[2]];
  }
  if (kind === "text") return yield* orderRanks(rankByText(elements, value));
  // `Details` is a name, and `details` a tag.
  const prose = kind === "name" || /^[A-Z][^.#[>]*$/.test(value);
  const selected = kind === "name" ? null : filterBySelector(elements, value);
  if (!prose || kind === "selector") yield selected || [];
  if (kind === "selector") return;
  if (!prose && /^[a-z]+$/.test(value)) yield filterByRole(elements, value);
  const labelled = elements.filter(
    (candidate) => CONTROL_ROLES.has(getRole(candidate)) || getAriaLabel(candidate) || readAttribute(candidate, "alt"),
  );
  const rankedByName = rankByName(labelled, value, (candidate) =>
    CONTROL_ROLES.has(getRole(candidate)) ? listNames(candidate) : [getAccessibleName(candidate, getRole(candidate))],
  );
  // `#save` is not a loose spelling of Save.
  const literal = kind === "any" && /^[.[]|^#\D|\[[\w-]+[~|^$*]?=/.test(value);
  yield* rankedByName.slice(0, literal ? 1 : 2);
  const texts = kind === "any" ? rankByText(elements, value) : [[], [], []];
  yield texts[0];
  if (literal) return;
  yield texts[1];
  yield elements.filter(
    (candidate) =>
      matchesSelector(candidate, "input,select,textarea") && (candidate.name === value || candidate.id === value),
  );
  yield filterByCaption(elements, value, capability);
  yield* [PARTIAL_MATCHES, rankedByName[2], texts[2]];
  const [, name, last] = value.toLowerCase().match(TRAILING_ROLE) || []; // "the Save button"
  if (name)
    yield* generateCandidates(
      { kind: "role", value: name, role: ROLE_SYNONYMS[last] || last },
      elements,
      null,
      capability,
    );
}

/** The element that takes clicks for `element`: itself, or its label if it is hidden. */
function getClickTarget(element) {
  const box = element.getBoundingClientRect();
  if (isRendered(element) && box.width > 1 && box.height > 1) return element;
  return getLabels(element).find((label) => isRendered(label)) || element;
}

/** The root elements to search for `within`. A text target resolves to the row or card that contains it. */
function findScopes(within) {
  if (!within) return [document.documentElement];
  const { elements, hidden } = findMatches(within, [document.documentElement]);
  if (hidden) return [];
  const isText =
    within.kind === "any" &&
    !filterBySelector(elements, within.value)?.length &&
    !filterByRole(elements, within.value).length;
  if (!isText && within.kind !== "text") return elements;
  const isContainer = (candidate) =>
    matchesSelector(candidate, CONTAINER_SELECTOR) || candidate.localName === "iframe" || hasControls(candidate);
  return elements.map(
    (candidate) =>
      candidate.closest("tr,li,[role=row]") ||
      findCardByHeading(candidate) ||
      findAncestor(candidate, isContainer) ||
      candidate,
  );
}

/** The card headed by `element`: an ancestor with a sibling of the same class that also has a heading. */
function findCardByHeading(element) {
  const HEADINGS = "h1,h2,h3,h4,h5,h6,[role=heading]";
  const isSiblingCard = (box, other) => other?.classList.contains(box.classList[0]) && other.querySelector(HEADINGS);
  let box = element.closest(HEADINGS)?.parentElement;
  for (; box?.querySelectorAll(HEADINGS).length === 1; box = box.parentElement) {
    if (isSiblingCard(box, box.previousElementSibling) || isSiblingCard(box, box.nextElementSibling)) return box;
  }
}

/** The best matches for `target` under `roots`. `rank` orders the results of several frames: lower is better. */
function findMatches(target, roots, capability = "", preselected = null, visibleOnly = false) {
  const isPresent = (element) =>
    visibleOnly ? isVisible(getClickTarget(element)) : isRendered(getClickTarget(element));
  let best = { elements: [], rank: 1000, hidden: false };
  let order = 0;
  for (let elements of generateCandidates(
    target,
    target.kind === "ref" ? [] : listElements(roots),
    preselected,
    capability,
  )) {
    if (elements === PARTIAL_MATCHES && best.elements.length && best.hidden) break;
    if (elements === PARTIAL_MATCHES) continue;
    order++;
    if (capability)
      elements = [
        ...new Set(elements.map((candidate) => (candidate.localName === "label" && candidate.control) || candidate)),
      ];
    const visible = elements.filter(
      (element) => (capability === "file" && CAPABILITY_TESTS.file(element)) || isPresent(element),
    );
    const matching = capability ? visible.filter(CAPABILITY_TESTS[capability]) : visible;
    if (matching.length)
      return {
        elements: capability && isSingleDateField(matching) ? [matching[0]] : matching,
        rank: order,
        hidden: false,
      };
    const rank = order + (visible.length ? 100 : elements.length ? 200 : 1000);
    if (rank < best.rank) best = { elements: visible.length ? visible : elements, rank, hidden: !visible.length };
  }
  const wraps = capability && capability !== "file" && best.elements.length === 1 && !best.hidden;
  const field = wraps && !CONTROL_ROLES.has(getRole(best.elements[0])) && findOnlyField(best.elements[0], capability);
  return field ? { ...best, elements: [field] } : best;
}

/** Those of `elements` that are not inert or behind a modal dialog; all of them if there is none. */
function preferForeground(elements) {
  const modal = [...document.querySelectorAll(":modal,[aria-modal=true]")].findLast((candidate) =>
    isRendered(candidate),
  );
  const isReachable = (element) =>
    !findAncestor(element, (candidate) => candidate.inert || readAttribute(candidate, "aria-hidden") === "true") &&
    (!modal || findAncestor(element, (candidate) => candidate === modal));
  const foreground = elements.length > 1 ? elements.filter(isReachable) : [];
  return foreground.length ? foreground : elements;
}

function getElementState(element, includeContainer) {
  const role = getRole(element);
  const item = includeContainer && getParent(element)?.closest(CONTAINER_SELECTOR);
  const value = getValue(element);
  const options = element.localName === "select" ? Array.from(element.options) : null;
  return {
    ref: getRef(element),
    description: formatElement(element, role),
    role,
    containerText: item ? truncateText(normalizeWhitespace(getVisibleText(item)), 60) : "",
    disabled: isDisabled(element),
    readonly: !!element.readOnly,
    checked: getCheckedState(element),
    editable: CAPABILITY_TESTS.text(element),
    password: isPassword(element),
    file: CAPABILITY_TESTS.file(element),
    multiple: !!element.multiple,
    value,
    hasStrictFormat:
      matchesSelector(element, "input") && /^(date|time|datetime-local|month|week|color|range)$/.test(element.type),
    hasDatalist: matchesSelector(element, "input[list]"),
    isRendered: isRendered(element) && !element.hidden,
    isTransparent: getComputedStyle(element).opacity === "0",
    isDatePart: isDatePart(element),
    displayedValue: getDisplayedValue(element) || value,
    expanded: readAttribute(element, "aria-expanded") === "true",
    options: options?.map((option) => ({
      label: normalizeWhitespace(option.label),
      value: option.value,
      disabled: isDisabled(option),
      selected: option.selected,
    })),
  };
}

/** Descriptions and selectors to suggest for a `target` that matched nothing. */
function listSuggestions(target) {
  const elements = listElements([document.documentElement]).filter((element) => isRendered(element));
  const found = new Set();
  const addSuggestion = (line) => line && found.size < 3000 && found.add(line);
  for (const element of elements) {
    const role = getRole(element);
    if (
      target.kind !== "selector" &&
      (CONTROL_ROLES.has(role) || role === "heading" || (role && role === target.role))
    ) {
      addSuggestion(formatElement(element, role));
    }
    if (target.kind === "role") continue;
    const [id, testid] = [readAttribute(element, "id"), readAttribute(element, "data-testid")];
    addSuggestion(id && `#${CSS.escape(id)}`);
    addSuggestion(testid && `[data-testid=${JSON.stringify(testid)}]`);
    for (const name of element.classList) addSuggestion(`.${CSS.escape(name)}`);
  }
  return [...found];
}

// The functions that dom.py calls. It wraps these scripts in one function, so the page sees only the symbol below.

const MAX_REPORTED_ELEMENTS = 8;
let hasFrames = false;
let taggedElement = null;
const getElementByRef = (ref) => (ref ? elementsByRef.get(ref)?.deref() : document.documentElement);
const toBox = ({ x, y, width, height }) => [x, y, width, height];

/** The refs of the rendered iframes, each with whether it is inside one of `roots`. */
function listFrames(roots) {
  if (!hasFrames) return [];
  const frames = listElements([document.documentElement]).filter(
    (candidate) => /^i?frame$/.test(candidate.localName) && isRendered(candidate),
  );
  return frames.map((frame) => [getRef(frame), !!findAncestor(frame, (candidate) => roots.includes(candidate))]);
}

const VALUE_ELEMENT_SELECTOR = "input,textarea,select,img";
const getValueText = (candidate) =>
  [
    candidate.type === "password"
      ? ""
      : candidate.value && matchesSelector(candidate, "input")
        ? candidate.value
        : getValue(candidate),
    readAttribute(candidate, "placeholder"),
    candidate.naturalWidth === 0 ? candidate.alt : "",
    candidate.size > 1 || candidate.multiple ? candidate.textContent : "",
  ].join("\n");

/** The ranges and value elements that contain `expected`, which may span elements. */
function findTextRanges(expected) {
  const nodes = [];
  let text = "";
  const ranges = [];
  const visitNode = (node) => {
    if (node.nodeType === Node.TEXT_NODE) {
      nodes.push([node, text.length]);
      text += node.data;
    } else if (node.nodeType === Node.ELEMENT_NODE && !/^(script|style|head)$/.test(node.localName)) {
      if (matchesSelector(node, VALUE_ELEMENT_SELECTOR) && getValueText(node).includes(expected)) ranges.push(node);
      forEachChild(node, visitNode);
    }
  };
  visitNode(document.documentElement);
  const pattern = new RegExp(
    expected
      .trim()
      .replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&")
      .replace(/\s+/g, "\\s*"),
    "g",
  );
  let nodeIndex = 0;
  const locateOffset = (offset) => {
    while (nodes[nodeIndex + 1]?.[1] <= offset) nodeIndex++;
    return { node: nodes[nodeIndex][0], offset: offset - nodes[nodeIndex][1] };
  };
  for (const found of text.matchAll(pattern)) {
    const range = document.createRange();
    const [start, end] = [locateOffset(found.index), locateOffset(found.index + found[0].length - 1)];
    range.setStart(start.node, start.offset);
    range.setEnd(end.node, end.offset + 1);
    ranges.push(range);
  }
  return ranges;
}

function revealAndMeasure(element, range = element) {
  const box = range.getBoundingClientRect();
  if (box.top < 0 || box.bottom > innerHeight) element.scrollIntoView({ block: "center", behavior: "instant" });
  return toBox(range.getBoundingClientRect());
}

const api = {
  takeSnapshot: (ref, includeUrls) => takeSnapshot(getElementByRef(ref), includeUrls),
  getElement: getElementByRef,
  listSuggestions,
  setClickGuard: (ref) => setClickGuard(ref ? (getElementByRef(ref) ?? document.createElement("p")) : null),
  mapPointToParent: (ref, x, y) => mapPointToParent(getElementByRef(ref), x, y),
  findClickPoint: (ref) => (getElementByRef(ref)?.isConnected ? findClickPoint(getElementByRef(ref)) : { cover: "" }),
  scrollContainer: (ref, direction, pixels) => scrollContainer(ref && getElementByRef(ref), direction, pixels),
  scrollIntoView: (ref) =>
    void getClickTarget(getElementByRef(ref)).scrollIntoView({
      block: "center",
      inline: "center",
      behavior: "instant",
    }),

  findMatches(target, within, capability, visibleOnly, nth, preselected) {
    const roots = findScopes(within);
    const found = findMatches(target, roots, capability, preselected, visibleOnly);
    const elements = capability || !visibleOnly ? preferForeground(found.elements) : found.elements;
    const reported = nth
      ? [elements.at(nth > 0 ? nth - 1 : nth)].filter(Boolean)
      : elements.slice(0, MAX_REPORTED_ELEMENTS);
    const described = reported.map((element) => getElementState(element, elements.length > 1));
    return { ...found, elements: described, count: elements.length, scopes: roots.length, frames: listFrames(roots) };
  },

  getFocusedState: () => getActiveElement() && getElementState(getActiveElement()),
  getState: (ref) => (getElementByRef(ref)?.isConnected ? getElementState(getElementByRef(ref), true) : null),
  focusAtEnd: (ref) => focusAtEnd(getElementByRef(ref)),
  hasHeldInput: () => hasHeldInput,
  getFocusOwner: (ref) => getFocusOwner(getElementByRef(ref)),
  getSliderValue: (ref) => Number(readAttribute(getElementByRef(ref), "aria-valuenow")),
  prepareToOpenList: (ref) => prepareToOpenList(getElementByRef(ref)),
  searchOptions: (ref, expected, direction) => searchOptions(getElementByRef(ref), expected, direction),
  getSearchField: (ref) => getElementState(findOnlyField(getElementByRef(ref), "text") || getElementByRef(ref)),
  isClickable: (ref) =>
    getElementByRef(ref).getBoundingClientRect().height >= 8 && !("cover" in findClickPoint(getElementByRef(ref))),
  /** Whether `field` is inside `list`, or appeared with its popup. */
  isFieldOfList: (list, field) =>
    !renderedBeforeOpening.has(getElementByRef(field)) ||
    !!findAncestor(getElementByRef(field), (candidate) => candidate === getElementByRef(list)),
  findReplacementWidget: (ref) =>
    findReplacementWidget(getElementByRef(ref)) ? getElementState(findReplacementWidget(getElementByRef(ref))) : null,

  /** Tests `text` on a clone, because a date field clears itself when given an invalid value. */
  acceptsValue(ref, text) {
    const copy = getElementByRef(ref).cloneNode();
    copy.value = text;
    if (copy.type === "range") return Number(copy.value) === Number(text);
    return copy.type === "color" ? copy.value !== "#000000" || /^(#0+|black)$/i.test(text) : !!copy.value || !text;
  },

  /** Whether the field is inert, or fully covered by another element such as a dialog's backdrop. */
  isBlocked(ref) {
    const field = getElementByRef(ref);
    const box = field.getBoundingClientRect();
    const modal = document.querySelector(":modal");
    if (
      findAncestor(field, (candidate) => candidate.inert === true) ||
      (modal && !findAncestor(field, (candidate) => matchesSelector(candidate, ":modal")))
    )
      return true;
    if (box.width < 8 || box.height < 8 || !("cover" in findClickPoint(field))) return false;
    const { x, y, width, height } = field.getBoundingClientRect();
    const hit = getElementAtPoint(x + width / 2, y + height / 2);
    return (
      !!hit && hit.getBoundingClientRect().height > 3 * height && !findAncestor(field, (candidate) => candidate === hit)
    );
  },

  readText(ref, within, styled) {
    const roots = ref ? [getElementByRef(ref)] : findScopes(within);
    const text = roots.map((root) => getVisibleText(root, styled)).join("\n");
    return { text, scopes: roots.length, frames: listFrames(roots) };
  },

  containsText: (expected) => findTextRanges(expected).length > 0,

  suppressClicks,

  /** Returns a selector for Playwright that matches the element, until the next call. A `ref` of 0 only removes the tag. */
  tagElement(ref) {
    taggedElement?.removeAttribute("data-devkit-target");
    taggedElement = ref ? getClickTarget(getElementByRef(ref)) : null;
    taggedElement?.setAttribute("data-devkit-target", "");
    return ref ? "[data-devkit-target]" : null;
  },

  getFrameOrigin(ref) {
    const [frame, box] = [getElementByRef(ref), getElementByRef(ref).getBoundingClientRect()];
    return [box.left + frame.clientLeft, box.top + frame.clientTop];
  },

  /** The box of the first visible occurrence of `text`, else of `ref`. `shouldReveal` scrolls it into view. */
  getHighlightBox(ref, text, shouldReveal) {
    if (text) {
      const getParentOfRange = (range) => range.startContainer?.parentElement;
      const range = findTextRanges(text).find(
        (candidate) => getParentOfRange(candidate) && isVisible(getParentOfRange(candidate)),
      );
      return range ? revealAndMeasure(getParentOfRange(range), range) : null;
    }
    const clickTarget = getElementByRef(ref)?.isConnected && getClickTarget(getElementByRef(ref));
    if (!clickTarget || !isRendered(clickTarget)) return null;
    if (shouldReveal) return revealAndMeasure(clickTarget);
    const box = clickTarget.getBoundingClientRect();
    return findAncestor(
      getElementAtPoint(box.x + box.width / 2, box.y + box.height / 2),
      (candidate) => candidate === clickTarget,
    )
      ? toBox(box)
      : null;
  },
};

Object.defineProperty(window, Symbol.for("devkit.automation"), {
  value(name, args, firstFreeRef, hasChildFrames, preselected) {
    if (!document.documentElement) return null;
    nextRef = Math.max(nextRef, firstFreeRef);
    hasFrames = hasChildFrames;
    labelsByControl = null;
    const value = api[name](...JSON.parse(args), preselected);
    // A JSON string transfers much faster than an object tree. A lone surrogate would not decode.
    function toWellFormedValue(key) {
      const part = this[key]; // as it was before any toJSON that the page has put on arrays
      return typeof part === "string" ? part.toWellFormed() : part;
    }
    return name === "getElement" ? value : JSON.stringify({ value: value ?? null, next: nextRef }, toWellFormedValue);
  },
});

// Hit testing, the click guard and scrolling.

function getElementAtPoint(x, y) {
  let hit = document.elementFromPoint(x, y);
  while (hit) {
    const inner = getShadowRoot(hit)?.elementFromPoint(x, y);
    if (!inner || inner === hit) break;
    hit = inner;
  }
  return hit;
}

const describeCover = (hit) => ({ cover: hit ? `${formatElement(hit)} @e${getRef(hit)}` : "" });

/** A point at which the pointer hits `element`, scrolling if necessary; otherwise the element that covers it. */
function findClickPoint(element) {
  const clickTarget = getClickTarget(element);
  const labels = getLabels(element);
  const isPartOfTarget = (hit) =>
    findAncestor(hit, (candidate) => candidate === clickTarget || labels.includes(candidate));
  // Text and icons often let the pointer through to the control around them.
  const passesPointer =
    !CONTROL_ROLES.has(getRole(clickTarget)) && getComputedStyle(clickTarget).pointerEvents === "none";
  let cover = null;
  for (const block of [null, "center", "end", "start"]) {
    if (block) clickTarget.scrollIntoView({ block, inline: "center", behavior: "instant" });
    const range = document.createRange();
    range.selectNodeContents(clickTarget);
    const boxes = [...clickTarget.getClientRects(), ...range.getClientRects()].filter((box) => box.width && box.height);
    for (const box of boxes.slice(0, 5)) {
      const [left, top] = [Math.max(box.left, 0), Math.max(box.top, 0)];
      const [width, height] = [Math.min(box.right, innerWidth) - left, Math.min(box.bottom, innerHeight) - top];
      if (width <= 0 || height <= 0) continue;
      for (const [xRatio, yRatio] of [
        [0.5, 0.5],
        [0.15, 0.5],
        [0.85, 0.5],
        [0.5, 0.15],
        [0.5, 0.85],
        [0.02, 0.02],
      ]) {
        const [x, y] = [left + width * xRatio, top + height * yRatio];
        const hit = getElementAtPoint(x, y);
        const inner = findAncestor(
          hit,
          (candidate) => candidate === clickTarget || CONTROL_ROLES.has(getRole(candidate)),
        );
        // The middle of a row may be its Delete button.
        const isInterceptedByControl =
          inner &&
          inner !== clickTarget &&
          !labels.length &&
          normalizeWhitespace(inner.textContent) !== normalizeWhitespace(clickTarget.textContent);
        if (
          isPartOfTarget(hit)
            ? !isInterceptedByControl
            : passesPointer && hit && findAncestor(clickTarget, (candidate) => candidate === hit)
        )
          return { x, y };
        if (hit && !findAncestor(clickTarget, (candidate) => candidate === hit)) cover ??= hit;
      }
    }
  }
  return describeCover(cover);
}

// The layout can shift between the hit test and the click. The guard then blocks the click, so that it can be retried.
let guardedTarget = null;
let guardedSignature = "";
let hasMissed = false;

const getSignature = (element) =>
  [formatElement(element), getParent(element)?.closest(CONTAINER_SELECTOR)?.textContent].join("\n");

function setClickGuard(element) {
  const hadMissed = hasMissed;
  [guardedTarget, hasMissed] = [element && getClickTarget(element), false];
  guardedSignature = guardedTarget ? getSignature(guardedTarget) : "";
  for (const type of ["pointerdown", "mousedown", "pointerup", "mouseup", "click", "dblclick", "contextmenu"]) {
    window[element ? "addEventListener" : "removeEventListener"](type, blockMissedClick, true);
  }
  return hadMissed;
}

function blockMissedClick(event) {
  if (!event.isTrusted) return;
  if (guardedTarget && event.type === "pointerdown") {
    const { clientX: x, clientY: y } = event;
    const containsPointer = (box) => x >= box.left - 1 && x <= box.right + 1 && y >= box.top - 1 && y <= box.bottom + 1;
    const clickTargets = [guardedTarget, ...getLabels(guardedTarget)];
    // A page may re-render the target on hover.
    const isRedrawn = (candidate) =>
      !guardedTarget.isConnected &&
      candidate.localName === guardedTarget.localName &&
      getSignature(candidate) === guardedSignature;
    const isTarget = (candidate) => clickTargets.includes(candidate) || isRedrawn(candidate);
    hasMissed =
      !findAncestor(getElementAtPoint(x, y), isTarget) && !containsPointer(guardedTarget.getBoundingClientRect());
    guardedTarget = null;
  }
  if (hasMissed) stopEvent(event);
}

function suppressClicks(isEnabled) {
  window[isEnabled ? "addEventListener" : "removeEventListener"]("click", stopEvent, true);
}

function stopEvent(event) {
  event.preventDefault();
  event.stopImmediatePropagation();
}

/** Converts the point `x`, `y` in `frame` to this document's coordinates, or describes what covers it. */
function mapPointToParent(frame, x, y) {
  const box = frame.getBoundingClientRect();
  const style = getComputedStyle(frame);
  const scale = box.width / frame.offsetWidth;
  x = box.left + (x + frame.clientLeft + parseFloat(style.paddingLeft)) * scale;
  y = box.top + (y + frame.clientTop + parseFloat(style.paddingTop)) * scale;
  const hit = getElementAtPoint(x, y);
  if (hit === frame) return { x, y };
  frame.scrollIntoView({ block: "center", inline: "center", behavior: "instant" });
  return describeCover(hit);
}

/** Scrolls the container of `element`, else the page, else the largest container. Returns the offset and its maximum. */
function scrollContainer(element, direction, pixels) {
  const isHorizontal = direction === "left" || direction === "right";
  const getScrollRange = (box) =>
    isHorizontal ? box.scrollWidth - box.clientWidth : box.scrollHeight - box.clientHeight;
  const isScrollable = (box) =>
    getScrollRange(box) > 1 && /auto|scroll/.test(getComputedStyle(box)[isHorizontal ? "overflowX" : "overflowY"]);
  const getArea = (box) => box.clientWidth * box.clientHeight;
  const page = document.scrollingElement || document.documentElement;
  const modal = document.querySelector(":modal,[aria-modal=true]");
  const findLargestScrollable = (root) =>
    listElements([root])
      .filter(isScrollable)
      .toSorted((a, b) => getArea(b) - getArea(a))[0];
  const box =
    (element && (findAncestor(element, isScrollable) || findLargestScrollable(element))) ||
    (modal && findLargestScrollable(modal)) ||
    (getScrollRange(page) > 1 ? page : findLargestScrollable(document.documentElement)) ||
    page;
  const step = pixels || Math.round(0.8 * (isHorizontal ? box.clientWidth : box.clientHeight));
  const delta = {
    down: step,
    right: step,
    up: -step,
    left: -step,
    top: -getScrollRange(box),
    bottom: getScrollRange(box),
  }[direction];
  box.scrollBy({ [isHorizontal ? "left" : "top"]: delta, behavior: "instant" });
  return [Math.round(isHorizontal ? box.scrollLeft : box.scrollTop), getScrollRange(box)];
}

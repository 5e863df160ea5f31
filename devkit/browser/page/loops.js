// The first part of the probe, which runs before a page's own scripts and tracks every way it can get more work.
// `probe.py` concatenates the parts into one function scope, and defines `BUDGETS` from `budgets.py`.
//
// A *task* is awaited on every page. An *update source* could change the page later, and is awaited only while the
// page is blank or has a loading indicator. A finite loop cannot be told from an endless one, so each loop counts as
// a task for a short budget, and for a longer one while it keeps adding content.

const getTime = performance.now.bind(performance);
const nativeSetTimeout = setTimeout.bind(window);
const nativeRequestFrame = requestAnimationFrame.bind(window);
const addListener = Function.call.bind(EventTarget.prototype.addEventListener);
const getFunctionSource = Function.call.bind(Function.prototype.toString);

function proxyMethod(owner, name, handler) {
  if (typeof owner?.[name] === "function") owner[name] = new Proxy(owner[name], handler);
}

// Runs `callback(receiver, result, args)` after each call of `owner[name]`.
function observeCalls(owner, name, callback) {
  proxyMethod(owner, name, {
    apply(native, receiver, args) {
      const result = Reflect.apply(native, receiver, args);
      callback(receiver, result, args);
      return result;
    },
  });
}

// ---- DOM changes. `contentChangeCount` leaves out what a clock does, which is to replace digits.

const counters = { changeCount: 0, contentChangeCount: 0 };
const shadowRoots = new WeakMap();
const usedCanvases = new WeakSet();
let hasCanvas = false;

const stripDigits = (text) => (text ?? "").replace(/[\d\s.,:]+/g, "");
const getTextWithoutDigits = (nodes) => stripDigits(Array.from(nodes, (node) => node.textContent).join(""));
const parseOpacity = (style) => +/(?:^|[;\s])opacity:\s*([\d.]+)/.exec(style)?.[1];

function isContentChange({ type, target, attributeName, oldValue, addedNodes, removedNodes }) {
  if (attributeName === "style") return parseOpacity(target.getAttribute("style")) > parseOpacity(oldValue); // fading in
  if (type === "characterData") return stripDigits(oldValue) !== stripDigits(target.data);
  if (type !== "childList" || document.head?.contains(target)) return false;
  return addedNodes.length !== removedNodes.length || getTextWithoutDigits(addedNodes) !== getTextWithoutDigits(removedNodes);
}

function countMutations(records) {
  if (records.length) counters.changeCount++;
  if (records.some(isContentChange)) counters.contentChangeCount++;
}

const mutationObserver = new MutationObserver(countMutations);
const observeMutations = (root) =>
  mutationObserver.observe(root, { subtree: true, childList: true, attributeOldValue: true, characterDataOldValue: true });
addListener(document, "readystatechange", () => observeMutations(document));
observeCalls(Element.prototype, "attachShadow", (host, root) => {
  shadowRoots.set(host, root);
  observeMutations(root);
});
for (const name of ["getContext", "transferControlToOffscreen"]) {
  observeCalls(HTMLCanvasElement.prototype, name, (canvas) => {
    usedCanvases.add(canvas);
    hasCanvas ||= canvas.isConnected;
  });
}

// ---- Loops: work that is scheduled repeatedly from one call site.

const MAX_LOOPS = 2000;
const MAX_IDLE_ROUNDS = 4;
const loops = new Map();

function getLoop(key) {
  let loop = loops.get(key);
  if (!loop || (!loop.timerCount && getTime() - loop.lastActiveAt > BUDGETS.loopExpiry)) {
    if (loops.size > MAX_LOOPS) loops.clear();
    const time = getTime();
    loop = { startedAt: time, lastActiveAt: time, roundCount: 0, timerCount: 0, totalDelay: 0, totalLateness: 0, ...counters };
    loops.set(key, loop);
  }
  return loop;
}

const getLoopAge = (loop) => getTime() - loop.startedAt;

// Whether the next round of `loop`, due in `delay` ms, counts as a task.
function shouldAwaitRound(loop, delay) {
  countMutations(mutationObserver.takeRecords());
  const age = getLoopAge(loop) + delay;
  loop.totalDelay = loop.roundCount ? loop.totalDelay + delay : delay;
  if (counters.contentChangeCount > loop.contentChangeCount) loop.contentChangedAt = getTime();
  if (counters.changeCount > loop.changeCount || hasCanvas) loop.changedAt = getTime();
  Object.assign(loop, counters);
  const isRecent = (time) => getTime() - time <= Math.max(delay, BUDGETS.recentChange);
  const isWithinAnimationBudget = loop.isFinite
    ? delay <= BUDGETS.finiteInterval && age < BUDGETS.growingLoop
    : delay <= BUDGETS.animationInterval && age < BUDGETS.animatingLoop;
  return (
    !loop.roundCount ||
    (loop.roundCount < MAX_IDLE_ROUNDS && loop.totalDelay < BUDGETS.idleLoop) ||
    (isRecent(loop.changedAt) && isWithinAnimationBudget) ||
    (isRecent(loop.contentChangedAt) && age < BUDGETS.growingLoop)
  );
}

// User input starts new work even from a known call site, such as a debounce.
function resetInactiveLoops(event) {
  if (event.isTrusted) loops.forEach((loop, key) => loop.timerCount || loops.delete(key));
}
for (const type of ["pointerdown", "pointerover", "keydown", "input", "change", "wheel"]) {
  addListener(window, type, resetInactiveLoops, { capture: true, passive: true });
}

// The last part of the probe: the one global that devkit adds to a page.

let hasDrawnFrame = false;
let isParsed = false;
let knownRoots = [document];
addListener(document, "DOMContentLoaded", () => (isParsed = true));

// Resolves in a task after the frame, when observers have run.
const waitForFrame = () =>
  new Promise((resolve) => {
    nativeRequestFrame(() => {
      hasDrawnFrame = true;
      nativeSetTimeout(resolve);
    });
    nativeSetTimeout(resolve, BUDGETS.animationFrame);
  });

// A blinking caret would make two screenshots of one page differ. An animation hides it without changing the markup.
const elementsWithHiddenCaret = new WeakSet();
function hideCaret(element = document.activeElement) {
  if (!element?.matches(":read-write") || elementsWithHiddenCaret.has(element)) return;
  elementsWithHiddenCaret.add(element);
  element.animate({ caretColor: "transparent" }, { fill: "forwards" });
}

// Returns the `ProbeSample` of `probe.py`. `remainingTime` is the time until the timeout.
function takeSample(remainingTime, stallTime) {
  extendDeadlines(stallTime);
  hideCaret();
  const { roots, ...page } = readPageState();
  knownRoots = roots;
  const activity = {
    ...readActivity(roots, remainingTime),
    isRenderBlocked: !hasDrawnFrame || !(isParsed || document.readyState === "complete"),
    metaRefresh: document.querySelector("meta[http-equiv=refresh i]")?.getAttribute("content") ?? "",
  };
  return { page, activity };
}

// Waits in the page while it has tasks, which saves a round trip and a DOM walk for each sample that would list them.
async function takeSampleWhenIdle(remainingTime, stallTime) {
  extendDeadlines(stallTime);
  const deadline = getTime() + Math.min(remainingTime, BUDGETS.inPageWait);
  do await waitForFrame();
  while (getTime() < deadline && readActivity(knownRoots, remainingTime).tasks.length);
  return takeSample(remainingTime, 0);
}

Object.defineProperty(window, Symbol.for("devkit"), { value: { takeSample, takeSampleWhenIdle, waitForFrame, getShadowRoot } });

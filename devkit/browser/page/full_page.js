// Prepares a page for a full-page capture. Returns an object that can restore what it changed.
// `target` is an element that must be entirely visible, however small the panes around it; else the root.
function createPageExpander(target) {
  const { waitForFrame } = window[Symbol.for("devkit")];
  const scroller = document.scrollingElement ?? document.documentElement;
  const getOverflow = (element) => element.scrollHeight - element.clientHeight;
  const undoStack = [];
  const scrolledOffsets = new Map();

  function* listElements(root) {
    for (const element of root.querySelectorAll("*")) {
      yield element;
      if (element.shadowRoot) yield* listElements(element.shadowRoot);
    }
  }

  function isScrollable(element) {
    if (element === scroller || element.localName === "textarea" || getOverflow(element) < 2) return false;
    return /auto|scroll/.test(getComputedStyle(element).overflowY);
  }

  // The panes that scroll in place of the page, as in an app shell. A small list inside a page is not one.
  const minPaneHeight = innerHeight * (getOverflow(scroller) > innerHeight / 4 ? 0.9 : 0.4);
  const isLarge = (element) => element.clientHeight >= minPaneHeight && element.clientWidth >= innerWidth * 0.3;
  const panes = [...listElements(document)].filter((element) => (element.contains(target) || isLarge(element)) && isScrollable(element));
  panes.reverse(); // innermost first

  function overrideStyles(element, styles) {
    const originalStyle = element.getAttribute("style");
    undoStack.push(() => {
      element.style.cssText = originalStyle ?? "";
      if (!element.getAttribute("style")) element.removeAttribute("style");
    });
    for (const [name, value] of Object.entries(styles)) element.style.setProperty(name, value, "important");
  }

  function expandPane(pane) {
    const addedHeight = getOverflow(pane);
    const ancestors = [];
    for (let box = pane; box; box = box.parentElement ?? box.getRootNode().host) ancestors.push([box, box.offsetHeight]);
    for (const [box, height] of ancestors) {
      overrideStyles(box, { height: `${height + addedHeight}px`, "max-height": "none", "box-sizing": "border-box" });
      const style = getComputedStyle(box);
      if (style.position === "fixed") overrideStyles(box, { position: "absolute" });
      if (box.offsetHeight < height + addedHeight) overrideStyles(box, { "min-height": `${height + addedHeight}px` });
    }
  }

  // The page's own observers are notified of a scroll in the same task as this one, which may run several frames later.
  async function waitForObservers() {
    const entries = [];
    const observer = new IntersectionObserver((batch) => entries.push(...batch));
    observer.observe(document.documentElement);
    for (let frames = 0; frames < 30 && !entries.length; frames++) await waitForFrame();
    observer.disconnect();
  }

  const scrollElement = (element, top) => element.scrollTo({ top, behavior: "instant" });
  const initialOffsets = [scroller, ...panes].map((element) => [element, element.scrollTop]);

  return {
    // Scrolls through what has not been in the viewport yet, up to `maxOffset`. Returns whether there was any.
    async scrollThrough(maxOffset) {
      let hasScrolled = false;
      await waitForObservers();
      for (const element of [scroller, ...panes]) {
        let top = scrolledOffsets.get(element) ?? 0;
        const end = Math.min(getOverflow(element), maxOffset);
        while (top < end) {
          top = Math.min(top + Math.max(element.clientHeight * 0.9, end / 40), end);
          scrollElement(element, top);
          await waitForFrame();
          hasScrolled = true;
        }
        if (hasScrolled) await waitForObservers();
        scrolledOffsets.set(element, top);
      }
      return hasScrolled;
    },
    measure() {
      for (const element of [scroller, ...panes]) scrollElement(element, 0);
      const overflow = getOverflow(scroller) + Math.max(0, ...panes.map(getOverflow));
      return { width: scroller.scrollWidth, height: scroller.clientHeight + overflow, overflow };
    },
    expandPanes() {
      for (const element of listElements(document)) {
        if (getComputedStyle(element).contentVisibility === "auto") overrideStyles(element, { "content-visibility": "visible" });
      }
      for (const pane of panes) if (getOverflow(pane) > 1) expandPane(pane);
    },
    restore() {
      while (undoStack.length) undoStack.pop()();
      for (const [element, top] of initialOffsets) scrollElement(element, top);
    },
  };
}

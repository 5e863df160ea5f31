// Reads the text that a frame shows, and paints parts of it out by highlight and animation, which leave the DOM as it is.
// `targets` holds [context, secret] pairs: each secret is painted where it follows its context. With null, only reads.
function redactText(targets) {
  const { CSS, CSSStyleSheet, Highlight, MutationObserver, StaticRange } = window; // a page may declare its own
  const STATE = Symbol.for("devkit.redaction");
  const INLINE = /^(a|b|i|u|s|q|em|strong|span|code|mark|small|kbd|samp|var|wbr|font|slot|tspan|abbr|bdi|cite|data|del|ins|sub|sup|time|tt)$/;
  const getShadowRoot = window[Symbol.for("devkit")]?.getShadowRoot ?? ((element) => element.shadowRoot);
  // A form's fields shadow its properties.
  const elementPrototype = document.documentElement?.constructor.prototype;
  const getFirstChild = (node) => Reflect.get(elementPrototype, "firstChild", node);

  function getFieldText(element) {
    const tag = element.localName;
    if (tag === "img") return element.naturalWidth ? "" : element.alt;
    if (tag === "select") return element.size > 1 || element.multiple ? element.textContent : element.selectedOptions[0]?.label;
    const value = element.type === "password" || element.type === "hidden" ? "" : element.value;
    // The value appears once after each possible label: the preceding text, the name and the accessible name.
    return `${value}\n${element.name}=${value}\n${element.ariaLabel ?? ""}: ${value}\n${element.placeholder}`;
  }

  function classifyTag(tag) {
    if (/^(script|style|head|noscript)$/.test(tag)) return "hidden";
    if (/^(input|textarea|select|img)$/.test(tag)) return "field";
    return INLINE.test(tag) ? "inline" : "block";
  }

  /** The frame's text. `segments` receives each text node and each field, with the index at which its text starts. */
  function collectText(segments) {
    const kindsByTag = { __proto__: null };
    const pending = /** @type {any[]} */ ([document.documentElement]); // nodes and separators
    let text = "";
    while (pending.length) {
      const node = pending.pop();
      const nodeType = node?.nodeType;
      if (typeof node === "string") text += node;
      else if (nodeType === 3) {
        segments?.push([node, text.length]);
        text += node.data;
      } else if (nodeType === 1) {
        const tag = node.localName;
        const kind = (kindsByTag[tag] ??= classifyTag(tag));
        if (kind === "hidden") continue;
        if (kind === "field") {
          segments?.push([node, text.length]);
          text += `\t${getFieldText(node) ?? ""}\t`;
          continue;
        }
        if (kind === "block") {
          text += "\t";
          pending.push("\t");
        }
        const children = tag === "slot" ? (node.assignedNodes?.() ?? []) : [];
        if (!children.length) {
          for (let child = getFirstChild(getShadowRoot(node) ?? node); child; child = child.nextSibling) children.push(child);
        }
        while (children.length) pending.push(children.pop());
      }
    }
    return text;
  }

  function findSegmentIndex(segments, offset) {
    let [low, high] = [0, segments.length - 1];
    while (low < high) {
      const middle = (low + high + 1) >> 1;
      if (segments[middle][1] <= offset) low = middle;
      else high = middle - 1;
    }
    return low;
  }

  /** A highlight does not reach into a field, a drawing or text that is filled with a gradient. */
  function findElementToBlur(node) {
    if (node.nodeType !== 3) return node;
    for (let element = node.parentElement; element; element = element.parentElement ?? element.parentNode?.host) {
      if (element.ownerSVGElement || getComputedStyle(element).backgroundClip === "text") return element;
    }
    return null;
  }

  function paintTargets(cleanups) {
    const segments = [];
    const text = collectText(segments);
    const highlight = new Highlight();
    const sheet = new CSSStyleSheet();
    sheet.replaceSync("::highlight(devkit-secret) { color: transparent; text-shadow: none; background-color: #333 }");
    CSS.highlights.set("devkit-secret", highlight);
    cleanups.push(() => CSS.highlights.delete("devkit-secret"));

    function paintNode(node, start, end) {
      const element = findElementToBlur(node);
      if (element) {
        const animation = element.animate({ filter: ["contrast(0) blur(8px)"] }, { duration: 0, fill: "forwards" });
        cleanups.push(() => animation.cancel());
      }
      if (node.nodeType !== 3) return;
      highlight.add(
        new StaticRange({
          startContainer: node,
          startOffset: Math.max(start, 0),
          endContainer: node,
          endOffset: Math.min(end, node.length),
        }),
      );
      const root = node.getRootNode();
      if (root.adoptedStyleSheets.includes(sheet)) return;
      root.adoptedStyleSheets = [...root.adoptedStyleSheets, sheet];
      cleanups.push(() => (root.adoptedStyleSheets = root.adoptedStyleSheets.filter((other) => other !== sheet)));
    }

    for (const [context, secret] of targets) {
      for (let found = text.indexOf(context + secret); found !== -1; found = text.indexOf(context + secret, found + 1)) {
        const start = found + context.length;
        const end = start + secret.length;
        for (let index = findSegmentIndex(segments, start); segments[index]?.[1] < end; index++) {
          const [node, offset] = segments[index];
          paintNode(node, start - offset, end - offset);
        }
      }
    }
  }

  if (!targets) return collectText().toWellFormed();
  window[STATE]?.();
  delete window[STATE];
  if (!targets.length) return "";
  const cleanups = [];
  const clearPaint = () => cleanups.splice(0).forEach((cleanup) => cleanup());
  // An observer runs before the next frame, so text that the page renders again is never drawn unpainted.
  const observer = new MutationObserver(() => {
    clearPaint();
    paintTargets(cleanups);
  });
  observer.observe(document, { subtree: true, childList: true, characterData: true });
  window[STATE] = () => {
    observer.disconnect();
    clearPaint();
  };
  paintTargets(cleanups);
  return "";
}

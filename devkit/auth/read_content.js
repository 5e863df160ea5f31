// Returns [view, content] for comparison with another load of the page. Markup is omitted, as it holds CSRF tokens.
(() => {
  const parts = [location.href, document.title, document.body?.innerText ?? ""];
  /** @param {Document | ShadowRoot} root */
  const collectParts = (root) => {
    for (const element of root.querySelectorAll("*")) {
      if (element.ariaLabel) parts.push(element.ariaLabel);
      if (element instanceof HTMLAnchorElement) parts.push(element.pathname);
      else if (element instanceof HTMLImageElement) parts.push(element.src);
      else if (element instanceof HTMLInputElement && element.type !== "hidden") parts.push(element.value);
      else if (element instanceof HTMLIFrameElement) parts.push(element.contentDocument?.body?.innerText ?? "");
      if (element.shadowRoot) {
        parts.push(element.shadowRoot.textContent ?? "");
        collectParts(element.shadowRoot);
      }
    }
  };
  collectParts(document);
  const resources = /** @type {PerformanceResourceTiming[]} */ (performance.getEntriesByType("resource"));
  parts.push(String(resources.some((entry) => entry.responseStatus === 401)));
  const isDark = matchMedia("(prefers-color-scheme: dark)").matches;
  return [`${innerWidth}x${innerHeight} ${isDark}`, parts.join("\n")];
})();

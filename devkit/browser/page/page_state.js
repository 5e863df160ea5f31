// What a page displays: content, a loading indicator, a framework's error screen, a sign-in form.

const APP_ROOT = "#root, #app, #__next, #__nuxt, #svelte, app-root";
const MOUNT_POINT = `html, body, ${APP_ROOT}`;
const PAGE_SCRIPT = "script:not([src*='/__dev/'])";
const SELF_RENDERING_TAGS = /^(img|video|audio|input|button|select|textarea|progress|meter|hr|embed|object)$/;
const IGNORED_TAGS = /^(head|script|style|noscript|template|nextjs-portal|astro-dev-toolbar)$/;
const SIGN_IN = /\b(sign|log)[ -]?(in|on)\b|anmelden|connexion|iniciar sesi[oó]n|entrar|ログイン|登录/i;

// [the overlay, the elements in it that hold the message, whether it is an error only if those exist]
/** @type {[string, string?, boolean?][]} */
const ERROR_OVERLAYS = [
  ["vite-error-overlay", ".message, .file, .frame, #name, #message-content"],
  ["nextjs-portal", "[data-nextjs-dialog-header], [data-nextjs-codeframe], [data-nextjs-terminal]", true],
  ["#webpack-dev-server-client-overlay, #react-refresh-overlay, #webpack-hot-middleware-clientOverlay"],
  ["parcel-error-overlay, rsbuild-error-overlay, nuxt-error-overlay, vite-plugin-checker-error-overlay, bun-hmr"],
  ["#blazor-error-ui, #livewire-error, [data-testid=stException], .dash-error-card, .sb-show-errordisplay #error-message"],
  ["#summary:has(> pre.exception_value)", "h1, .exception_value"],
  ["div.debugger:has(.traceback)", "h1, .errormsg"],
  ["table.xdebug-error.xe-uncaught-exception, table.xdebug-error.xe-fatal-error", "th"],
];
// The whole text of one element of an error screen that has no distinctive markup.
const OVERLAY_HEADING = new RegExp(
  "^(Unexpected Application Error!|Unhandled Thrown Response!|Application Error|Internal Error|Fatal error|Parse error|" +
    "Application error: a (client|server)-side exception has occurred.*)$",
);
// An app's own error message.
const ERROR_MESSAGE = new RegExp(
  "^\\W*(oops\\b|something( has)? (went|gone) wrong|(an? )?(\\w+ )?error( has)? occurred|\\w*error:|" +
    "404\\b|page not found|internal (server )?error|(failed to|unable to|could ?n.t) (load|fetch|render|display))",
  "i",
);

// The pytest fixtures inject the probe into a loaded page, where it cannot know which canvases were drawn on.
const IS_INJECTED_LATE = document.readyState !== "loading";

const getShadowRoot = (element) => element.shadowRoot ?? shadowRoots.get(element);
const getParent = (node) => node.assignedSlot ?? node.parentElement ?? node.parentNode?.host;
const normalizeText = (text) => text.replace(/\s*\n/g, "\n").trim().slice(0, 5000);

// The box of a node that a person could see by scrolling, or null.
function getVisibleBox(node) {
  let element = node.nodeType === Node.TEXT_NODE ? getParent(node) : node;
  while (element && getComputedStyle(element).display === "contents") element = getParent(element);
  if (!element?.checkVisibility({ opacityProperty: true, visibilityProperty: true })) return null;
  let box = element.getBoundingClientRect();
  if (node.nodeType === Node.TEXT_NODE) {
    // Text for screen readers. Its box grows and shrinks inside a spinner, and its layout size does not.
    if (element.offsetWidth <= 1 && element.offsetHeight <= 1 && getComputedStyle(element).overflow !== "visible") return null;
    const range = new Range();
    range.selectNodeContents(node);
    box = range.getBoundingClientRect();
  }
  return box.width > 0 && box.height > 0 && box.right + window.scrollX > 0 && box.bottom + window.scrollY > 0 ? box : null;
}

const isInViewport = (box) => !!box && box.bottom > 0 && box.top < innerHeight && box.right > 0 && box.left < innerWidth;

function hasGraphics(element) {
  if (SELF_RENDERING_TAGS.test(element.localName) || element instanceof SVGGeometryElement) return true;
  if (element.localName === "canvas" && (usedCanvases.has(element) || IS_INJECTED_LATE)) return true;
  if (element instanceof SVGImageElement || element instanceof SVGUseElement) return true;
  if (element.localName === "iframe") return false; // it has its own probe
  for (const part of ["::before", "::after"]) {
    const { content } = getComputedStyle(element, part);
    if (!/^(none|normal)$/.test(content) && (content !== '""' || !element.matches(MOUNT_POINT))) return true;
  }
  const style = getComputedStyle(element);
  const { width, height } = element.getBoundingClientRect();
  // An app that failed to render leaves its backdrop behind. With no app, the backdrop is the page.
  if (element.matches(MOUNT_POINT) || (width >= innerWidth * 0.95 && height >= innerHeight * 0.95)) {
    if (document.querySelector(APP_ROOT)) return false;
    if (document.querySelector(PAGE_SCRIPT)) return style.backgroundImage.includes("url(");
    return style.backgroundImage !== "none" || (!element.matches(MOUNT_POINT) && style.backgroundColor !== "rgba(0, 0, 0, 0)");
  }
  const hasEdge = style.borderWidth !== "0px" || style.boxShadow !== "none";
  return hasEdge || style.backgroundImage !== "none" || style.backgroundColor !== "rgba(0, 0, 0, 0)";
}

// One walk over the document and its shadow roots. Layout is queried only until each field has its value.
function walkDocument() {
  const summary = {
    roots: [document],
    hasText: false,
    hasGraphics: false,
    hasBox: false, // something is rendered, perhaps outside the viewport
    indicator: null,
    plainOverlay: null,
    errorMessage: "",
    letterCount: 0,
  };
  const elements = [];
  for (const root of summary.roots) {
    // Without a filter function, whose call for each node would cost more than the rest of the walk.
    const walker = document.createTreeWalker(root, NodeFilter.SHOW_ELEMENT | NodeFilter.SHOW_TEXT);
    for (let node; (node = walker.nextNode()); ) {
      if (node.nodeType !== Node.ELEMENT_NODE) {
        visitText(summary, node);
        continue;
      }
      if (IGNORED_TAGS.test(node.localName)) {
        while (walker.lastChild()); // skips the subtree
        continue;
      }
      if (getShadowRoot(node)) summary.roots.push(getShadowRoot(node));
      keepStrongerIndicator(summary, getElementIndicator(node), node);
      if (!summary.hasText) elements.push(node);
    }
  }
  const { indicator, letterCount } = summary;
  if (indicator?.confidenceIfSparse && letterCount < MAX_SPARSE_LETTERS) indicator.confidence = indicator.confidenceIfSparse;
  summary.hasGraphics =
    !summary.hasText &&
    elements.some((element) => {
      const box = element.matches("html, body") ? document.documentElement.getBoundingClientRect() : getVisibleBox(element);
      if (!box || !hasGraphics(element)) return false;
      summary.hasBox = true;
      return isInViewport(box) || element.matches("html, body");
    });
  return summary;
}

function visitText(summary, node) {
  const text = node.data.trim();
  if (!text) return;
  if (summary.letterCount < MAX_SPARSE_LETTERS && !node.parentElement?.closest(PAGE_CHROME)) summary.letterCount += text.length;
  if (!summary.errorMessage && ERROR_MESSAGE.test(text)) summary.errorMessage = getErrorMessage(node);
  const indicator = getTextIndicator(text, node.parentElement);
  keepStrongerIndicator(summary, indicator, node);
  if (OVERLAY_HEADING.test(text) && isOverlayHeading(node)) summary.plainOverlay ??= node.parentElement.parentElement;
  const isIndicator = indicator?.confidence === HIGH || indicator?.confidenceIfSparse;
  if (summary.hasText || isIndicator || !/[^\u200b-\u200d\u2060\ufeff]/.test(text)) return;
  const box = getVisibleBox(node);
  summary.hasText = isInViewport(box);
  summary.hasBox ||= !!box;
}

function rankIndicator(indicator) {
  return indicator ? indicator.confidence + (indicator.confidenceIfSparse || indicator.isExplicit ? 0.5 : 0) : 0;
}

function keepStrongerIndicator(summary, indicator, node) {
  if (rankIndicator(indicator) > rankIndicator(summary.indicator) && isInViewport(getVisibleBox(node))) summary.indicator = indicator;
}

// The indicator that the walk found, or a stronger one that depends on the whole page.
function selectIndicator({ roots, indicator, hasText, letterCount }, hasScript) {
  if (indicator?.confidence === HIGH) return indicator;
  const spinner = findRotatingElement(roots);
  if (spinner) return getSpinnerIndicator(spinner, hasScript && !letterCount, letterCount < MAX_SPARSE_LETTERS);
  if (indicator?.confidence === MEDIUM || !hasText) return indicator;
  if (findEmptyRoot()) return { description: "an app that has drawn nothing", confidence: MEDIUM };
  return hasEmptyBusyElement() ? { description: "aria-busy", confidence: MEDIUM } : indicator;
}

function getErrorMessage(node) {
  const element = node.parentElement;
  if (!element || element.closest("code, samp, td, li, a, [role=log]") || !isInViewport(getVisibleBox(node))) return "";
  const text = normalizeText(element.textContent).split("\n")[0];
  return text.length <= 200 ? text : "";
}

// A page may contain the same words as content, so the framework's markup around them must match too.
function isOverlayHeading({ parentElement: element, data, nextSibling }) {
  if (!element || !getVisibleBox(element)) return false;
  if (/^(Fatal|Parse)/.test(data)) return element.localName === "b" && /^:\s/.test(element.nextSibling?.data ?? "");
  if (data.startsWith("Internal")) return element.matches("h1 + p") && element.previousElementSibling.textContent === "500"; // SvelteKit
  if (/side exception/.test(data)) return element.localName === "h2" && element.hasAttribute("style");
  return /^h[12]$/.test(element.localName) && !nextSibling && !!element.nextElementSibling?.matches("h3[style], pre[style]");
}

function readErrorOverlay(plainOverlay) {
  for (const [selector, messageSelector, requiresMessage] of ERROR_OVERLAYS) {
    for (const screen of document.querySelectorAll(selector)) {
      const root = getShadowRoot(screen) ?? /** @type {HTMLIFrameElement} */ (screen).contentDocument?.body ?? screen;
      const hasVisibleText = (element) => getVisibleBox(element) && element.innerText;
      const messageElements = messageSelector ? [...root.querySelectorAll(messageSelector)].filter(hasVisibleText) : [];
      if (!messageElements.length && !requiresMessage) messageElements.push(...[screen, ...root.querySelectorAll("*")].filter(hasVisibleText).slice(0, 1));
      if (messageElements.length) return normalizeText(messageElements.map((element) => element.innerText).join("\n"));
    }
  }
  // Next.js has often sent status 200 by the time that a page calls `notFound()`.
  const nextBoundary = document.querySelector("meta[name=boundary-next-error]");
  if (nextBoundary) return `Next.js shows its ${nextBoundary.getAttribute("content")} page`;
  return plainOverlay ? normalizeText(plainOverlay.innerText) : "";
}

// Returns a value of `LoginForm` in `verdicts/page_state.py`.
function classifyLoginForm(roots) {
  const queryVisible = (selector, textPattern = /^/) =>
    roots
      .flatMap((root) => [...root.querySelectorAll(selector)])
      .filter((element) => textPattern.test(element.textContent || element.value || "") && getVisibleBox(element));
  const passwords = queryVisible("input[type=password]");
  if (passwords.length > 1 || passwords[0]?.autocomplete === "new-password") return "none";
  const hasSignInText = (selector) => queryVisible(selector, SIGN_IN).length;
  const identity = "input:is([type=email], [autocomplete~=username], [name*=user i], [name*=mail i], [name*=login i])";
  if (!passwords.length) {
    if (hasSignInText("h1") && queryVisible(identity).length) return "sign-in";
    const passkey = queryVisible("h1, h2, button", /passkey|security key|authenticator|it.s you/i);
    return passkey.length || queryVisible("input[autocomplete=one-time-code]").length ? "credential" : "none";
  }
  return hasSignInText("h1, h2, h3, legend, button, input[type=submit]") ? "sign-in" : "credential";
}

function classifyContent(summary) {
  if (summary.hasText) return "text";
  if (summary.hasGraphics) return "graphics";
  return summary.hasBox ? "offscreen" : "none";
}

// Returns the `PageState` of `verdicts/page_state.py`, and the document's and shadow `roots`.
function readPageState() {
  const summary = walkDocument();
  const { roots, hasText, letterCount, plainOverlay, errorMessage } = summary;
  const hasScript = !!document.querySelector(PAGE_SCRIPT);
  const indicator = selectIndicator(summary, hasScript);
  const isSparse = letterCount < MAX_SPARSE_LETTERS;
  const isLoading = indicator?.confidence === HIGH;
  // A Storybook story shows a loading state on purpose. So may a page that is not an app.
  const isPlaceholder = isSparse && (isLoading || indicator?.isAnimated) && !indicator.isInItem && !document.getElementById("storybook-root");
  const isAloneInApp = isLoading && hasScript && !(hasText && letterCount) && document.querySelector(`${APP_ROOT}, ${PAGE_CHROME}`);
  return {
    roots,
    domContent: classifyContent(summary),
    indicator: indicator?.description ?? "",
    confidence: indicator?.confidence ?? 0,
    isPlaceholder: !!isPlaceholder,
    isStuck: !!(isPlaceholder && (indicator.isExplicit || isAloneInApp)),
    errorMessage,
    isSparse,
    hasEmptyRoot: !!findEmptyRoot(),
    overlay: readErrorOverlay(plainOverlay),
    loginForm: classifyLoginForm(roots),
    title: normalizeText(document.title),
  };
}

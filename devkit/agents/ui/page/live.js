// Refetches the page and patches only what differs, which preserves focus and selection.

/** @type {(selector: string, root?: ParentNode) => any} */
const $ = (selector, root = document) => root.querySelector(selector);
/** @type {(selector: string, root?: ParentNode) => any[]} */
const $$ = (selector, root = document) => [...root.querySelectorAll(selector)];

const liveUpdater = {
  extraParameters: new URLSearchParams(), // added to each request by other scripts
  generation: 0,
  etag: "",
  timer: 0,

  // Stops polling and discards the response to any request in flight.
  pause() {
    clearTimeout(this.timer);
    return ++this.generation;
  },

  async refresh() {
    const generation = this.pause();
    const url = new URL(location.href);
    url.searchParams.set("after", $("#log")?.dataset.cursor ?? 0);
    for (const [name, value] of this.extraParameters) url.searchParams.set(name, value);
    let errorText = "";
    try {
      const response = await fetch(url, {
        headers: { "If-None-Match": this.etag },
        signal: AbortSignal.timeout(30000),
      });
      const text = await response.text();
      if (generation !== this.generation) return;
      if (response.ok) {
        patchPage(new DOMParser().parseFromString(text, "text/html"));
        this.etag = response.headers.get("ETag");
      } else if (response.status !== 304) errorText = formatError(JSON.parse(text).error);
    } catch {
      errorText = formatError(UNREACHABLE);
    }
    if (generation !== this.generation) return;
    setText($("#offline"), errorText);
    this.timer = setTimeout(() => this.refresh(), errorText || document.hidden ? 2000 : 400);
  },
};

const REOPEN_HINT = "run “devkit agents ui” and paste its link into this tab, which keeps what you typed";
const UNREACHABLE = { message: "this page's server does not answer", fix: REOPEN_HINT };

function formatError({ code = "", message, fix }) {
  const next = code === "bad-token" ? REOPEN_HINT : fix.replace(/`([^`]*)`/g, "“$1”");
  return `${message[0].toUpperCase()}${message.slice(1)}. Next: ${next}`;
}

// Setting unchanged text would make a screen reader repeat it.
function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

function replaceUrl(url) {
  if (url !== location.pathname + location.search) history.replaceState(null, "", url);
}

function patchPage(page) {
  document.title = page.title;
  replaceUrl(page.body.dataset.url);
  for (const region of $$("[data-live]")) patchNode(region, page.getElementById(region.id));
  const [log, newLog] = [$("#log"), $("#log", page)];
  if (log) {
    for (const entry of Array.from(newLog.children)) {
      const existing = document.getElementById(entry.id);
      if (existing) patchNode(existing, entry);
      else log.append(entry);
    }
    Object.assign(log.dataset, newLog.dataset);
  }
  document.dispatchEvent(new CustomEvent("update", { detail: page }));
}

function patchNode(current, next) {
  if (current.isEqualNode(next)) return;
  if (current.nodeType !== Node.ELEMENT_NODE) return void (current.nodeValue = next.nodeValue);
  const preservedAttributes = ["open", "checked", "aria-disabled", "aria-invalid"]; // changed by the user or by a script
  for (const name of new Set([...current.getAttributeNames(), ...next.getAttributeNames()])) {
    const value = next.getAttribute(name);
    if (preservedAttributes.includes(name) || value === current.getAttribute(name)) continue;
    if (value === null) current.removeAttribute(name);
    else current.setAttribute(name, value);
  }
  const nextIds = new Set([...next.children].map((child) => child.id));
  for (const child of Array.from(current.children)) if (child.id && !nextIds.has(child.id)) child.remove();
  const byId = new Map([...current.children].map((child) => [child.id, child]));
  let cursor = current.firstChild;
  for (const child of Array.from(next.childNodes)) {
    const match = child.id ? byId.get(child.id) : !cursor?.id && cursor?.nodeName === child.nodeName && cursor;
    if (!match) {
      current.insertBefore(child, cursor);
      continue;
    }
    // Moving an element removes its focus, so remove the nodes before it. Later iterations reinsert those that remain.
    while (cursor && cursor !== match && match.parentNode === current) cursor = removeAndAdvance(cursor);
    if (match === cursor) cursor = cursor.nextSibling;
    else current.insertBefore(match, cursor);
    patchNode(match, child);
  }
  while (cursor) cursor = removeAndAdvance(cursor);
}

function removeAndAdvance(node) {
  const next = node.nextSibling;
  node.remove();
  return next;
}

// Auto-scroll the transcript, unless the user has scrolled up.
if ($("#log")) {
  const pane = $("#log").closest(".scroll");
  let [isFollowing, lastScrollTop] = [!new URLSearchParams(location.search).has("after"), 0];
  pane.addEventListener("scroll", () => {
    isFollowing =
      pane.scrollHeight - pane.scrollTop - pane.clientHeight < 40 || (isFollowing && pane.scrollTop >= lastScrollTop);
    lastScrollTop = pane.scrollTop;
  });
  pane.addEventListener("click", (event) => event.target.closest("summary") && (isFollowing = false));
  document.addEventListener("sent", () => (isFollowing = true));
  const observer = new ResizeObserver(() => isFollowing && $(".entry") && pane.scrollTo(0, pane.scrollHeight));
  [pane, pane.firstElementChild].forEach((element) => observer.observe(element));
}

document.addEventListener("visibilitychange", () => document.hidden || liveUpdater.refresh());
liveUpdater.timer = setTimeout(() => liveUpdater.refresh(), 100);

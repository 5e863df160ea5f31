// In any other browser, reports are posted to the proxy in batches, one at a time to keep their order.

// Hydration fails unless the document is as the server sent it.
document.currentScript?.remove();

const ENDPOINT = `${location.origin}/__dev/console`;
const KEEPALIVE_BYTES = 30000; // browsers allow 64 KB in all for requests that outlive their page
const BATCH_BYTES = 500000;
// A POST costs the browser several milliseconds, so lines other than errors wait for the load event, up to this long.
const LOADING_DELAY_MS = 250;
const nativeFetch = fetch.bind(window);
const queue = [];
let isSending = false;
let scheduledDelay = Infinity;
let isPageHidden = false;

function takeBatch(limit) {
  const texts = [];
  for (let size = 0; queue.length; queue.shift()) {
    const { event, ...report } = queue[0];
    if (event?.defaultPrevented) continue;
    const text = toJson(report);
    if ((size += text.length) > limit && texts.length) break;
    texts.push(text);
  }
  return new Blob([`[${texts.join(",")}]`]);
}

function sendBatch(limit) {
  const body = takeBatch(limit);
  if (body.size <= 2) return;
  // Reporting a failed POST would loop, so it is ignored.
  const options = {
    method: "POST",
    body,
    keepalive: isPageHidden || body.size <= KEEPALIVE_BYTES,
    credentials: "omit",
  };
  return nativeFetch(ENDPOINT, options)
    .then((response) => response.arrayBuffer())
    .catch(() => {});
}

async function flushQueue() {
  scheduledDelay = Infinity;
  if (isSending) return;
  isSending = true;
  while (queue.length) await sendBatch(BATCH_BYTES);
  isSending = false;
}

function scheduleFlush(delay) {
  if (delay < scheduledDelay) nativeSetTimeout(flushQueue, (scheduledDelay = delay));
}

const report = createRateLimitedReporter((item) => {
  // A mock server's worker warns about each unhandled request, including these POSTs.
  if (/\/__dev\/console(?!\.js)/.test(item.text)) return;
  queue.push(item);
  if (isPageHidden) sendBatch(KEEPALIVE_BYTES);
  else scheduleFlush(item.level === "error" || document.readyState === "complete" ? 0 : LOADING_DELAY_MS);
});

function hookWindowAndFrames(win) {
  if (!installHooks(win, report)) return;
  hookRequests(win, report);
  // A frame that the page writes itself does not pass through the proxy, so its parent hooks it.
  new MutationObserver(() => {
    for (let index = 0; index < win.length; index++) {
      try {
        const frame = win[index].frameElement;
        if (frame.srcdoc || !frame.src || frame.src === "about:blank") hookWindowAndFrames(win[index]);
      } catch {
        // A cross-origin frame.
      }
    }
  }).observe(win.document, { childList: true, subtree: true });
}

hookWindowAndFrames(window);
addEventListener("load", () => scheduleFlush(0));
addEventListener("pageshow", () => (isPageHidden = false));
addEventListener("pagehide", () => {
  isPageHidden = true;
  // Only KEEPALIVE_BYTES can be sent now. Errors go first, and the rest are counted as dropped.
  if (toJson(queue).length > KEEPALIVE_BYTES)
    queue.sort((a, b) => Number(b.level === "error") - Number(a.level === "error"));
  sendBatch(KEEPALIVE_BYTES);
  const dropped = queue.splice(0).reduce((sum, item) => sum + (item.dropped ?? 1), 0);
  if (!dropped) return;
  queue.push({ dropped });
  sendBatch(KEEPALIVE_BYTES);
});

// ---- Work that the browser does for the page without a request.

const browserTasks = new Set();

// Returns the function that ends the task.
function startBrowserTask(description) {
  const loop = getLoop(description);
  const deadline = getLoopAge(loop) < BUDGETS.growingLoop ? getTime() + BUDGETS.browserTask : 0;
  const task = { description, createdAt: getTime(), deadline };
  browserTasks.add(task);
  return () => {
    browserTasks.delete(task);
    loop.lastActiveAt = getTime();
  };
}

function trackPromises(owner, ...names) {
  for (const name of names) {
    // The page gets the derived promise, so that a rejection that it ignores is still reported as unhandled.
    proxyMethod(owner, name, {
      apply: (native, receiver, args) => Reflect.apply(native, receiver, args).finally(startBrowserTask(`${name}()`)),
    });
  }
}
trackPromises(window.WebAssembly, "compile", "instantiate", "compileStreaming", "instantiateStreaming");
trackPromises(window.SubtleCrypto?.prototype, "deriveBits", "deriveKey", "generateKey", "decrypt", "digest");
trackPromises(window.CacheStorage?.prototype, "open", "match");
trackPromises(window.CredentialsContainer?.prototype, "create");
trackPromises(window.Scheduler?.prototype, "postTask");
trackPromises(HTMLImageElement.prototype, "decode");
trackPromises(Blob.prototype, "text", "arrayBuffer");
trackPromises(window, "createImageBitmap");

function trackIndexedDb(owner, name, endEventTypes) {
  observeCalls(owner, name, (_receiver, request) => {
    const endTask = startBrowserTask("IndexedDB");
    for (const type of endEventTypes) addListener(request, type, endTask);
  });
}
trackIndexedDb(IDBFactory.prototype, "open", ["success", "error", "blocked"]);
trackIndexedDb(IDBDatabase.prototype, "transaction", ["complete", "abort"]);

// Chromium may never report the end of a fetch whose body is unread, so the probe lists the bodies that are being read.
const urlsBeingRead = new Map();
const bodyUrls = new WeakMap();
for (const name of ["json", "text", "blob", "arrayBuffer", "bytes", "formData"]) {
  proxyMethod(Response.prototype, name, {
    apply(native, response, args) {
      urlsBeingRead.set(response, response.url);
      return Reflect.apply(native, response, args).finally(() => urlsBeingRead.delete(response));
    },
  });
}
for (const name of ["getReader", "pipeTo", "pipeThrough", "tee", "values", Symbol.asyncIterator]) {
  observeCalls(ReadableStream.prototype, name, (body) => {
    if (bodyUrls.has(body)) urlsBeingRead.set(bodyUrls.get(body), bodyUrls.get(body));
  });
}
const bodyDescriptor = Object.getOwnPropertyDescriptor(Response.prototype, "body");
observeCalls(bodyDescriptor, "get", (response, body) => body && bodyUrls.set(body, response.url));
Object.defineProperty(Response.prototype, "body", bodyDescriptor);

// React and others split a long render into slices, and schedule each through a message port.
let renderSliceDeadline = 0;
observeCalls(MessagePort.prototype, "postMessage", () => {
  const loop = getLoop("slices");
  loop.lastActiveAt = getTime();
  if (getLoopAge(loop) > BUDGETS.growingLoop) return;
  renderSliceDeadline = Infinity;
  nativeSetTimeout(() => (renderSliceDeadline = getTime() + BUDGETS.renderSliceGap));
});

// ---- Sockets, event streams and workers. Each counts as a task while a reply is expected.

const HOT_RELOAD = /^vite-|hmr|hot-?reload|live-?reload|__reload__|browser-sync|ng-cli-ws|storybook-server-channel|\/__dev\/|\/_next\//i;
const streams = new Map();
let hasHotReload = false;

function trackStream(target, description) {
  streams.set(target, { description, createdAt: getTime() });
  expectReply(target);
  addListener(target, "message", () => recordMessage(target));
}

function expectReply(target) {
  const stream = streams.get(target);
  if (!stream) return;
  const loop = getLoop(stream);
  loop.lastActiveAt = getTime();
  stream.deadline = Math.min(getTime() + BUDGETS.reply, loop.startedAt + BUDGETS.growingLoop);
}

function recordMessage(target) {
  const stream = streams.get(target);
  if (!stream) return;
  const previous = { ...counters };
  nativeSetTimeout(() => {
    if (counters.changeCount === previous.changeCount) return;
    const loop = getLoop(stream);
    // The next message may take as long as the slowest so far. A busy page gets its events in a batch, which hides the
    // gaps between them, so the first gap counts from the stream's creation and not from its `open` event.
    const gap = getTime() - (loop.roundCount ? loop.lastActiveAt : stream.createdAt);
    stream.maxGap = Math.min(Math.max(stream.maxGap ?? BUDGETS.messageGap, gap * 2), BUDGETS.timer);
    loop.lastActiveAt = getTime();
    const expectsMore = !loop.roundCount++ || counters.contentChangeCount > previous.contentChangeCount;
    stream.deadline = expectsMore ? Math.min(getTime() + stream.maxGap, loop.startedAt + BUDGETS.growingLoop) : 0;
  }, BUDGETS.messageRender);
}

for (const [name, noun] of Object.entries({ WebSocket: "the socket", EventSource: "the stream", Worker: "the worker" })) {
  proxyMethod(window, name, {
    construct(native, args, newTarget) {
      const target = Reflect.construct(native, args, newTarget);
      const url = String(args[0]).split("?")[0];
      if (name !== "Worker" && (HOT_RELOAD.test(url) || HOT_RELOAD.test(args[1] ?? ""))) {
        hasHotReload = true;
        return target;
      }
      trackStream(target, `${noun} ${url.replace(/^data:.*/s, "script")}`);
      // Chromium makes one handshake at a time, so a socket's budget for a reply starts when it is open.
      if (name === "WebSocket") streams.get(target).deadline = getTime() + BUDGETS.growingLoop;
      addListener(target, "open", () => {
        if (name === "WebSocket") getLoop(streams.get(target)).startedAt = getTime();
        expectReply(target);
      });
      for (const type of ["close", "error"]) addListener(target, type, () => streams.delete(target));
      return target;
    },
  });
}
observeCalls(WebSocket.prototype, "send", expectReply);
observeCalls(Worker.prototype, "postMessage", expectReply);
observeCalls(EventSource.prototype, "close", (target) => streams.delete(target));
observeCalls(Worker.prototype, "terminate", (target) => streams.delete(target));

// Chromium reports the start of a shared worker's request to the page, and its end to the worker.
const sharedWorkerUrls = [];
proxyMethod(window, "SharedWorker", {
  construct(native, args, newTarget) {
    const worker = Reflect.construct(native, args, newTarget);
    sharedWorkerUrls.push(new Request(args[0]).url);
    trackStream(worker.port, "a shared worker");
    return worker;
  },
});

// These can update a page at a time that the probe cannot predict.
let externalSource = "";
for (const name of ["BroadcastChannel", "RTCPeerConnection", "WebTransport"]) {
  proxyMethod(window, name, {
    construct(native, args, newTarget) {
      externalSource = `a ${name}`;
      return Reflect.construct(native, args, newTarget);
    },
  });
}

// An app that mocks its API in a service worker renders once the worker has started and replied.
proxyMethod(window.ServiceWorkerContainer?.prototype, "register", {
  apply(native, container, args) {
    externalSource = "a service worker";
    const endTask = startBrowserTask(externalSource);
    let worker;
    // An installed worker goes on to activate, unless an older one controls the page.
    function endTaskIfStarted() {
      const state = worker?.state;
      if (state === "installing" || state === "activating" || (state === "installed" && !container.controller)) return;
      endTask();
    }
    return Reflect.apply(native, container, args)
      .then((registration) => {
        worker = registration.installing;
        if (worker) addListener(worker, "statechange", endTaskIfStarted);
        return registration;
      })
      .finally(endTaskIfStarted);
  },
});
observeCalls(window.ServiceWorker?.prototype, "postMessage", () => {
  const endTask = startBrowserTask("a service worker");
  addListener(navigator.serviceWorker, "message", endTask, { once: true });
  nativeSetTimeout(endTask, BUDGETS.timer);
});

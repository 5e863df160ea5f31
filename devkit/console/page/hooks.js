// Converts a window's console calls and uncaught errors to reports (ConsoleReport in entry.py).

const HOOKED = Symbol.for("devkit.console");
// Captured before the page can replace them with fake timers or mocks.
const nativeSetTimeout = setTimeout.bind(globalThis);
const getTime = performance.now.bind(performance);
const stringify = JSON.stringify;
// Truncation can leave a lone surrogate, which the proxy's JSON decoder rejects.
const toJson = (value) =>
  stringify(value, (_, item) => (typeof item === "string" ? (item.toWellFormed?.() ?? item) : item));
const load = performance.timeOrigin;

// Passes reports to `send` through a token bucket and counts the rest. Errors have their own bucket, so a logging loop
// cannot hide one. `buildReport` runs only for a report that is sent.
function createRateLimitedReporter(send) {
  const BUCKET_CAPACITY = 1000;
  const TOKENS_PER_SECOND = 20;
  const buckets = [0, 1].map(() => ({ tokens: BUCKET_CAPACITY, refilledAt: getTime() }));
  let dropped = 0;
  let droppedReportedAt = -Infinity;
  const reportDropped = () => {
    if (dropped) send({ dropped });
    dropped = 0;
    droppedReportedAt = getTime();
  };
  addEventListener("pagehide", reportDropped);
  return (level, buildReport) => {
    const bucket = buckets[+(level === "error")];
    const time = getTime();
    bucket.tokens = Math.min(BUCKET_CAPACITY, bucket.tokens + ((time - bucket.refilledAt) * TOKENS_PER_SECOND) / 1000);
    bucket.refilledAt = time;
    if (bucket.tokens >= 1) {
      bucket.tokens--;
      send({ level, load, ...buildReport() });
    } else if (!dropped++) nativeSetTimeout(reportDropped, Math.max(0, droppedReportedAt + 1000 - time));
  };
}

function captureCallStack() {
  // Frameworks wrap the console several times, and the app's frame comes after all the wrappers.
  const limit = Error.stackTraceLimit;
  Reflect.set(Error, "stackTraceLimit", 20);
  const frames = getStackFrames(new Error());
  Reflect.set(Error, "stackTraceLimit", limit);
  return frames.join("\n");
}

// React replays a server component's logs in the browser. The server has already logged them.
/** @type {(args: any[]) => boolean} */
const isReplayedServerLog = ([first, style]) =>
  typeof first === "string" && first.startsWith("%c%s%c") && String(style).includes("background: light-dark(");

// A bundler that watches the whole checkout rebuilds on each write to the log and reports that in the console. Logging
// those messages would loop.
const REBUILD_MESSAGE =
  /^\[(?:Fast Refresh|HMR|webpack-dev-server)\] (?:rebuilding|done in|App |Checking for|Nothing )/;
/** @type {(args: any[]) => boolean} */
const isRebuildMessage = ([first]) => typeof first === "string" && REBUILD_MESSAGE.test(first);

// With `silent`, calls are not passed on to the native console.
function hookConsole(win, report, silent) {
  const counts = new Map();
  const timers = new Map();
  let depth = 0;
  let isFormatting = false;

  const parseGroup = (...args) => [() => formatArguments(args.length ? args : ["console.group"]), depth++];
  const parseElapsed = (label = "default", ...extra) =>
    timers.has(label) && [
      () => formatArguments([`${label}: ${(getTime() - timers.get(label)).toFixed(1)} ms`, ...extra]),
    ];
  const parseMessage = (...args) =>
    !isReplayedServerLog(args) && !isRebuildMessage(args) && [() => formatArguments(args)];
  const parseFirstValue = (value) => [() => formatValue(value)];
  // Each method's level, and a function from its arguments to [getText, indent], or to a falsy value for no line.
  /** @type {Record<string, [string, (...args: any[]) => any]>} */
  const methods = {
    debug: ["debug", parseMessage],
    log: ["log", parseMessage],
    info: ["info", parseMessage],
    warn: ["warn", parseMessage],
    error: ["error", parseMessage],
    dir: ["log", parseFirstValue],
    dirxml: ["log", parseMessage],
    table: ["log", parseFirstValue],
    trace: ["log", (...args) => [() => `${formatArguments(args) || "console.trace"}\n${captureCallStack()}`]],
    assert: ["error", (ok, ...args) => !ok && [() => `Assertion failed: ${formatArguments(args) || "console.assert"}`]],
    group: ["log", parseGroup],
    groupCollapsed: ["log", parseGroup],
    groupEnd: ["log", () => void (depth &&= depth - 1)],
    count: [
      "log",
      (label = "default") => {
        counts.set(label, (counts.get(label) ?? 0) + 1);
        return [() => `${label}: ${counts.get(label)}`];
      },
    ],
    countReset: ["log", (label = "default") => void counts.delete(label)],
    time: ["log", (label = "default") => void timers.set(label, getTime())],
    timeLog: ["log", parseElapsed],
    timeEnd: [
      "log",
      (label = "default") => {
        const text = timers.has(label) && parseElapsed(label)[0]();
        return timers.delete(label) && [() => text];
      },
    ],
  };

  for (const [name, [level, parseArguments]] of Object.entries(methods)) {
    const original = win.console[name];
    win.console[name] = function (...args) {
      // Formatting can run the page's code, through a proxy, and that code may log.
      if (!isFormatting) {
        isFormatting = true;
        try {
          const [getText, indent = depth] = parseArguments(...args) || [];
          if (getText)
            report(level, () => ({ text: "  ".repeat(Math.min(indent, 8)) + getText(), stack: captureCallStack() }));
        } catch {
          // Logging must never break the page.
        } finally {
          isFormatting = false;
        }
      }
      if (!silent) original.apply(win.console, args);
    };
  }
}

// A report carries its `event`, so the transport can drop it if the page calls preventDefault().
function hookErrors(win, report) {
  win.addEventListener("error", (event) => {
    if (getTypeTag(event) !== "ErrorEvent") return;
    // There is no `error` from a worker, or from a script of another origin.
    const getText = () => (event.error == null ? event.message.replace(/^Uncaught /, "") : formatValue(event.error));
    const stack = event.filename && `    at ${event.filename}:${event.lineno}:${event.colno}`;
    report("error", () => ({ kind: "exception", text: `Uncaught ${getText()}`, stack, event }));
  });
  win.addEventListener("unhandledrejection", (event) => {
    report("error", () => ({ kind: "exception", text: `Uncaught (in promise) ${formatValue(event.reason)}`, event }));
  });
}

// Vite and Next.js send the console over their hot-reload socket and print it, which would log each line twice.
function disableConsoleForwarders(win) {
  const FORWARDED = /^\{(?:"type":"custom","event":"vite:forward-console"|"event":"browser-logs","entries":)/;
  const send = win.WebSocket.prototype.send;
  win.WebSocket.prototype.send = function (data) {
    const isHotReloadSocket = this.protocol === "vite-hmr" || this.url.includes("/_next/");
    if (!(isHotReloadSocket && typeof data === "string" && FORWARDED.test(data))) send.apply(this, arguments);
  };
}

// Returns false if `win` is already hooked, by the init script or by its parent.
function installHooks(win, report, silent = false) {
  if (win[HOOKED]) return false;
  Object.defineProperty(win, HOOKED, { value: true });
  hookConsole(win, report, silent);
  hookErrors(win, report);
  disableConsoleForwarders(win);
  return true;
}

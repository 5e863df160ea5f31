// Reports failed requests in a browser whose network events devkit does not receive.

function hookRequests(win, report) {
  let isUnloading = false; // navigation aborts pending requests, which is not a failure
  win.addEventListener("pagehide", () => (isUnloading = true));
  win.addEventListener("pageshow", () => (isUnloading = false));

  function reportFailure(method, url, resource, status, error = "") {
    const sendReport = () => {
      try {
        url = new URL(url, win.document.baseURI).href;
      } catch {
        // An invalid URL is reported unchanged.
      }
      report("error", () => ({
        kind: "request",
        request: { method, url: truncate(String(url), 2000), resource, status, error },
      }));
    };
    if (status >= 400) sendReport();
    else if (error) nativeSetTimeout(() => isUnloading || sendReport(), 100);
  }

  const fetch = win.fetch;
  win.fetch = function (input, options) {
    // The page gets the derived promise, so a rejection that it ignores is still an unhandled one.
    const recordResult = (status, error) =>
      reportFailure(
        String(options?.method ?? input?.method ?? "GET").toUpperCase(),
        input?.url ?? input,
        "fetch",
        status,
        error,
      );
    return fetch.apply(this, arguments).then(
      (response) => (recordResult(response.status), response),
      (error) => {
        if (!(options?.signal ?? input?.signal)?.aborted) recordResult(0, String(error?.message));
        throw error;
      },
    );
  };

  const xhrRequests = new WeakMap();
  const open = win.XMLHttpRequest.prototype.open;
  win.XMLHttpRequest.prototype.open = function (method, url) {
    if (!xhrRequests.has(this)) {
      const recordResult = (event) =>
        reportFailure(
          ...xhrRequests.get(this),
          "xhr",
          this.status,
          event.type === "load" ? "" : `network ${event.type}`,
        );
      for (const type of ["load", "error", "timeout"]) this.addEventListener(type, recordResult);
    }
    xhrRequests.set(this, [String(method).toUpperCase(), String(url)]);
    return open.apply(this, arguments);
  };

  // Resource timing gives the status of requests that no script made. An element's error event covers the rest: no
  // response, another origin, or a browser without `responseStatus`.
  const reportedUrls = new Set();
  new win.PerformanceObserver((entries) => {
    for (const { name, initiatorType, responseStatus: status } of entries.getEntries()) {
      if (!(status >= 400) || ["fetch", "xmlhttprequest", "beacon", "iframe"].includes(initiatorType)) continue;
      if (initiatorType === "other" && name.endsWith("/favicon.ico")) continue; // requested by the browser, not the page
      reportedUrls.add(name);
      reportFailure("GET", name, initiatorType, status);
    }
  }).observe({ type: "resource" });
  const reportNoResponse = (url, resource, error) =>
    nativeSetTimeout(() => reportedUrls.has(url) || reportFailure("GET", url, resource, 0, error), 100);
  win.addEventListener(
    "error",
    ({ target }) => {
      const url = target.currentSrc || target.src || target.href;
      if (typeof url === "string") reportNoResponse(url, target.localName, "did not load");
    },
    true,
  );
  // These dispatch errors only on their own instance. A hot-reload socket retries while the app is down.
  const errorDescribers = {
    WebSocket: ({ target }, protocol) =>
      !String(protocol).startsWith("vite-") && !target.url.includes("/_next/") && "failed",
    EventSource: ({ target }) => target.readyState === target.CLOSED && "failed",
    Worker: (event) => getTypeTag(event) !== "ErrorEvent" && "did not load",
  };
  for (const [name, describeError] of Object.entries(errorDescribers)) {
    win[name] = win[name].prototype.constructor = new Proxy(win[name], {
      construct(constructor, args, subclass) {
        const instance = Reflect.construct(constructor, args, subclass);
        instance.addEventListener("error", (event) => {
          const error = describeError(event, args[1]);
          if (error)
            reportNoResponse(instance.url ?? new URL(args[0], win.document.baseURI).href, name.toLowerCase(), error);
        });
        return instance;
      },
    });
  }
  const [navigation] = win.performance.getEntriesByType("navigation");
  if (navigation) reportFailure("", navigation.name, "document", navigation.responseStatus);

  win.addEventListener("securitypolicyviolation", (event) => {
    const verb = event.disposition === "report" ? "would block" : "blocked";
    const text = `Content-Security-Policy ${verb} ${event.blockedURI || "inline"} (${event.effectiveDirective})`;
    const stack = event.sourceFile && `    at ${event.sourceFile}:${event.lineNumber}:${event.columnNumber}`;
    report(event.disposition === "report" ? "warn" : "error", () => ({ text, stack }));
  });
}

// Appended by devkit's proxy: requests under /__dev go to the network, whatever this worker does with the others.
(() => {
  if (self.InstallEvent?.prototype.addRoutes) {
    const routes = ["/__dev", "/__dev/*"].map((pathname) => ({
      condition: { urlPattern: new URLPattern({ pathname, baseURL: self.location.origin }) },
      source: "network",
    }));
    self.addEventListener("install", (event) => event.addRoutes(routes).catch(() => {}));
    return;
  }
  // With no static routing the worker's handlers run, so discard their response. A POST could be sent twice.
  const { respondWith } = self.FetchEvent.prototype;
  self.FetchEvent.prototype.respondWith = function (response) {
    const { mode, method, url } = this.request;
    const isDevPage = mode === "navigate" && method === "GET" && /^\/__dev(\/|$)/.test(new URL(url).pathname);
    if (!isDevPage) respondWith.call(this, response);
  };
})();

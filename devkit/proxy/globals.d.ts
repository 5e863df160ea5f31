// The parts of a service worker's global scope that service_worker.js uses.
interface InstallEvent extends Event {
  addRoutes(routes: object[]): Promise<void>;
}

interface FetchEvent extends Event {
  request: Request;
  respondWith(response: Response | Promise<Response>): void;
}

interface Window {
  InstallEvent?: { prototype: InstallEvent };
  FetchEvent: { prototype: FetchEvent };
}

interface WindowEventMap {
  install: InstallEvent;
}

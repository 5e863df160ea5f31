// Ends a sign-in process before it resolves or connects to a database host on another machine.
// The settings and events are those of connection_guard.py. A project's login command loads this through NODE_OPTIONS.
const dns = require("node:dns");
const fs = require("node:fs");
const net = require("node:net");
const os = require("node:os");

const DRIVER_FRAME = /node_modules[\\/](pg|postgres|mysql2?|mariadb|mongodb|ioredis|iovalkey|@redis|tedious|oracledb)[\\/]/;
const settings = JSON.parse(process.env.DEVKIT_CONNECTION_GUARD ?? "null");
const exit = /** @type {any} */ (process).reallyExit.bind(process); // skips the app's `exit` handlers
const otherSockets = [];
let blocksOtherHosts = false;
let foundDatabase = false;

function reportEvent(kind, host) {
  try {
    fs.appendFileSync(settings.report_path, JSON.stringify({ kind, host }) + "\n");
  } catch {} // the file is gone if this process has outlived the login command
}

function isPermitted(host) {
  const name = host.toLowerCase().replace(/^\[|\]$|\.$/g, "");
  const matches = (pattern) => name === pattern || (pattern.startsWith("*.") && name.endsWith(pattern.slice(1)));
  if (settings.allowed_hosts.some(matches)) return true;
  if (name.startsWith("/")) return !name.startsWith("/cloudsql/"); // the socket of a proxy to a hosted database
  if (net.isIP(name)) return /^(::ffff:)?127\.|^0\.0\.0\.0$|^[0:]+:1?$/.test(name);
  return name === "localhost" || name.endsWith(".localhost") || name === os.hostname().toLowerCase();
}

function checkDatabase(host) {
  if (isPermitted(host)) return;
  reportEvent("refused", host);
  exit(1);
}

// Accepts each signature of `socket.connect`, and the array in which `net.connect` passes its parsed arguments.
function getTarget(args) {
  const [first, second] = Array.isArray(args[0]) ? args[0] : args;
  if (typeof first === "object") return { host: String(first.path || first.host || "localhost"), port: Number(first.port), isPath: !!first.path };
  if (Number.isNaN(Number(first))) return { host: String(first), isPath: true };
  return { host: typeof second === "string" ? second : "localhost", port: Number(first) };
}

function installGuard() {
  const connect = net.Socket.prototype.connect;
  net.Socket.prototype.connect = function (...args) {
    const { host, port, isPath } = getTarget(args);
    if (isPath && !host.startsWith("/cloudsql/")) return connect.apply(this, args);
    const isDatabase = settings.database_ports.includes(port) || settings.database_hosts.includes(host.toLowerCase());
    if (isDatabase || isPath || DRIVER_FRAME.test(String(new Error().stack))) {
      checkDatabase(host);
      if (!foundDatabase && !settings.cache_ports.includes(port)) {
        foundDatabase = true;
        reportEvent("checked", "");
      }
    } else if (!isPermitted(host)) {
      if (blocksOtherHosts && !foundDatabase) {
        reportEvent("blocked", host);
        Object.assign(this, { connecting: true }); // so that writes wait, and fail with the error below
        process.nextTick(() => this.destroy(new Error(`devkit blocked a connection to ${host} during sign-in`)));
        return this;
      }
      otherSockets.push(new WeakRef(this));
    }
    return connect.apply(this, args);
  };
  for (const resolver of [dns, dns.promises]) {
    for (const method of ["resolve", "resolveSrv"]) {
      const resolve = resolver[method];
      resolver[method] = function (name, ...rest) {
        if (String(name).startsWith("_mongodb._tcp.")) checkDatabase(name.slice("_mongodb._tcp.".length));
        return resolve.call(this, name, ...rest);
      };
    }
  }
}

// Call once the app is loaded: until its database is known, any remote host may be one, reached over HTTP.
exports.blockOtherHosts = () => {
  blocksOtherHosts = true;
  for (const socket of otherSockets) socket.deref()?.destroy(); // or a pool would reuse it
};

if (settings) installGuard();

// Preloaded into every Node process of a generated step. Keeps it from databases that devkit does not manage.
// The app's Node runs this file, so it uses nothing newer than Node 16.
"use strict";

const childProcess = require("child_process");
const fs = require("fs");
const net = require("net");

const policy = JSON.parse(process.env.DEVKIT_DATABASE_GUARD || "null");
const DATABASE_URL = new RegExp(policy?.url_pattern, "gi");
const TOOL_SCRIPT = /\/(npm|npx|pnpm|pnpx|yarn|corepack|prisma)(-cli|-[\d.]+)?(\.[cm]?js)?$|\/node_modules\/@?prisma\//;
const DEFAULT_PORTS = { postgres: 5432, postgresql: 5432, mysql: 3306, mongodb: 27017, redis: 6379 };
// The second word of PostgreSQL's StartupMessage (3.0, 3.2), SSLRequest and GSSENCRequest.
const POSTGRES_HANDSHAKES = [196608, 196610, 80877103, 80877104];

function isManaged(host, port) {
  return policy.hosts.includes(host) && policy.ports.includes(Number(port));
}

function parseEndpoint(text) {
  try {
    const url = new URL(text);
    const port = url.searchParams.get("port") || url.port || DEFAULT_PORTS[url.protocol.slice(0, -1)] || 443;
    return { host: url.searchParams.get("host") || url.hostname, port: Number(port) };
  } catch {
    return { host: "", port: 0 };
  }
}

/** The names of the variables that hold a database URL for `host` and `port`. */
function findVariables(host, port) {
  return Object.keys(process.env).filter((name) =>
    (process.env[name].match(DATABASE_URL) || []).map(parseEndpoint).some((url) => url.host === host && url.port === port),
  );
}

function writeReport(refusal) {
  fs.writeFileSync(policy.report, JSON.stringify(refusal), { mode: 0o600 });
}

/** Exits instead of throwing, since the app could catch an exception. */
function refuseConnection(refusal) {
  writeReport(refusal);
  process.exit(1);
}

function checkUrls(text) {
  for (const url of String(text).match(DATABASE_URL) || []) {
    const { host, port } = parseEndpoint(url);
    if (!isManaged(host, port)) refuseConnection({ url, variables: findVariables(host, port) });
  }
}

function isInstallScript(env) {
  return /^((pre|post)?install|prepare)$/.test(env.npm_lifecycle_event) || "DEVKIT_DATABASE_GUARD_INSTALLING" in env;
}

/** Package managers, install scripts and Prisma's CLI download files, so only database traffic is refused there. */
function mayDownload() {
  return !process.env.npm_lifecycle_event || isInstallScript(process.env) || TOOL_SCRIPT.test(process.argv[1]);
}

function refusePostgresHandshake(socket, target) {
  const write = socket.write;
  socket.write = function (data, ...rest) {
    socket.write = write;
    if (Buffer.isBuffer(data) && data.length >= 8 && POSTGRES_HANDSHAKES.includes(data.readUInt32BE(4))) {
      refuseConnection({ target });
    }
    return write.call(this, data, ...rest);
  };
}

function isWebEndpoint(host, port) {
  const proxies = Object.keys(process.env).filter((name) => /^https?_proxy$/i.test(name));
  return port === 80 || port === 443 || proxies.some((name) => process.env[name].includes(`${host}:${port}`));
}

function guardSockets(downloadsAllowed) {
  const connect = net.Socket.prototype.connect;
  net.Socket.prototype.connect = function (...args) {
    // `net.connect` passes its arguments as one array.
    const [first, second] = Array.isArray(args[0]) ? args[0] : args;
    let options = first;
    if (typeof first !== "object") {
      options = Number.isNaN(Number(first)) ? { path: first } : { port: first, host: typeof second === "string" && second };
    }
    const host = options.host || "localhost";
    const port = Number(options.port);
    const target = options.path || `${host}:${port}`;
    if (options.path) {
      if (/\.s\.PGSQL\.|mysql|mongo|redis/.test(options.path.split("/").pop())) refuseConnection({ target });
    } else if (!isManaged(host, port)) {
      const variables = findVariables(host, port);
      if (variables.length || !(downloadsAllowed || isWebEndpoint(host, port))) refuseConnection({ target, variables });
      if (!downloadsAllowed) {
        // This may be a database's HTTP API, or telemetry that the command can do without.
        writeReport({ target, fatal: false });
        const message = `devkit blocked a connection to ${target}: a generated step reaches only managed databases`;
        process.nextTick(() => this.destroy(Object.assign(new Error(message), { code: "ECONNREFUSED" })));
        return Object.assign(this, { connecting: true });
      }
      refusePostgresHandshake(this, target);
    }
    return connect.apply(this, args);
  };
}

/** Prisma's schema engine and clients such as psql are native programs that get their URL as an argument. */
function guardChildProcesses() {
  function checkCommand(args, env) {
    if (policy.install_scripts_only && !isInstallScript(env)) return;
    const expand = (_, braced, fallback, bare) => env[braced || bare] || fallback || "";
    for (const argument of args) checkUrls(String(argument).replace(/\$\{(\w+)(?::?-([^}]*))?\}|\$(\w+)/g, expand));
    if (policy.sets_database_url) checkUrls(env.DATABASE_URL);
  }

  // Node's types omit this method, which every asynchronous spawn calls.
  const prototype = /** @type {childProcess.ChildProcess & {spawn: Function}} */ (childProcess.ChildProcess.prototype);
  const spawn = prototype.spawn;
  prototype.spawn = function (options) {
    checkCommand(options.args || [], Object.fromEntries((options.envPairs || []).map((pair) => pair.split(/=(.*)/s))));
    return spawn.call(this, options);
  };
  for (const name of ["spawnSync", "execSync", "execFileSync"]) {
    const run = childProcess[name];
    childProcess[name] = (...args) => {
      const words = args.flat().filter((each) => typeof each === "string");
      checkCommand(words, args.find((each) => each?.env)?.env || process.env);
      return run(...args);
    };
  }
  require("module").syncBuiltinESMExports();
}

/** Up to Prisma 6, the client connects from a native addon, which bypasses `net`. */
function guardPrismaQueryEngine() {
  const dlopen = process.dlopen;
  process.dlopen = function (/** @type {NodeJS.Module} */ addon, ...rest) {
    dlopen.call(this, addon, ...rest);
    if (typeof addon.exports?.QueryEngine !== "function") return;
    const QueryEngine = new Proxy(addon.exports.QueryEngine, {
      construct(engineClass, args) {
        const { datamodel, datasourceOverrides, env = process.env } = args[0];
        const [, variable, literal] = /^\s*url\s*=\s*(?:env\(\s*"(\w+)"|"([^"]*))/m.exec(datamodel) || [];
        checkUrls(Object.values(datasourceOverrides || {})[0] || literal || env[variable]);
        return new engineClass(...args);
      },
    });
    addon.exports = Object.create(addon.exports, { QueryEngine: { value: QueryEngine } });
  };
}

if (policy) {
  // A script that an install script runs has another lifecycle event.
  if (isInstallScript(process.env)) process.env.DEVKIT_DATABASE_GUARD_INSTALLING = "1";
  guardChildProcesses();
  if (!policy.install_scripts_only || isInstallScript(process.env)) {
    guardSockets(mayDownload());
    guardPrismaQueryEngine();
  }
}

// The login command for Next.js with Auth.js (next-auth 4 and 5), for JWT and database sessions.
import { randomUUID } from "node:crypto";
import { existsSync, readFileSync, writeSync } from "node:fs";
import module from "node:module";
import path from "node:path";
import { pathToFileURL } from "node:url";

import { LoginError, findInVariables, findUser, listUsernames } from "./authjs_users.mjs";
import { serveQueries } from "./authjs_verifier.mjs";
import guard from "./connection_guard.cjs";

const { DEVKIT_ACTION, DEVKIT_EMAIL, DEVKIT_COOKIE, DEVKIT_ORIGIN, DEVKIT_VERIFIER_FD } = process.env;
const { options, address, port, pid: serverPid } = JSON.parse(process.env.DEVKIT_LOGIN);
const require = module.createRequire(path.resolve("package.json"));
const CONFIG_FILES = ["app/api/auth/[...nextauth]/route", "pages/api/auth/[...nextauth]", "auth", "lib/auth", "server/auth"];
const ENV_FILES = [".env", ".env.local", ".env.development", ".env.development.local"];
const COOKIE_CHUNK_LENGTH = 3900; // Auth.js joins the cookies NAME.0, NAME.1 and so on

// The app's config. If it cannot be imported, the result has only `importFailure`, and Auth.js's defaults apply.
async function readConfig() {
  const stems = CONFIG_FILES.flatMap((stem) => [stem, `src/${stem}`]);
  const file = options.app ?? stems.flatMap((stem) => [".ts", ".js", ".tsx"].map((suffix) => stem + suffix)).find(existsSync);
  try {
    module.register("./authjs_hooks.mjs", import.meta.url);
    if (!file) throw new Error("found no auth.ts and no [...nextauth] route");
    await import(pathToFileURL(file).href);
    const config = devkit.configs.at(-1) ?? findInVariables((value) => value.providers && value);
    if (!config) throw new Error("it holds no Auth.js config");
    return typeof config === "function" ? await config() : config;
  } catch (error) {
    return { importFailure: `devkit could not import ${file ?? "its config"}: ${error.message}` };
  }
}

function fillPlaceholders(value, user) {
  if (value && typeof value === "object") {
    const entries = Object.entries(value).map(([key, each]) => [key, fillPlaceholders(each, user)]);
    return Array.isArray(value) ? entries.map(([, each]) => each) : Object.fromEntries(entries);
  }
  if (typeof value !== "string") return value;
  const fields = { ...user, now: Math.floor(Date.now() / 1000), now_iso: new Date().toISOString() };
  return fields[value.match(/^\{(\w+)\}$/)?.[1]] ?? value.replace(/\{(\w+)\}/g, (placeholder, name) => fields[name] ?? placeholder);
}

// The URL whose scheme Auth.js uses to name its cookies. Version 4 uses the request's only if told to trust the host.
function getBaseUrl(isVersion4) {
  const { AUTH_URL, NEXTAUTH_URL, AUTH_TRUST_HOST, VERCEL } = process.env;
  if (!isVersion4) return (AUTH_URL ?? NEXTAUTH_URL) || DEVKIT_ORIGIN;
  return NEXTAUTH_URL || ((VERCEL ?? AUTH_TRUST_HOST) ? DEVKIT_ORIGIN : "http://localhost");
}

function getCookieName(config, isVersion4) {
  const isSecure = config.useSecureCookies ?? getBaseUrl(isVersion4).startsWith("https:");
  return config.cookies?.sessionToken?.name ?? `${isSecure ? "__Secure-" : ""}${isVersion4 ? "next-auth" : "authjs"}.session-token`;
}

function getSecret(config, isVersion4) {
  const { AUTH_SECRET, NEXTAUTH_SECRET } = process.env;
  return config.secret ?? (isVersion4 ? (NEXTAUTH_SECRET ?? AUTH_SECRET) : (AUTH_SECRET ?? NEXTAUTH_SECRET));
}

const formatCookieHeader = (cookies) =>
  Object.entries(cookies)
    .flatMap(([name, cookie]) => (cookie ? `${name}=${cookie.value}` : []))
    .join("; ");

class AuthJsAdapter {
  constructor(config, library, isVersion4) {
    this.config = config;
    this.cookieName = getCookieName(config, isVersion4);
    this.maxAge = config.session?.maxAge ?? 30 * 86400;
    this.usesDatabase = (config.session?.strategy ?? (config.adapter ? "database" : "jwt")) === "database";
    const defaults = { secret: getSecret(config, isVersion4), maxAge: this.maxAge, salt: isVersion4 ? undefined : this.cookieName };
    this.jwt = { encode: library.encode, decode: library.decode, ...defaults, ...config.jwt };
  }

  // The chunks of the session cookie in the Cookie header `header`, as [name, value] in order.
  listChunks(header) {
    const pairs = header.split(/;\s*/).map((pair) => pair.split("="));
    return pairs.filter(([name]) => name.replace(/\.\d+$/, "") === this.cookieName).toSorted();
  }

  readToken(header) {
    return this.listChunks(header)
      .map(([, value]) => value)
      .join("");
  }

  decodeToken(header) {
    return this.jwt.decode({ ...this.jwt, token: this.readToken(header) }).catch(() => null);
  }

  // A response that replaces the request's session cookie with `token`, or removes it if `token` is empty.
  buildResponse(token) {
    const previousNames = this.listChunks(DEVKIT_COOKIE).map(([name]) => name);
    const cookies = Object.fromEntries([this.cookieName, ...previousNames].map((name) => [name, null]));
    const chunks = token.match(new RegExp(`.{1,${COOKIE_CHUNK_LENGTH}}`, "g")) ?? [];
    for (const [index, value] of chunks.entries()) {
      cookies[chunks.length > 1 ? `${this.cookieName}.${index}` : this.cookieName] = { value, max_age: this.maxAge, http_only: true };
    }
    return { cookies };
  }

  async runAction() {
    if (DEVKIT_ACTION === "logout") return this.signOut();
    if (DEVKIT_ACTION === "sudo") return this.elevateSession();
    const users = await listUsernames(DEVKIT_EMAIL);
    if (!DEVKIT_EMAIL) return { users };
    const user = await findUser(this.config, DEVKIT_EMAIL);
    if (this.usesDatabase) return DEVKIT_ACTION === "check" ? { users } : this.createDatabaseSession(user);
    const response = await this.createJwtSession(user);
    return DEVKIT_ACTION === "check" ? { users } : response;
  }

  async signOut() {
    const token = this.readToken(DEVKIT_COOKIE);
    if (this.usesDatabase && token) await Promise.resolve(this.config.adapter.deleteSession(token)).catch(() => {});
    return this.buildResponse("");
  }

  async elevateSession() {
    if (!options.sudo_session || this.usesDatabase) {
      const fix = this.usesDatabase
        ? 'use `login = { command = "…" }`'
        : 'in devkit.toml, under [dev.login_options], set sudo_session = { verifiedAt = "{now}" }';
      throw new LoginError("login-setup", "Auth.js has no step-up check of its own, so sudo must be told what to record", fix);
    }
    const token = await this.decodeToken(DEVKIT_COOKIE);
    if (!token) throw new LoginError("not-signed-in", "nobody is signed in, so there is no session to elevate");
    return this.buildResponse(await this.jwt.encode({ ...this.jwt, token: { ...token, ...fillPlaceholders(options.sudo_session, token) } }));
  }

  async createDatabaseSession(user) {
    const sessionToken = this.config.session?.generateSessionToken?.() ?? randomUUID();
    await this.config.adapter.createSession({ sessionToken, userId: user.id, expires: new Date(Date.now() + this.maxAge * 1000) });
    return this.buildResponse(sessionToken);
  }

  async createJwtSession(user) {
    const defaultToken = { name: user.name, email: user.email, picture: user.image, sub: String(user.id) };
    const account = { providerAccountId: defaultToken.sub, type: "credentials", provider: "credentials" };
    const token = (await this.config.callbacks?.jwt?.({ token: defaultToken, user, account, trigger: "signIn", isNewUser: false })) ?? defaultToken;
    const claims = { ...token, ...fillPlaceholders(options.session ?? {}, user) };
    const response = this.buildResponse(await this.jwt.encode({ ...this.jwt, token: claims }));
    if (this.config.importFailure) await requireAcceptedByApp(response.cookies, this.config.importFailure);
    return response;
  }

  // A value that is the same while the Cookie header `header` signs in the same user, or null if it signs in nobody.
  async identifySession(email, header) {
    if (this.usesDatabase) {
      const stored = await this.config.adapter.getSessionAndUser(this.readToken(header));
      return stored && new Date(stored.session.expires) > new Date() ? JSON.stringify([stored.user.id, stored.user.email]) : null;
    }
    const token = await this.decodeToken(header);
    if (!token) return null;
    // A token outlives its user, so the user is looked up as well.
    const user = await findUser(this.config, email);
    const claimValues = Object.values(token).map(String);
    const copiedFields = Object.entries(user).filter(([, value]) => claimValues.includes(String(value)));
    return JSON.stringify([token.sub, String(user.id), copiedFields.map(String)]);
  }
}

async function requireAcceptedByApp(cookies, importFailure) {
  const url = `http://${address.includes(":") ? `[${address}]` : address}:${port}/api/auth/session`;
  const headers = { cookie: formatCookieHeader(cookies), "x-forwarded-proto": new URL(DEVKIT_ORIGIN).protocol.slice(0, -1) };
  const response = await fetch(url, { headers }).catch(() => null);
  /** @type {any} */
  const session = await response?.json().catch(() => ({ user: true }));
  if (response?.ok && !session?.user) {
    const fix = 'under [dev.login_options], set app = "path/to/auth.ts", or use `login = { command = "…" }`';
    throw new LoginError("login-setup", `the app does not accept a default Auth.js session, and ${importFailure}`, fix);
  }
}

async function loadAdapter() {
  try {
    module.createRequire(require.resolve("next/package.json"))("@next/env").loadEnvConfig(process.cwd(), true);
  } catch {}
  const directory = require.resolve.paths("next-auth").map((base) => path.join(base, "next-auth")).find(existsSync);
  if (!directory) throw new LoginError("login-setup", "next-auth is not installed", "install it, or set another `login`");
  const isVersion4 = JSON.parse(readFileSync(path.join(directory, "package.json"), "utf8")).version.startsWith("4.");
  const library = await import(pathToFileURL(path.join(directory, isVersion4 ? "jwt/index.js" : "jwt.js")).href);
  const adapter = new AuthJsAdapter(await readConfig(), library, isVersion4);
  guard.blockOtherHosts();
  if (!adapter.jwt.secret && !adapter.usesDatabase) {
    const key = isVersion4 ? "NEXTAUTH_SECRET" : "AUTH_SECRET";
    throw new LoginError("login-setup", `${key} is not set`, `put secrets = ["${key}"] in devkit.toml, then run \`devkit ensure\``);
  }
  return adapter;
}

// Returns at once if `adapter` does not recognise the session in `cookies`, which it has just created.
async function serveVerifier(adapter, cookies) {
  const identifySession = (email, header) => adapter.identifySession(email, header).catch(() => null);
  const identity = await identifySession(DEVKIT_EMAIL, formatCookieHeader(cookies));
  if (!identity) return;
  process.stdout.write = process.stderr.write = () => true;
  const greeting = { identity, loaded_files: [...devkit.files, ...ENV_FILES.map((name) => path.resolve(name))] };
  await serveQueries(Number(DEVKIT_VERIFIER_FD), serverPid, greeting, identifySession).catch(() => {});
}

globalThis.devkit = { configs: [], variables: [], files: [] };
process.stdout.write = process.stderr.write.bind(process.stderr); // whatever the app prints as it loads
try {
  const adapter = await loadAdapter();
  /** @type {any} */
  const response = await adapter.runAction();
  writeSync(1, JSON.stringify(response));
  if (DEVKIT_VERIFIER_FD && !adapter.config.importFailure) await serveVerifier(adapter, response.cookies);
} catch (error) {
  if (!(error instanceof LoginError)) throw error;
  writeSync(1, JSON.stringify({ error }));
}
process.exit(0); // a database client would keep this process alive

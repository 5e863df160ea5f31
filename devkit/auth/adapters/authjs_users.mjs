// Finds the users of a Next.js app: through its Auth.js adapter, its functions, its variables or its Prisma client.
import { pathToFileURL } from "node:url";

const MAX_USERS = 20;
const { options, users: configuredUsers } = JSON.parse(process.env.DEVKIT_LOGIN);

export class LoginError extends Error {
  constructor(code, message, fix = "", users = []) {
    super();
    Object.assign(this, { code, message, fix, users: users.slice(0, MAX_USERS) });
  }
}

const getUsername = (user) => user.email ?? user.username;
const hasUsername = (user, email) => [user.email, user.username].some((name) => name?.toLowerCase?.() === email.toLowerCase());
const omitCredentials = (user) => Object.fromEntries(Object.entries(user).filter(([key]) => !/pass|hash|secret/i.test(key)));

// The first truthy result of `select` over the app's variables. A proxy, such as a Prisma enum, may throw on access.
export function findInVariables(select) {
  for (const [name, value] of devkit.variables) {
    try {
      const result = select(value, name);
      if (result) return result;
    } catch {}
  }
  return null;
}

function toUserList(value, name) {
  if (!/user|account|member|people|data/i.test(name) || typeof value !== "object") return null;
  const rows = (value instanceof Map ? [...value] : Object.entries(value.users ?? value)).map(([key, row]) =>
    String(key).includes("@") ? { email: key, ...(typeof row === "object" && row) } : row,
  );
  return rows.length && rows.every((row) => typeof (row?.email ?? row?.username) === "string") && rows;
}

// The user `email` and a few others. Null for an app that has no users of its own, as behind single sign-on.
async function searchUsers(email) {
  if (options.accounts) return Object.entries(options.accounts).map(([address, fields]) => ({ email: address, ...fields }));
  if (options.find_user) return null;
  const table = findInVariables((client) => [client.user, client.users].find((each) => each?.findMany && each.fields));
  const columns = ["email", "username"].filter((column) => table?.fields[column]);
  if (!columns.length) return findInVariables(toUserList);
  const matches = email ? await table.findMany({ where: { OR: columns.map((column) => ({ [column]: email })) }, take: 1 }) : [];
  return [...matches, ...(await table.findMany({ take: MAX_USERS }))];
}

export async function listUsernames(email) {
  return ((await searchUsers(email)) ?? []).slice(0, MAX_USERS).map(getUsername);
}

// The app's function that returns the user for an email, if it has one.
async function findLookupFunction(config) {
  if (options.find_user) {
    const [file, name = "default"] = options.find_user.split(":");
    const fix = 'under [dev.login_options], set find_user = "lib/users.ts:getUser"';
    const exported = await import(pathToFileURL(file).href).catch((error) => {
      throw new LoginError("login-setup", `cannot load \`find_user\`: ${error.message}`, fix);
    });
    if (typeof exported[name] === "function") return exported[name];
    throw new LoginError("login-setup", `${file} exports no function ${name}`, fix);
  }
  const takesEmail = ([name, value]) =>
    typeof value === "function" && /^(get|find|fetch|load)User/.test(name) && /^[^)=,{]*\bemail\s*(\)|=>)/.test(String(value));
  return config.adapter?.getUserByEmail?.bind(config.adapter) ?? devkit.variables.find(takesEmail)?.[1];
}

function createUnknownUserError(email, candidates, hasUserStore) {
  const names = candidates.length ? candidates.map(getUsername) : configuredUsers.filter((name) => name !== email);
  const fix = hasUserStore ? "" : `add ${email} to \`users\` under [dev] in devkit.toml`;
  return new LoginError("unknown-user", `the app has no user ${email}`, fix, names);
}

export async function findUser(config, email) {
  const knownUsers = await searchUsers(email);
  const lookUpUser = options.accounts ? null : await findLookupFunction(config);
  const stored = await lookUpUser?.(email);
  const fallbackEmails = configuredUsers.length ? configuredUsers : [email];
  const candidates = knownUsers ?? (lookUpUser ? [] : fallbackEmails.map((address) => ({ email: address })));
  const user = (Array.isArray(stored) ? stored[0] : stored) ?? candidates.find((each) => hasUsername(each, email));
  if (!user) throw createUnknownUserError(email, candidates, Boolean(knownUsers || lookUpUser));
  return { id: user.email ?? email, name: email.split("@")[0], ...omitCredentials(user) };
}

// Stands for your app's own users and sessions. Here a session is a file.
import { createHash, randomUUID } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";

const USERS = [{ email: "admin@example.test" }, { email: "member@example.test" }];
const fileOf = (id) => `.sessions/${createHash("sha256").update(String(id)).digest("hex")}`;

export const listUsers = () => USERS;
export const findUser = (email) => USERS.find((user) => user.email === email.toLowerCase());
export const endSession = (id) => rmSync(fileOf(id), { force: true });

export function createSession(user, seconds) {
  const id = randomUUID();
  mkdirSync(".sessions", { recursive: true });
  writeFileSync(fileOf(id), JSON.stringify({ email: user.email, ends: Date.now() + seconds * 1000 }));
  return id;
}

export function readSession(id) {
  const session = existsSync(fileOf(id)) && JSON.parse(readFileSync(fileOf(id)));
  return session && session.ends > Date.now() ? session : null;
}

export function elevateSession(id) {
  const session = readSession(id);
  if (session) writeFileSync(fileOf(id), JSON.stringify({ ...session, elevated: true }));
  return Boolean(session);
}

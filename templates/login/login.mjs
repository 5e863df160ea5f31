// A login command for a Node app that keeps its sessions on the server. In devkit.toml:
//
//   [dev]
//   login = { command = "node scripts/login.mjs" }
//   users = ["admin@example.test"]
//
// Copy it into your project and point the import at your own code. The app never imports this file, so it cannot
// reach production as a route. What it writes to stderr when it fails is the message that people see.
import { createSession, elevateSession, endSession, findUser, listUsers } from "./store.mjs";

const COOKIE = "sid";
const LIFE = 8 * 60 * 60;
const { DEVKIT_ACTION: action, DEVKIT_EMAIL: email, DEVKIT_COOKIE: header = "" } = process.env;
const session = Object.fromEntries(header.split(/;\s*/).map((pair) => pair.split("=")))[COOKIE];

function fail(message) {
  console.error(message);
  process.exit(1);
}

const actions = {
  async login() {
    const user = await findUser(email);
    if (!user) fail(`no user ${email}; the app has ${(await listUsers()).map((each) => each.email).join(", ")}`);
    // An app that keeps a token in the browser prints { local_storage: { token } } instead, or as well.
    return { cookies: { [COOKIE]: { value: await createSession(user, LIFE), max_age: LIFE, http_only: true } } };
  },
  async logout() {
    await endSession(session);
    return { cookies: { [COOKIE]: null } };
  },
  async sudo() {
    if (!(await elevateSession(session))) fail("nobody is signed in");
    return {};
  },
};

console.log(JSON.stringify(await actions[action]()));

// Keeps the Auth.js adapter running after a sign-in. The messages are those of verifier.py.
import net from "node:net";
import readline from "node:readline";

const IDLE_TIMEOUT_MS = 600_000;
const SERVER_POLL_MS = 1000;

// Answers queries on the socket `descriptor` until it closes or the process `serverPid` exits.
export async function serveQueries(descriptor, serverPid, greeting, identifySession) {
  const socket = new net.Socket({ fd: descriptor });
  const sendMessage = (message) => socket.write(JSON.stringify(message) + "\n");
  socket.setTimeout(IDLE_TIMEOUT_MS, () => process.exit(0));
  // The app's database client stays connected, which must not block DROP DATABASE once the server has stopped.
  setInterval(() => {
    try {
      process.kill(serverPid, 0);
    } catch {
      process.exit(0);
    }
  }, SERVER_POLL_MS);
  sendMessage(greeting);
  for await (const line of readline.createInterface({ input: socket })) {
    const { email, cookie } = JSON.parse(line);
    sendMessage({ identity: await identifySession(email, cookie) });
  }
}

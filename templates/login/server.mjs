// The smallest app that login.mjs signs in to. It has no route for devkit.
import { createServer } from "node:http";
import { readSession } from "./store.mjs";

createServer((request, response) => {
  const session = readSession(request.headers.cookie?.match(/(?:^|; )sid=([^;]*)/)?.[1]);
  const send = (status, text) => response.writeHead(status, { "content-type": "text/plain" }).end(text);
  if (!session) return send(401, "Not signed in");
  if (request.url === "/billing" && !session.elevated) return send(403, "Confirm with your passkey");
  send(200, `Signed in as ${session.email}`);
}).listen(process.env.PORT, "127.0.0.1");

// Imported by the app in place of `next-auth` and its providers, to capture the config that it passes.
const returnNull = () => null;

export default function captureConfig(...args) {
  const config = args.at(-1);
  if (config?.providers || typeof config === "function") globalThis.devkit.configs.push(config);
  const handlers = { GET: returnNull, POST: returnNull };
  return Object.assign(() => null, { handlers, auth: returnNull, signIn: returnNull, signOut: returnNull });
}

export const getServerSession = returnNull;
export class AuthError extends Error {}
export class CredentialsSignin extends AuthError {}

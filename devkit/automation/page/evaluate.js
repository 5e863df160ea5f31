// Runs `code` as Playwright's evaluate does, and returns its value in an array: a handle to a bare BigInt loses it.
async function evaluateCode(code) {
  const source = /^\s*(async\s+)?function[\s(]/.test(code) ? `(${code}\n)` : code;
  // oxlint-disable-next-line no-eval -- running the caller's code is the purpose of the `eval` command
  const result = globalThis.eval(source);
  return [await (typeof result === "function" ? result() : result)];
}

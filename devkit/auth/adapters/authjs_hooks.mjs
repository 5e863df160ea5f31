// Module hooks that let plain Node import a Next.js app's Auth.js config: TypeScript, path aliases and all.
import { readFileSync, statSync } from "node:fs";
import { createRequire } from "node:module";
import path from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";

const require = createRequire(path.resolve("package.json"));
const SUFFIXES = ["", ".ts", ".tsx", ".js", ".jsx", ".mjs", ".mts", "/index.ts", "/index.tsx", "/index.js"];
const STUB_URL = new URL("authjs_stub.mjs", import.meta.url).href;

function readPathAliases() {
  for (const name of ["tsconfig.json", "jsconfig.json"]) {
    try {
      const options = require("next/dist/compiled/json5").parse(readFileSync(name, "utf8")).compilerOptions;
      const base = options.baseUrl ?? ".";
      /** @type {[string, string[]][]} */
      const entries = Object.entries(options.paths ?? {});
      if (options.baseUrl) entries.push(["*", ["*"]]);
      return entries.flatMap(
        ([from, targets]) => targets.map((to) => [from.replace("*", ""), path.resolve(base, to)]),
      );
    } catch {}
  }
  return [];
}
const ALIASES = readPathAliases();

const isFile = (file) => statSync(file, { throwIfNoEntry: false })?.isFile();
const isAppModule = (url) => url?.startsWith("file:") && !url.includes("/node_modules/") && url !== STUB_URL;

export async function resolve(specifier, context, next) {
  if (!isAppModule(context.parentURL) || /^(node|file|data):/.test(specifier)) return next(specifier, context);
  if (/^(next-auth(\/next|\/providers\/.*)?|server-only)$/.test(specifier)) return { url: STUB_URL, shortCircuit: true };
  const candidates = specifier.startsWith(".")
    ? [fileURLToPath(new URL(specifier, context.parentURL))]
    : ALIASES.filter(([from]) => specifier.startsWith(from)).map(([from, to]) => to.replace("*", specifier.slice(from.length)));
  const file = candidates.flatMap((candidate) => SUFFIXES.map((suffix) => candidate.replace(/\.js$/, "") + suffix)).find(isFile);
  if (file) return { url: pathToFileURL(file).href, shortCircuit: true };
  return next(/^next\/[\w/]+$/.test(specifier) ? `${specifier}.js` : specifier, context);
}

export async function load(url, context, next) {
  if (!isAppModule(url) || !/\.(m?[jt]sx?|json)$/.test(url)) return next(url, context);
  const filename = fileURLToPath(url);
  let text = readFileSync(filename, "utf8");
  if (url.endsWith(".json")) text = `const data = ${text}; export default data;`;
  if (!/^\s*(import|export)\b|; export default/m.test(text)) return next(url, context);
  const requireBabel = (name) => require(`next/dist/compiled/babel/${name}`);
  let names = [];
  const createVariablePlugin = () => ({ visitor: { Program: { exit: ({ scope }) => void (names = listTopLevelVariables(scope)) } } });
  const { code } = requireBabel("core").transformSync(text, {
    filename,
    babelrc: false,
    configFile: false,
    plugins: [createVariablePlugin],
    presets: [requireBabel("preset-typescript"), [requireBabel("preset-react"), { runtime: "automatic" }]],
  });
  // An app's users, or its database client, may be in a variable that no module exports.
  const exposeStatements = names.map((name) => `try { devkit.variables.push([${JSON.stringify(name)}, ${name}]) } catch {}`);
  return { format: "module", source: [code, `devkit.files.push(${JSON.stringify(filename)});`, ...exposeStatements].join("\n"), shortCircuit: true };
}

function listTopLevelVariables(scope) {
  return Object.keys(scope.bindings).filter((name) => scope.bindings[name].kind !== "unknown");
}

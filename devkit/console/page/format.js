// Formats values like a console, bounded in depth, item count and length. Never calls an own property's getter.

const MAX_DEPTH = 5;
const MAX_ITEMS = 50;
const MAX_STRING_LENGTH = 4000;
const MAX_TEXT_LENGTH = 16000;

const getTypeTag = (value) => Object.prototype.toString.call(value).slice(8, -1);
// console_logger.py finds this marker to remove the start of a truncated secret.
const truncate = (text, limit) =>
  text.length > limit ? `${text.slice(0, limit)}…[${text.length - limit} more]` : text;
const isError = (value) => value instanceof Error || ["Error", "DOMException"].includes(getTypeTag(value));

// Returns the frames of `error.stack` in Chromium's format, whatever the browser.
function getStackFrames(error) {
  const stack = typeof error.stack === "string" ? error.stack : "";
  const message = String(error.message ?? "");
  const messageIndex = message ? stack.indexOf(`: ${message}`) : -1;
  return stack
    .slice(messageIndex < 0 ? 0 : messageIndex + message.length + 2)
    .split("\n", 60)
    .map((line) => line.replace(/^([^@\s]*|global code|module code)@(\S+:\d+:\d+)$/, "    at $1 ($2)"))
    .filter((line) => /^\s+at /.test(line))
    .map((line) => line.replace(/^\s+at  \((.*)\)$/, "    at $1"));
}

function formatValue(root) {
  const parents = [];
  let remainingLength = MAX_TEXT_LENGTH;

  function formatNested(value) {
    let text;
    try {
      if (Object(value) !== value) text = formatPrimitive(value);
      else if (parents.includes(value)) text = "[Circular]";
      else {
        parents.push(value);
        try {
          return formatObject(value);
        } finally {
          parents.pop();
          remainingLength -= 8;
        }
      }
    } catch {
      text = "[unreadable]"; // a revoked proxy, or a window of another origin
    }
    remainingLength -= text.length + 2;
    return text;
  }

  function formatPrimitive(value) {
    if (typeof value === "string") {
      return parents.length ? `'${truncate(value, 500).replaceAll("\n", "\\n")}'` : truncate(value, MAX_STRING_LENGTH);
    }
    if (typeof value === "bigint") return `${value}n`;
    return Object.is(value, -0) ? "-0" : String(value);
  }

  function formatItems(items, count, formatItem) {
    if (parents.length > MAX_DEPTH) return count ? "…" : "";
    const parts = [];
    for (const item of items) {
      if (parts.length >= MAX_ITEMS || remainingLength < 0) break;
      parts.push(formatItem(item));
    }
    if (count > parts.length) parts.push(`… ${count - parts.length} more`);
    return parts.join(", ");
  }

  function formatProperties(value, keys) {
    return formatItems(keys, keys.length, (key) => {
      const descriptor = Object.getOwnPropertyDescriptor(value, key);
      const name = /^[\w$]+$/.test(key) ? truncate(key, 500) : formatPrimitive(key);
      remainingLength -= name.length;
      return `${name}: ${descriptor?.get ? "(...)" : formatNested(value[key])}`;
    });
  }

  function formatError(value) {
    const keys = Object.keys(value).filter((key) => !["name", "message", "stack", "cause"].includes(key));
    let text = [value.name, truncate(String(value.message ?? ""), MAX_STRING_LENGTH)].filter(Boolean).join(": ");
    remainingLength -= text.length;
    if (keys.length) text += ` {${formatProperties(value, keys)}}`;
    if (!parents.every(isError)) return text; // nested in other data, a stack would hide the rest
    const lines = [text, ...getStackFrames(value)];
    if (parents.length <= MAX_DEPTH * 2 && remainingLength > 0) {
      if (value.cause !== undefined) lines.push(`Caused by: ${formatNested(value.cause)}`);
      if (getTypeTag(value) === "Error" && Array.isArray(value.errors) && !keys.includes("errors")) {
        lines.push(...value.errors.slice(0, 5).map((inner) => `Caused by: ${formatNested(inner)}`));
      }
    }
    return lines.join("\n");
  }

  function formatObject(value) {
    if (typeof value === "function") return `ƒ ${value.name || "anonymous"}()`;
    if (isError(value)) return formatError(value);
    const typeTag = getTypeTag(value);
    const name = Object.getPrototypeOf(value)?.constructor?.name || "Object";
    if (Array.isArray(value)) return `[${formatItems(value, value.length, formatNested)}]`;
    if (typeTag === "Date") return Number.isNaN(+value) ? "Invalid Date" : value.toISOString();
    if (["RegExp", "URL", "URLSearchParams"].includes(typeTag)) return truncate(String(value), 500);
    if (["String", "Number", "Boolean"].includes(typeTag)) return `${typeTag} {${formatNested(value.valueOf())}}`;
    if (typeTag === "Set") return `${name}(${value.size}) {${formatItems(value, value.size, formatNested)}}`;
    if (["Map", "Headers", "FormData"].includes(typeTag)) {
      const size = value.size ?? [...value].length;
      return `${name}(${size}) {${formatItems(value, size, ([key, item]) => `${formatNested(key)} => ${formatNested(item)}`)}}`;
    }
    if (/(?:Array|List|Collection|^Arguments)$/.test(typeTag) && value[Symbol.iterator]) {
      return `${name}(${value.length}) [${formatItems(value, value.length, formatNested)}]`;
    }
    if (typeTag === "ArrayBuffer") return `ArrayBuffer(${value.byteLength})`;
    return formatDomNode(value, typeTag) ?? formatInstance(value, typeTag, name);
  }

  function formatDomNode(value, typeTag) {
    if (typeTag.endsWith("Element") && value.attributes) {
      const attributes = [...value.attributes]
        .slice(0, 8)
        .map((attribute) => ` ${attribute.name}="${truncate(attribute.value, 100)}"`);
      return `<${value.localName}${attributes.join("")}>`;
    }
    if (typeTag === "Text") return `#text ${formatNested(value.data)}`;
    return typeTag === "Window" || typeTag.endsWith("Document") ? typeTag : null;
  }

  function formatInstance(value, typeTag, name) {
    // A platform object exposes its state through prototype getters, which have no side effects.
    const keys = Object.keys(value);
    if (typeTag !== "Object") {
      const summaryKeys = [
        "type",
        "name",
        "method",
        "url",
        "status",
        "size",
        "message",
        "code",
        "reason",
        "key",
        "target",
      ];
      if (typeTag.startsWith("DOMRect")) summaryKeys.push("x", "y", "width", "height");
      keys.push(...summaryKeys.filter((key) => key in value && !keys.includes(key)));
    }
    return `${name === "Object" ? "" : `${name} `}{${formatProperties(value, keys)}}`;
  }

  return formatNested(root);
}

function formatArguments(args) {
  const rest = [...args];
  const parts = [];
  if (typeof rest[0] === "string" && rest.length > 1) {
    const substituteDirective = (directive) => {
      if (directive === "%%") return "%";
      if (!rest.length) return directive;
      const value = rest.shift();
      if (directive === "%c") return "";
      if (!"dif".includes(directive[1])) return formatValue(value);
      if (typeof value === "bigint") return formatValue(value);
      if (!["string", "number"].includes(typeof value)) return "NaN";
      return formatValue(
        directive === "%f" ? parseFloat(value) : typeof value === "number" ? Math.trunc(value) : parseInt(value, 10),
      );
    };
    parts.push(truncate(rest.shift(), MAX_STRING_LENGTH).replace(/%[sdifoOc%]/g, substituteDirective));
  }
  parts.push(...rest.slice(0, MAX_ITEMS).map(formatValue));
  if (rest.length > MAX_ITEMS) parts.push(`… ${rest.length - MAX_ITEMS} more`);
  return truncate(parts.join(" "), MAX_TEXT_LENGTH);
}

// The value in `[value]` as JSON. What JSON cannot express becomes a string, so null always means null.
// A top-level undefined gives an empty string, which is not JSON.
function serializeValue([value]) {
  let remainingNodes = 200_000;
  const toJsonValue = (node, ancestors) => {
    if (remainingNodes-- < 0) return "…";
    if (typeof node === "string") return node.toWellFormed();
    if (typeof node === "bigint") return `${node}n`;
    if (Object.is(node, -0)) return "-0";
    if (typeof node === "boolean" || Number.isFinite(node) || node === null) return node;
    if (typeof node !== "object" || node instanceof Error || node instanceof RegExp) return String(node);
    return convertObject(node, ancestors);
  };
  const convertObject = (node, ancestors) => {
    if (node === window) return "[window]";
    if (node.nodeType > 0 && node.nodeName) return toJsonValue(node.outerHTML ?? node.textContent ?? node.nodeName);
    if (ancestors.includes(node)) return "[circular]";
    if (ancestors.length > 20) return "…";
    const tag = Object.prototype.toString.call(node);
    if (tag === "[object Error]" || (tag === "[object Date]" && Number.isNaN(+node))) return String(node);
    if (/^\[object (Number|String|Boolean|BigInt)]$/.test(tag))
      return toJsonValue(node.valueOf(), [...ancestors, node]);
    if (typeof node.toJSON === "function" && !Array.isArray(node))
      return toJsonValue(node.toJSON(), [...ancestors, node]);
    const convertChild = (child) => toJsonValue(child, [...ancestors, node]);
    if (Symbol.iterator in node) return Array.from(node, convertChild);
    const entries = Object.entries(node);
    if (!entries.length && tag !== "[object Object]") return tag; // a Promise, WeakMap or Blob is not an empty object
    return Object.fromEntries(entries.map(([key, child]) => [key, convertChild(child)]));
  };
  if (value === undefined) return "";
  return JSON.stringify(toJsonValue(value, []), function (key) {
    return this[key];
  });
}

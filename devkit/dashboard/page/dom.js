/** @type {(id: string) => any} */
export const getElement = (id) => document.getElementById(id);

// String `children` become text nodes and are never parsed as markup. Falsy ones are skipped.
export function createElement(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.filter(Boolean));
  return element;
}

export async function fetchJson(endpoint) {
  const response = await fetch(`/__dev/${endpoint}`, { signal: AbortSignal.timeout(120_000) });
  return response.json();
}

// Awaits `refresh` repeatedly while the page is visible, with `intervalMs` between calls.
export async function pollWhileVisible(refresh, intervalMs) {
  for (;;) {
    if (document.hidden) {
      await new Promise((resolve) => document.addEventListener("visibilitychange", resolve, { once: true }));
    }
    await refresh().catch(() => {}); // the summary reports a stopped daemon
    await new Promise((resolve) => setTimeout(resolve, intervalMs));
  }
}

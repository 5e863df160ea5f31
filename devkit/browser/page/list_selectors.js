// Simple selectors that match a visible element, from which the closest to a mistyped one is suggested.
function listSelectors() {
  const selectors = [...document.querySelectorAll("body, body *")]
    .slice(0, 5000)
    .filter((element) => element.checkVisibility())
    .flatMap((element) => [
      element.localName,
      ...(element.id ? [`#${CSS.escape(element.id)}`] : []),
      ...[...element.classList].map((name) => `.${CSS.escape(name)}`),
    ]);
  return [...new Set(selectors)].slice(0, 2000);
}

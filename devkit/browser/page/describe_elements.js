// Describes the first few matches of a selector.
function describeElements(elements) {
  return elements.slice(0, 5).map((element) => {
    const name = element.id ? `#${element.id}` : [...element.classList].slice(0, 3).map((className) => `.${className}`).join("");
    const text = element.textContent.replace(/\s+/g, " ").trim().match(/^.{0,40}(?= |$)/)?.[0] ?? "";
    return `${element.localName}${name} ${JSON.stringify(text)}`;
  });
}

// Scrolls an element into view. Resolves to whether all of it is then in the viewport.
function revealElement(element) {
  element.scrollIntoView({ block: "nearest", inline: "nearest", behavior: "instant" });
  // Centred, it is clear of sticky headers and footers.
  if (element.getBoundingClientRect().bottom > innerHeight - 2) element.scrollIntoView({ block: "center", behavior: "instant" });
  return new Promise((resolve) => {
    const observer = new IntersectionObserver(([{ intersectionRatio }]) => {
      observer.disconnect();
      resolve(intersectionRatio > 0.99);
    });
    observer.observe(element);
  });
}

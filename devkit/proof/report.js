// In a large report, an image that several steps share is embedded once.
for (const image of document.images) {
  if (image.dataset.same) image.src = document.images.namedItem(image.dataset.same).src;
}

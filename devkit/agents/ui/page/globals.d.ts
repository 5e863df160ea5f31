interface DocumentEventMap {
  /** live.js has patched the page. `detail` is the document that the server sent. */
  update: CustomEvent<Document>;
}

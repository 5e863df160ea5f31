// Sends messages and button actions. A field is cleared only after the server has stored its text.

// Unsent text survives a reload, navigation to another thread, and a restart of the server on the same port.
const sessionStore = {
  getKey: (name) => `${document.body.dataset.checkout} ${name}`,
  get: (name) => JSON.parse(sessionStorage.getItem(sessionStore.getKey(name))),
  set(name, value) {
    try {
      if (value) sessionStorage.setItem(sessionStore.getKey(name), JSON.stringify(value));
      else sessionStorage.removeItem(sessionStore.getKey(name));
    } catch {} // over the quota; the text is still in its field
  },
};

async function postAction(action, body) {
  try {
    const options = {
      method: "POST",
      body: JSON.stringify(body, replaceLoneSurrogates),
      signal: AbortSignal.timeout(180000),
    };
    return await (await fetch(`/do/${action}${location.search}`, options)).json();
  } catch {
    return { ok: false, error: UNREACHABLE };
  }
}

const replaceLoneSurrogates = (_, value) => (typeof value === "string" ? value.toWellFormed() : value);

// Uses aria-disabled, because `disabled` would remove keyboard focus.
async function runWhileBusy(button, action) {
  if (button.hasAttribute("aria-disabled")) return;
  button.setAttribute("aria-disabled", "true");
  try {
    await action();
  } finally {
    button.removeAttribute("aria-disabled");
    liveUpdater.refresh();
  }
}

function getActionTarget() {
  const query = new URLSearchParams(location.search);
  return { agent: query.get("agent") ?? "", scope: query.get("scope"), thread: $("#log")?.dataset.thread ?? "" };
}

const messageForm = $("form[data-action]");
const messageInput = messageForm.elements.text;
const getDraftKey = () => `message ${location.pathname} ${getActionTarget().agent}`;
let draftKey = getDraftKey();
function saveDraft() {
  sessionStore.set(draftKey, null);
  sessionStore.set((draftKey = getDraftKey()), messageInput.value);
}
messageInput.value ||= sessionStore.get(draftKey) ?? "";
document.addEventListener("update", () => draftKey === getDraftKey() || saveDraft()); // the chat has saved a new agent
messageInput.addEventListener("input", saveDraft);
messageInput.addEventListener("input", () => postAction("warm", {}), { once: true });
messageInput.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  messageForm.requestSubmit();
});

messageForm.addEventListener("submit", (event) => {
  event.preventDefault();
  const text = messageInput.value;
  if (!text.trim()) return messageInput.focus();
  runWhileBusy($(".composer button"), async () => {
    const response = await postAction(messageForm.dataset.action, {
      ...getActionTarget(),
      ...Object.fromEntries(new FormData(messageForm)),
      text,
    });
    setText($("[data-error]", messageForm), response.ok ? "" : formatError(response.error));
    if (!response.ok) return;
    if (messageInput.value.startsWith(text)) messageInput.value = messageInput.value.slice(text.length);
    saveDraft();
    document.dispatchEvent(new Event("sent"));
    if (response.here && !getActionTarget().thread) {
      const url = new URL(location.href);
      url.searchParams.set("chat", ($("#log").dataset.thread = new URL(response.here, url).searchParams.get("chat")));
      replaceUrl(url.pathname + url.search);
    }
    if (response.go) location.assign(response.go);
  });
});

document.addEventListener("click", (event) => {
  const target = /** @type {Element} */ (event.target);
  if (target.matches(".suggestion")) {
    messageInput.value = target.textContent;
    messageInput.dispatchEvent(new Event("input"));
    messageInput.focus();
  } else if (target.matches("button[data-action=cancel]")) {
    runWhileBusy(target, async () => {
      const response = await postAction("cancel", getActionTarget());
      setText($("[data-error]", messageForm), response.ok ? "" : formatError(response.error));
      messageInput.focus();
    });
  }
});

$("#search")?.addEventListener("input", ({ target }) => {
  liveUpdater.extraParameters.set("q", target.value);
  liveUpdater.refresh();
});

// The list is one tab stop. Arrow keys move within it, and Alt with an arrow key opens the adjacent row.
const list = $(".list");
const getListRows = () => $$("a", list);
function updateTabStop() {
  const tabStop = list.contains(document.activeElement)
    ? document.activeElement
    : ($("[aria-current]", list) ?? getListRows()[0]);
  for (const row of getListRows()) row.tabIndex = row === tabStop ? 0 : -1;
}
document.addEventListener("keydown", (event) => {
  const target = /** @type {Element} */ (event.target);
  const step = { ArrowUp: -1, ArrowDown: 1 }[event.key];
  const shouldOpen = event.altKey && !target.closest("#editor");
  if (!step || !(shouldOpen || list.contains(target))) return;
  event.preventDefault();
  const next = getListRows()[getListRows().indexOf(shouldOpen ? $("[aria-current]", list) : target) + step];
  if (shouldOpen) next?.click();
  else next?.focus();
});
list.addEventListener("focusin", updateTabStop);
document.addEventListener("update", updateTabStop);
updateTabStop();

list.scrollTop = sessionStore.get(list.id) ?? 0;
const current = $("[aria-current]", list);
if (current) {
  const minScrollTop = current.offsetTop + current.offsetHeight - list.clientHeight;
  list.scrollTop = Math.min(Math.max(list.scrollTop, minScrollTop), current.offsetTop);
}
addEventListener("pagehide", () => sessionStore.set(list.id, list.scrollTop));

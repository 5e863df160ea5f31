import { createElement, fetchJson, getElement, pollWhileVisible } from "./dom.js";
import { followLog } from "./log.js";

const POLL_INTERVAL_MS = 1500;
const renderedJson = new Map(); // by list id
let downServices = [];
let failedCheckCount = null; // null until the first run finishes
let latestCheckRun = 0;

// Skips a list whose `items` are unchanged, which preserves focus and selection. Returns whether it rendered.
function renderList(id, items, renderItem, emptyText) {
  const json = JSON.stringify(items);
  if (renderedJson.get(id) === json) return false;
  renderedJson.set(id, json);
  const rows = items.length ? items.map(renderItem) : [createElement("li", { className: "muted empty" }, emptyText)];
  getElement(id).replaceChildren(...rows);
  return true;
}

function renderStatusRow(ok, name, aside, detail, fix) {
  const icon = { className: `status-icon ${ok ? "ok" : "bad"}`, role: "img", ariaLabel: ok ? "ok" : "failed" };
  return createElement(
    "li",
    {},
    createElement("i", icon),
    createElement("b", {}, name),
    aside,
    detail && createElement("p", { className: "detail" }, detail),
    fix && createElement("p", { className: "fix" }, fix),
  );
}

function describeProblem() {
  if (downServices.length) return `${downServices.join(", ")} down`;
  if (failedCheckCount) return `${failedCheckCount} ${failedCheckCount === 1 ? "check fails" : "checks fail"}`;
  return "";
}

function renderSummary(problem = describeProblem()) {
  const [text, className] = failedCheckCount === null ? ["Checking", ""] : ["Ready", "ok"];
  const summary = getElement("summary");
  summary.textContent = problem || text;
  summary.className = `pill ${problem ? "bad" : className}`;
  document.title = (problem ? "✕ " : "") + document.title.replace("✕ ", "");
}

function renderService({ name, ok, state, reason, fix, url, port }) {
  const address = url ? createElement("a", { href: url, target: "_blank" }, new URL(url).host) : port && `port ${port}`;
  const aside = createElement("span", { className: "aside" }, state, address && " · ", address);
  return renderStatusRow(ok, name, aside, !ok && reason, fix);
}

async function refreshServices() {
  const response = await fetchJson("services").catch(() => null);
  if (!response) return renderSummary("Stopped: run devkit ensure");
  const { error } = response;
  const services = response.services ?? [
    { name: "config", ok: false, state: error.code, reason: error.message, fix: error.fix },
  ];
  downServices = services.filter((service) => !service.ok).map((service) => service.name);
  if (renderList("services", services, renderService, "This project has no services.")) {
    refreshUsers().then(refreshChecks);
  }
  renderSummary();
}

function renderCheck({ name, ok, detail, fix }) {
  const aside = ok && createElement("span", { className: "aside", title: detail }, detail);
  return renderStatusRow(ok, name, aside, !ok && detail, fix);
}

async function refreshChecks() {
  const run = ++latestCheckRun;
  getElement("recheck").disabled = true;
  const user = getElement("check-user").value;
  const response = await fetchJson(`checks${user && `?user=${encodeURIComponent(user)}`}`).catch(() => null);
  if (run !== latestCheckRun) return;
  getElement("recheck").disabled = false;
  if (!response) return;
  const { error } = response;
  const checks = response.checks ?? [{ name: "preflight", ok: false, detail: error.message, fix: error.fix }];
  renderList(
    "checks",
    checks.toSorted((a, b) => a.ok - b.ok),
    renderCheck,
  );
  failedCheckCount = checks.filter((check) => !check.ok).length;
  renderSummary();
}

const getSignInEndpoint = (user) => `log-me-in/${encodeURIComponent(user)}`;

function buildEndpointUrl(endpoint) {
  return `/__dev/${endpoint}?returnTo=${encodeURIComponent(getElement("return-to").value || "/")}`;
}

function updateEndpointLinks() {
  for (const link of document.querySelectorAll("a")) {
    if (link.dataset.endpoint) link.href = buildEndpointUrl(link.dataset.endpoint);
  }
}

function renderUser(user) {
  const avatar = createElement("i", { className: "avatar", ariaHidden: "true" }, [...user][0]);
  const link = createElement("a", { className: "user", target: "app" }, avatar, createElement("span", {}, user));
  link.dataset.endpoint = getSignInEndpoint(user);
  return createElement("li", {}, link);
}

async function refreshUsers(endpoint = "users") {
  const { users = [], hint } = await fetchJson(endpoint).catch(() => ({}));
  if (!users.length) renderedJson.delete("users"); // `hint` may have changed
  if (renderList("users", users, renderUser, hint ?? "Looking for users…")) {
    const select = getElement("check-user");
    const selectedUser = select.value;
    select.replaceChildren(...users.map((user) => new Option(user, user, false, user === selectedUser)));
    select.hidden = users.length < 2;
  }
  updateEndpointLinks();
}

function formatAge(timestampSeconds) {
  const minutes = Math.floor((Date.now() / 1000 - timestampSeconds) / 60);
  if (minutes < 60) return minutes < 1 ? "now" : `${minutes} min`;
  return minutes < 2880 ? `${Math.floor(minutes / 60)} h` : `${Math.floor(minutes / 1440)} d`;
}

function renderArtifact({ name, url, image, age }) {
  const preview = image
    ? createElement("img", { src: image, alt: "", loading: "lazy" })
    : createElement("i", {}, name.split(".").pop());
  const caption = createElement("span", {}, createElement("b", {}, name), createElement("time", {}, age));
  return createElement("li", {}, createElement("a", { href: url, target: "_blank", title: name }, preview, caption));
}

async function refreshArtifacts() {
  const { artifacts } = await fetchJson("artifacts");
  for (const artifact of artifacts) artifact.age = formatAge(artifact.time);
  renderList("artifacts", artifacts, renderArtifact, "Nothing yet. Run devkit shot and it appears here.");
}

followLog();
getElement("recheck").onclick = getElement("check-user").onchange = refreshChecks;
getElement("return-to").oninput = updateEndpointLinks;
getElement("sign-in").onsubmit = (event) => {
  event.preventDefault();
  open(buildEndpointUrl(getSignInEndpoint(getElement("email").value.trim())), "app");
};
await refreshUsers(""); // the index lists `dev.users` at once; /__dev/users runs the login command first
pollWhileVisible(refreshServices, POLL_INTERVAL_MS);
pollWhileVisible(refreshArtifacts, POLL_INTERVAL_MS);

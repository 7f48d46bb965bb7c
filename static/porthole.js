// Keeps an open page up to date. Like every script here, it only adds to a page that works without.
"use strict";

const POLL_MS = 4000;
const SLOW_MS = 1000; // a page that takes longer to draw then rests for twice that time
const RETRY_MS = 10000;
const SIGN_OUT_MS = 15000;
const live = document.getElementById("live");
const connection = document.getElementById("connection");
// Whether the reader has asked for an address that is not drawn yet. It outlasts a failed request.
let asked = false;

// While a sign-out is under way, this page's other requests are refused. Going to the sign-in page
// for that would cancel the sign-out before the browser reaches the provider.
let signOutBegan = -Infinity;

function signingOut() {
  return performance.now() - signOutBegan < SIGN_OUT_MS;
}

document.addEventListener("submit", ({ target }) => {
  if (target.matches("[data-sign-out]")) signOutBegan = performance.now();
});
document.addEventListener("htmx:beforeOnLoad", (event) => signingOut() && event.preventDefault());

// What the reader has opened, ticked or typed outlives a poll. When the reader asked for the
// page, fields follow the server, except the search box in which they are still typing.
function belongsToReader(attribute, node) {
  if (attribute === "open") return node.matches("details");
  if (attribute === "checked") return !asked;
  if (attribute !== "value" || !node.matches("input:not([type=hidden], [type=checkbox])")) return false;
  return !asked || (node === document.activeElement && !node.matches("[data-typed]"));
}

// The rows on the page, by their stamps. A poll names them, and is sent only the others.
const MOST_HELD = 200; // proxies refuse a header over 8 kB
let held = new Map();

function update(fresh) {
  const kept = (node) => node.matches?.("[data-keep]");
  for (const row of fresh.querySelectorAll("[data-held]")) {
    row.replaceWith(held.get(row.dataset.held).cloneNode(true));
  }
  const callbacks = {
    beforeNodeMorphed: (old, next) => !(kept(old) && kept(next) && old.id === next.id),
    beforeAttributeUpdated: (attribute, node) => !belongsToReader(attribute, node),
  };
  const afterwards = () => document.dispatchEvent(new Event("porthole:updated"));
  morphSteadily(live, fresh, { callbacks, afterwards, holdRows: !asked });
}

// An answer brings the header's links along when the reader's rights may have changed.
function updateSections(page) {
  const [shown, fresh] = [document, page].map((root) => root.querySelector('nav[aria-label="Main"]'));
  if (shown && fresh && !shown.isEqualNode(fresh)) shown.replaceChildren(...fresh.childNodes);
}

function parse(html) {
  return new DOMParser().parseFromString(html, "text/html");
}

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

function warn(text) {
  document.body.classList.toggle("offline", Boolean(text));
  if (connection.textContent === text) return;
  connection.replaceChildren(...(text ? [element("p", "notice warning", text)] : []));
}

let request = null;
let restsUntil = 0;
let answeredAt = new Date();

function receive(xhr) {
  const redirected = new URL(xhr.responseURL).pathname !== location.pathname;
  if (redirected || [401, 403, 404].includes(xhr.status)) return location.reload();
  const page = parse(xhr.responseText);
  const problem = xhr.status === 503 && page.getElementById("problem");
  const fresh = page.getElementById("live");
  if (problem) {
    // Access is unconfirmed, so nothing that depended on it may stay on screen.
    if (problem.textContent !== live.textContent) live.replaceChildren(problem);
    live.dataset.version = "";
  } else if (fresh) {
    update(fresh);
    updateSections(page);
    live.dataset.version = fresh.dataset.version;
    live.dispatchEvent(new CustomEvent("porthole:drawn", { detail: { byReader: asked } }));
    asked = false;
  } else if (xhr.status === 429) {
    return connection.replaceChildren(page.getElementById("problem") ?? "");
  } else if (xhr.status === 204) {
    const confirmed = xhr.getResponseHeader("Porthole-Confirmed");
    if (confirmed) live.querySelector(".freshness time")?.setAttribute("datetime", confirmed);
  } else {
    return lostContact();
  }
  const served = Date.parse(xhr.getResponseHeader("Date"));
  if (served) times.setClock(served + 500);
  answeredAt = new Date();
  warn("");
  times.show();
}

function lostContact() {
  const time = answeredAt.toLocaleTimeString();
  warn(`Porthole is not answering. This page was last updated at ${time}. Trying again…`);
}

function load(byReader) {
  if (request && !byReader) return;
  request?.abort();
  asked ||= byReader;
  const began = performance.now();
  // The version's first part stands for the reader's rights, which a resting page still follows.
  const version = began < restsUntil ? live.dataset.version.split("_")[0] : live.dataset.version;
  const rows = [...live.querySelectorAll("[data-stamp]")].slice(0, MOST_HELD);
  held = new Map(rows.map((row) => [row.dataset.stamp, row]));
  const stamps = [...held.keys()].join(" ");
  const headers = asked ? {} : { "Porthole-Version": version, "Porthole-Held": stamps };
  htmx.ajax("GET", location.href, {
    source: live,
    target: live,
    headers,
    handler: (_, { xhr }) => {
      if (signingOut()) return;
      const took = performance.now() - began;
      if (xhr.status === 200) restsUntil = took > SLOW_MS ? began + 3 * took : 0;
      const signIn = xhr.getResponseHeader("HX-Redirect");
      if (signIn) location.assign(signIn);
      else receive(xhr);
    },
  }).catch(() => {}); // reported through the htmx events below
}

if (live?.dataset.version) {
  const own = (name, handle) =>
    live.addEventListener(name, (event) => event.target === live && handle(event.detail));
  own("htmx:beforeSend", ({ xhr }) => {
    request = xhr;
    document.body.classList.toggle("loading", asked);
    xhr.addEventListener("loadend", () => {
      if (request !== xhr) return;
      request = null;
      document.body.classList.remove("loading");
    });
  });
  own("htmx:sendError", lostContact);
  own("htmx:timeout", lostContact);

  const poll = () => document.hidden || load(false);
  setInterval(poll, POLL_MS);
  document.addEventListener("visibilitychange", poll);
  addEventListener("pageshow", ({ persisted }) => {
    if (!persisted) return;
    signOutBegan = -Infinity;
    load(true);
  });
}

// A part of a page that htmx could not load says so, in place of its placeholder.
for (const name of ["htmx:responseError", "htmx:sendError", "htmx:timeout"]) {
  document.addEventListener(name, ({ detail: { target, xhr } }) => {
    if (!target || target === live) return;
    const notice = element("p", "notice error", "This part could not be loaded. Reload the page to try again.");
    target.replaceChildren(parse(xhr.responseText).getElementById("problem") ?? notice);
  });
}

if (document.querySelector("[data-retry]")) setInterval(() => signingOut() || location.reload(), RETRY_MS);

// Enhancements only: every page also works without this file.
"use strict";

const POLL_MS = 4000;
const TYPING_MS = 300;
const RETRY_MS = 10000;
const live = document.getElementById("live");
const connection = document.getElementById("connection");

// Updating in place. Idiomorph patches nodes, so focus, scroll and selection stay put.

// Idiomorph is only sure to keep nodes that have an id, so those that hold some state get one:
// that of their nearest ancestor with one, and their data-key or name.
const STATEFUL = "[data-key], [data-keep], input, details, pre, .table-wrap";

function giveIds(root) {
  const counts = new Map();
  for (const node of root.querySelectorAll(STATEFUL)) {
    if (node.id || node.parentElement.closest("[data-keep]")) continue;
    const key = encodeURIComponent(node.dataset.key || node.name || node.tagName);
    const id = `${node.parentElement.closest("[id]").id}/${key}`;
    counts.set(id, (counts.get(id) ?? 0) + 1);
    node.id = `${id}/${counts.get(id)}`;
  }
}

// What the reader has opened, ticked or typed outlives a poll. When the reader asked for the
// page, fields follow the server, except the search box in which they are still typing.
function belongsToReader(attribute, node, asked) {
  if (attribute === "open") return node.matches("details");
  if (attribute === "checked") return !asked;
  if (attribute !== "value" || !node.matches("input:not([type=hidden], [type=checkbox])")) return false;
  return !asked || (node === document.activeElement && !node.matches("[data-typed]"));
}

function update(fresh, asked) {
  const kept = (node) => node.matches?.("[data-keep]");
  giveIds(live);
  giveIds(fresh);
  Idiomorph.morph(live, [...fresh.childNodes], {
    morphStyle: "innerHTML",
    callbacks: {
      beforeNodeMorphed: (old, next) => !(kept(old) && kept(next) && old.id === next.id),
      beforeAttributeUpdated: (attribute, node) => !belongsToReader(attribute, node, asked),
    },
  });
}

function parse(html) {
  return new DOMParser().parseFromString(html, "text/html");
}

function warn(text) {
  document.body.classList.toggle("offline", Boolean(text));
  if (connection.textContent === text) return;
  const notice = Object.assign(document.createElement("p"), { className: "notice warning" });
  notice.textContent = text;
  connection.replaceChildren(...(text ? [notice] : []));
}

let request = null;
let putOff = false;
let answeredAt = new Date();

function receive(xhr, asked) {
  const redirected = new URL(xhr.responseURL).pathname !== location.pathname;
  if (redirected || [401, 403, 404].includes(xhr.status)) return location.reload();
  putOff = Boolean(xhr.getResponseHeader("Porthole-Put-Off"));
  const page = parse(xhr.responseText);
  const problem = xhr.status === 503 && page.getElementById("problem");
  const fresh = page.getElementById("live");
  if (problem) {
    // Access is unconfirmed, so nothing that depended on it may stay on screen.
    if (problem.textContent !== live.textContent) live.replaceChildren(problem);
    live.dataset.version = "";
  } else if (fresh) {
    update(fresh, asked);
    live.dataset.version = fresh.dataset.version;
    htmx.process(live);
    document.querySelectorAll("[data-typed]").forEach(narrowOptions);
    if (asked) announce(live.querySelector("[data-announce]")?.textContent ?? "");
  } else if (xhr.status === 429) {
    return document.getElementById("connection").replaceChildren(page.getElementById("problem") ?? "");
  } else if (xhr.status === 204) {
    const confirmed = xhr.getResponseHeader("Porthole-Confirmed");
    if (confirmed) live.querySelector(".freshness time")?.setAttribute("datetime", confirmed);
  } else {
    return lostContact();
  }
  const served = Date.parse(xhr.getResponseHeader("Date"));
  if (served) clockSkew = served + 500 - Date.now();
  answeredAt = new Date();
  warn("");
  tick();
}

function lostContact() {
  const time = answeredAt.toLocaleTimeString();
  warn(`Porthole is not answering. This page was last updated at ${time}. Trying again…`);
}

function load(asked) {
  if (request && !asked) return;
  request?.abort();
  // A version stands for one address, so a poll after a failed click still fetches the page.
  const headers = asked ? {} : { "Porthole-Version": live.dataset.version };
  // A busy server may leave new rows to the next poll, which then has priority.
  if (putOff && !asked) headers["Porthole-Put-Off"] = "true";
  htmx.ajax("GET", location.href, {
    source: live,
    target: live,
    headers,
    handler: (_, { xhr }) => {
      const signIn = xhr.getResponseHeader("HX-Redirect");
      if (signIn) location.assign(signIn);
      else receive(xhr, asked);
    },
  }).catch(() => {}); // reported through the htmx events below
}

function go(query, { replace = false } = {}) {
  const address = location.pathname + (query === "?" ? "" : query);
  history[replace ? "replaceState" : "pushState"](null, "", address);
  shownQuery = location.search;
  load(true);
}

function applyFilters(form, options) {
  const drafts = options?.submitted ? [] : [...form.querySelectorAll("[data-typed]")];
  drafts.forEach((input) => (input.disabled = true));
  const filled = [...new FormData(form)].filter(([, value]) => value.trim());
  drafts.forEach((input) => (input.disabled = false));
  go(`?${new URLSearchParams(filled)}`, options);
}

function narrowOptions(input) {
  const typed = input.value.trim().toLowerCase();
  for (const option of input.closest(".menu-body").querySelectorAll(".options label")) {
    option.hidden = !option.querySelector("span").textContent.toLowerCase().includes(typed);
  }
}

function tickOnlyMatch(input) {
  if (!input.matches("[data-typed]") || !input.value.trim()) return;
  const boxes = input.closest(".menu-body").querySelectorAll("label:not([hidden]) input");
  if (boxes.length !== 1) return;
  boxes[0].checked = true;
  input.value = "";
}

function announce(text) {
  document.getElementById("announcer").textContent = text.trim();
}

let shownQuery = location.search;

if (live?.dataset.version) {
  const own = (name, handle) =>
    live.addEventListener(name, (event) => event.target === live && handle(event.detail));
  own("htmx:beforeSend", ({ xhr }) => {
    request = xhr;
    xhr.addEventListener("loadend", () => request === xhr && (request = null));
  });
  own("htmx:sendError", lostContact);
  own("htmx:timeout", lostContact);

  const poll = () => document.hidden || load(false);
  setInterval(poll, POLL_MS);
  document.addEventListener("visibilitychange", poll);
  addEventListener("popstate", () => {
    if (shownQuery === location.search) return; // only the #anchor changed
    shownQuery = location.search;
    document.activeElement.blur();
    load(true);
  });

  let typing;
  live.addEventListener("input", ({ target }) => {
    if (!target.matches(".filters [type=search]:not([data-typed])")) return;
    clearTimeout(typing);
    const replace = new URLSearchParams(location.search).has(target.name);
    typing = setTimeout(() => applyFilters(target.form, { replace }), TYPING_MS);
  });
  live.addEventListener("change", ({ target }) => {
    if (target.matches(".filters :is([type=checkbox], [type=radio], select)")) {
      applyFilters(target.form);
    }
  });
  live.addEventListener("submit", (event) => {
    if (!event.target.matches(".filters")) return;
    event.preventDefault();
    clearTimeout(typing);
    tickOnlyMatch(document.activeElement);
    applyFilters(event.target, { submitted: true });
  });
  live.addEventListener("click", (event) => {
    const link = event.target.closest('a[href^="?"]:not([download], [hx-get])');
    if (!link || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    clearTimeout(typing);
    link.closest(".menu")?.removeAttribute("open");
    if (link.rel) link.closest(".listing")?.scrollIntoView();
    go(link.getAttribute("href"));
  });
}

// A part of a page that htmx could not load says so, in place of its placeholder.
for (const name of ["htmx:responseError", "htmx:sendError", "htmx:timeout"]) {
  document.addEventListener(name, ({ detail: { target, xhr } }) => {
    if (!target || target === live) return;
    const notice = Object.assign(document.createElement("p"), { className: "notice error" });
    notice.textContent = "This part could not be loaded. Reload the page to try again.";
    target.replaceChildren(parse(xhr.responseText).getElementById("problem") ?? notice);
  });
}

if (document.querySelector("[data-retry]")) setTimeout(() => location.reload(), RETRY_MS);

// Ages move on between polls. The wording matches dashboard/ui/formats.py.

const servedAt = Date.parse(document.body.dataset.now);
let clockSkew = servedAt ? servedAt - Date.now() : 0;

function duration(seconds) {
  const units = [[86400, "d"], [3600, "h"], [60, "m"], [1, "s"]];
  const index = units.findIndex(([size]) => seconds >= size);
  if (index < 0) return "0s";
  const [size, unit] = units[index];
  const rest = index < 3 ? Math.floor((seconds % size) / units[index + 1][0]) : 0;
  return `${Math.floor(seconds / size)}${unit}` + (rest ? ` ${rest}${units[index + 1][1]}` : "");
}

function tick() {
  for (const time of document.querySelectorAll("time[data-tick]")) {
    const seconds = (Date.now() + clockSkew - Date.parse(time.dateTime)) / 1000;
    if (seconds < -60) continue;
    const ago = seconds < 10 ? "just now" : `${duration(seconds).split(" ")[0]} ago`;
    const text = time.dataset.tick === "ago" ? ago : duration(seconds);
    if (time.textContent !== text) time.textContent = text;
  }
}
setInterval(() => document.hidden || tick(), POLL_MS);

// Menus, copy buttons and keys.

document.addEventListener("input", ({ target }) => {
  if (target.matches("[data-typed]")) narrowOptions(target);
});

document.addEventListener("click", async ({ target }) => {
  for (const menu of document.querySelectorAll(".menu[open]")) {
    if (!menu.contains(target)) menu.open = false;
  }
  const button = target.closest("[data-copy]");
  if (!button) return;
  const code = button.parentElement.querySelector("pre");
  try {
    await navigator.clipboard.writeText(code.textContent);
    button.textContent = "Copied";
  } catch {
    // Plain http has no clipboard.
    getSelection().selectAllChildren(code);
    button.textContent = "Selected";
  }
  announce(button.textContent);
  setTimeout(() => (button.textContent = "Copy"), 2000);
});

document.addEventListener("keydown", (event) => {
  const menu = document.querySelector(".menu[open]");
  const search = document.querySelector(".search input");
  if (event.key === "Escape" && menu) {
    menu.open = false;
    menu.querySelector("summary").focus();
  } else if (event.key === "/" && search && !event.target.matches("input, textarea, select")) {
    event.preventDefault();
    search.focus();
  }
});

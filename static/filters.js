// Filters, sorting and paging change the address, and porthole.js then draws the page in place.
"use strict";

const TYPING_MS = 300;
let drawnQuery = location.search; // what the page shows
let askedQuery = location.search; // what the reader asked for last

// Back draws the list anew, so the browser cannot restore the scroll by itself.
let placeToRestore = null;
let placeAtClick = null; // a link may scroll the page before it is followed

function keepPlace() {
  history.replaceState({ scrollY: placeAtClick ?? scrollY }, "");
}

function go(query, { replace = false } = {}) {
  const address = location.pathname + (query === "?" ? "" : query);
  if (!replace) keepPlace();
  history[replace ? "replaceState" : "pushState"](null, "", address);
  askedQuery = location.search;
  load(true);
}

function setAll(query, name, values) {
  query.delete(name);
  for (const value of values) query.append(name, value);
}

// The address after the reader has changed these fields. Until the page that they asked for last
// is drawn, the form's other fields are out of date, and the address counts instead.
function queryWith(form, names, { drafts = false } = {}) {
  const filled = new URLSearchParams();
  for (const field of form.elements) {
    const off = field.matches("[type=checkbox], [type=radio]") && !field.checked;
    const draft = !drafts && field.matches("[data-typed]");
    if (field.name && field.value.trim() && !off && !draft) filled.append(field.name, field.value);
  }
  const query = asked ? new URLSearchParams(location.search) : new URLSearchParams(filled);
  query.delete("page");
  for (const name of asked ? names : []) setAll(query, name, filled.getAll(name));
  for (const name of names) {
    // Choosing a colleague means looking beyond one's own jobs.
    const flag = document.getElementById(`pick-${name}`)?.dataset.turnsOff;
    if (flag && query.has(name) && query.has(flag)) query.set(flag, "false");
  }
  return query;
}

let typing = null; // the search box and its timer, while its text is not in the address

function stopTyping() {
  const input = typing?.input;
  clearTimeout(typing?.timer);
  typing = null;
  return input;
}

function applyFilters(field, { replace = false, drafts = false } = {}) {
  const period = field.closest(".period")?.querySelectorAll("input") ?? [];
  const names = [field, stopTyping(), ...period].map((one) => one?.name).filter(Boolean);
  go(`?${queryWith(field.form, names, { drafts })}`, { replace });
}

// A search that was typed just before leaving goes into the address, for Back to find.
function keepSearch() {
  const input = stopTyping();
  if (input) go(`?${queryWith(input.form, [input.name])}`, { replace: true });
}

// A link was written for the page as drawn. It must not undo what the reader has changed since.
function follow(link) {
  const input = stopTyping();
  const address = link.getAttribute("href");
  if (link.matches("[data-clear]") || !(input || asked)) return go(address);
  const wanted = input ? queryWith(input.form, [input.name]) : new URLSearchParams(location.search);
  const [drawn, query] = [new URLSearchParams(drawnQuery), new URL(link.href).searchParams];
  const same = (name, one, other) => String(one.getAll(name)) === String(other.getAll(name));
  for (const name of new Set([...wanted.keys(), ...drawn.keys()])) {
    if (name === "page" || !same(name, query, drawn) || same(name, wanted, drawn)) continue;
    setAll(query, name, wanted.getAll(name));
    query.delete("page");
  }
  go(`?${query}`);
}

let applied = null; // the Time menu, after its Apply

// The Time menu stays open after Apply only to show what is wrong in it.
function closeAppliedMenu() {
  const menu = live.querySelector(".period[open]");
  if (menu && menu === applied && !menu.querySelector(".problem")) closeMenu(menu);
  applied = null;
}

function narrowOptions(input) {
  const typed = input.value.trim().toLowerCase();
  for (const option of input.closest(".menu-body").querySelectorAll(".options label")) {
    option.hidden = !option.querySelector("span").textContent.toLowerCase().includes(typed);
  }
}

function tickOnlyMatch(input) {
  if (!input.matches("[data-typed]") || !input.value.trim()) return;
  if (input.name === "label" && /[=!]/.test(input.value)) return; // a whole selector
  const boxes = input.closest(".menu-body").querySelectorAll("label:not([hidden]) input");
  if (boxes.length !== 1) return;
  boxes[0].checked = true;
  input.value = "";
}

if (live.dataset.version) {
  live.addEventListener("porthole:drawn", ({ detail: { byReader } }) => {
    document.querySelectorAll("[data-typed]").forEach(narrowOptions);
    if (byReader) announce(live.querySelector("[data-announce]")?.textContent ?? "");
    if (byReader) closeAppliedMenu();
    if (placeToRestore !== null) scrollTo(0, placeToRestore);
    [placeToRestore, drawnQuery] = [null, location.search];
  });
  addEventListener("popstate", ({ state }) => {
    if (askedQuery === location.search) return; // only the #anchor changed
    askedQuery = location.search;
    placeToRestore = state?.scrollY ?? null;
    stopTyping();
    document.activeElement.blur();
    load(true);
  });

  live.addEventListener("input", ({ target }) => {
    if (target.matches("[data-typed]")) return narrowOptions(target);
    if (!target.matches(".filters [type=search]")) return;
    stopTyping();
    const replace = new URLSearchParams(location.search).has(target.name);
    typing = { input: target, timer: setTimeout(() => applyFilters(target, { replace }), TYPING_MS) };
  });
  live.addEventListener("change", ({ target }) => {
    if (target.matches(".filters :is([type=checkbox], [type=radio], select)")) applyFilters(target);
  });
  live.addEventListener("submit", (event) => {
    const returnTo = event.target.elements.next; // of Refresh, and written for the page as drawn
    if (returnTo) {
      keepSearch();
      returnTo.value = location.pathname + location.search;
    }
    if (!event.target.matches(".filters")) return;
    event.preventDefault();
    const focused = document.activeElement;
    const field = focused.form === event.target ? focused : (event.submitter ?? event.target.elements[0]);
    tickOnlyMatch(field);
    applied = field.closest(".period");
    // Closing the menu puts its fields back to their defaults.
    for (const input of applied?.querySelectorAll("input") ?? []) input.defaultValue = input.value;
    applyFilters(field, { drafts: true });
  });
  live.addEventListener("click", (event) => {
    const link = event.target.closest('a[href^="?"]:not([download], [hx-get])');
    if (!link || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    if (link.closest(".menu")) closeMenu(link.closest(".menu"));
    placeAtClick = scrollY;
    if (link.rel) {
      // The next page is read from its top.
      link.closest(".listing")?.scrollIntoView();
      link.closest(".listing")?.querySelector(".table-wrap").focus({ preventScroll: true });
    } else if (link.matches("[data-opens]")) {
      scrollTo(0, 0);
    }
    follow(link);
    placeAtClick = null;
  });
  document.addEventListener("click", ({ target }) => {
    if (target.closest('a[href]:not([href^="?"])')) keepSearch();
  });
}

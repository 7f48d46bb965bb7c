// Menus, copy buttons, keys and the header.
"use strict";

function announce(text) {
  document.getElementById("announcer").textContent = text.trim();
}

function closeMenu(menu) {
  menu.open = false;
  menu.querySelector("summary").focus({ preventScroll: true });
}

// What is left in a menu without Enter or Apply is dropped, or a later search would apply it.
function dropDrafts(menu) {
  menu.querySelector("form")?.reset();
  for (const input of menu.querySelectorAll("input:not([type=checkbox], [type=hidden])")) {
    input.value = input.defaultValue;
    input.dispatchEvent(new Event("input", { bubbles: true }));
  }
}

document.addEventListener("toggle", ({ target }) => target.matches(".menu:not([open])") && dropDrafts(target), true);

document.addEventListener("focusin", ({ target }) => {
  // A click on a menu's own text puts the focus on the page around it.
  for (const menu of document.querySelectorAll(".menu[open]")) {
    if (!menu.contains(target) && !target.contains(menu)) menu.open = false;
  }
});

document.addEventListener("click", ({ target, detail }) => {
  for (const menu of document.querySelectorAll(".menu[open]")) {
    // Enter in a field clicks the form's first button, which may be in another menu.
    const byEnter = !detail && menu.contains(document.activeElement);
    if (!menu.contains(target) && !byEnter) menu.open = false;
  }
});

document.addEventListener("click", async ({ target }) => {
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
    closeMenu(menu);
  } else if (event.key === "/" && search && !event.target.matches("input, textarea, select")) {
    event.preventDefault();
    search.focus();
  }
});

// Filters change the address without a page load, so links to other clusters catch up on use.
document.querySelector("details.cluster")?.addEventListener("toggle", ({ target }) => {
  for (const link of target.querySelectorAll("a[data-same-page]")) link.search = location.search;
});

// On a phone, a row of sections or states scrolls sideways. Start each at its current link.
for (const current of document.querySelectorAll(":is(.top nav, .tabs, .segments, #states) [aria-current]")) {
  const row = current.closest("nav");
  if (!row) continue;
  const [link, box] = [current, row].map((one) => one.getBoundingClientRect());
  if (link.right > box.right - link.width) row.scrollLeft += link.left - box.left - (box.width - link.width) / 2;
}

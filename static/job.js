// The Overview: its pods and last lines come from the cluster, so they are read again on a timer.
"use strict";

(() => {
  const AGAIN_MS = 5000;
  const TIMEOUT_MS = 20000;

  // New lines would take away what the reader has selected, or has scrolled up to.
  function isBeingRead(slot) {
    const selection = getSelection();
    if (!selection.isCollapsed && selection.containsNode(slot, true)) return true;
    return [...slot.querySelectorAll(".log")].some((log) => log.scrollTop < -4);
  }

  async function readAgain(source) {
    const slot = document.querySelector(source.getAttribute("hx-target"));
    if (!slot || isBeingRead(slot)) return;
    const response = await fetch(source.getAttribute("hx-get"), {
      headers: { "HX-Request": "true", "Porthole-Again": "true" },
      signal: AbortSignal.timeout(TIMEOUT_MS),
    });
    const html = await response.text();
    // The page's own poll deals with a sign-out or an outage, and may have read this part since.
    if (response.ok && source.isConnected && !isBeingRead(slot)) fill(slot, html);
  }

  function fill(slot, html) {
    const fresh = Object.assign(parse(html).body, { id: slot.id });
    morphSteadily(slot, fresh, { callbacks: { beforeAttributeUpdated: (name) => name !== "open" } });
  }

  // htmx would replace every node of a part whose pods changed, and with them selection and focus.
  document.addEventListener("htmx:beforeSwap", ({ detail }) => {
    if (!detail.shouldSwap || !detail.target.matches(".slot")) return;
    detail.shouldSwap = false;
    fill(detail.target, detail.serverResponse);
  });

  async function round() {
    const began = Date.now();
    for (const source of document.hidden ? [] : document.querySelectorAll("[data-again]")) {
      await readAgain(source).catch(() => {});
    }
    // A slow node holds one of the server's few slots for logs, so it is asked less often.
    setTimeout(round, Math.max(AGAIN_MS, 3 * (Date.now() - began)));
  }
  setTimeout(round, AGAIN_MS);
})();

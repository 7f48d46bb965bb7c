// Browser notifications from an open tab, and the permission for them on the Notifications page.
"use strict";

{
  const EVERY_MS = 10000;
  const { feed } = document.currentScript.dataset;
  const permission = () => (window.Notification && isSecureContext ? Notification.permission : "unsupported");

  const showPermission = () => {
    for (const note of document.querySelectorAll("[data-permission]")) {
      note.hidden = note.dataset.permission !== permission();
    }
  };
  const ask = () => permission() === "default" && Notification.requestPermission().then(showPermission);
  showPermission();
  document.querySelector("[data-permission] button")?.addEventListener("click", ask);
  document.querySelector("[name=in_browser]")?.addEventListener("change", ({ target }) => target.checked && ask());

  // Tabs take turns and share the number of the last notice, so only one of them shows it.
  const key = `porthole-told ${feed}`;
  const poll = async () => {
    const answer = await fetch(`${feed}?after=${localStorage.getItem(key) ?? ""}`, {
      redirect: "manual",
      signal: AbortSignal.timeout(2 * EVERY_MS),
    });
    if (!answer.ok) return;
    const { after, notification } = await answer.json();
    if (after !== null) localStorage.setItem(key, after);
    if (!notification) return;
    const { title, url, ...options } = notification;
    new Notification(title, options).onclick = () => open(url);
  };
  // Also while the tab is hidden, which is when it matters. The page reports a lost connection.
  const take = () => permission() === "granted" && navigator.locks.request(key, { ifAvailable: true }, (lock) => lock && poll()).catch(() => {});
  if (feed) {
    take();
    setInterval(take, EVERY_MS);
  }
}

// Patches new HTML into the page, and keeps the reader's place: their selection, focus and row.
"use strict";

const morphSteadily = (() => {
  const POINTING_MS = 30000; // a pointer that has rested for longer was only left there
  const ROW = ".listing tbody tr";
  let pointer = null;
  addEventListener("pointermove", ({ clientX, clientY }) => {
    pointer = { x: clientX, y: clientY, at: Date.now() };
  });
  document.documentElement.addEventListener("pointerleave", () => (pointer = null));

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

  function onScreen(row) {
    const box = row.getBoundingClientRect();
    return box.bottom > 0 && box.top < innerHeight;
  }

  // The surest sign first. With none, new rows simply come in at the top.
  function rowsBeingRead() {
    const selection = getSelection();
    const pointing = pointer && Date.now() - pointer.at < POINTING_MS;
    const signs = [
      pointing && document.elementFromPoint(pointer.x, pointer.y),
      !selection.isCollapsed && selection.getRangeAt(0).startContainer.parentElement,
      document.activeElement,
    ];
    const marked = signs.map((node) => node && node.closest(ROW)).filter((row) => row && onScreen(row));
    const rows = [...document.querySelectorAll(ROW)];
    const scrolledPast = rows[0]?.getBoundingClientRect().top < 0;
    return marked.length || scrolledPast ? [...marked, ...rows.filter(onScreen)] : [];
  }

  function holdInPlace(nodes) {
    const tops = nodes.map((row) => [row, row.getBoundingClientRect().top]);
    if (!tops.length && !scrollY) document.body.style.minHeight = "";
    return () => {
      const [row, top] = tops.find(([one]) => one.isConnected) ?? [];
      const moved = row ? row.getBoundingClientRect().top - top : 0;
      if (Math.abs(moved) < 1) return;
      // A short page has no room to scroll.
      document.body.style.minHeight = `${Math.ceil(scrollY + moved + innerHeight)}px`;
      scrollBy(0, moved);
    };
  }

  function holdSelection() {
    const selection = getSelection();
    if (selection.isCollapsed) return () => {};
    const ends = () => [selection.anchorNode, selection.anchorOffset, selection.focusNode, selection.focusOffset];
    const before = ends();
    const [from, start, to, end] = before;
    const within = (node, offset) => Math.min(offset, node.length ?? node.childNodes.length);
    return () => {
      if (!from.isConnected || !to.isConnected || ends().every((part, index) => part === before[index])) return;
      selection.setBaseAndExtent(from, within(from, start), to, within(to, end));
    };
  }

  // If the focused element goes, the nearest thing to it takes over.
  function holdFocus() {
    const focused = document.activeElement;
    if (focused === document.body) return () => {};
    const typesHere = matchMedia("(pointer: fine)").matches; // elsewhere a keyboard would slide in
    const nearest = [
      focused,
      focused.closest(".menu")?.querySelector("summary"),
      focused.closest(".listing")?.querySelector(".table-wrap"),
      typesHere && document.querySelector(".search input"),
      document.getElementById("main"),
    ];
    return () => {
      for (const node of nearest) {
        if (document.activeElement !== document.body && document.activeElement.checkVisibility()) return;
        if (node?.isConnected) node.focus({ preventScroll: true });
      }
    };
  }

  // `afterwards` may change the layout too, before the reader's place is restored.
  return (target, fresh, { callbacks, afterwards, holdRows = true }) => {
    giveIds(target);
    giveIds(fresh);
    times.show(fresh);
    if (!holdRows) document.body.style.minHeight = "";
    const menu = document.querySelectorAll(".filters .menu[open] > .menu-body");
    const restores = [holdFocus(), holdSelection(), holdInPlace([...menu, ...(holdRows ? rowsBeingRead() : [])])];
    Idiomorph.morph(target, [...fresh.childNodes], { morphStyle: "innerHTML", callbacks });
    afterwards?.();
    restores.forEach((restore) => restore());
    htmx.process(target);
  };
})();

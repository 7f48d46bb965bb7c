// The Logs tab: follows by short polls, pauses, searches and wraps.
"use strict";

(() => {
  const view = document.getElementById("log-view");
  if (!view) return;

  const POLL_MS = 2000;
  const RESTING_MS = 5000;
  const CATCH_UP_MS = 200;
  const TIMEOUT_MS = 20000;
  const MOST_LINES = 10000;
  const MOST_HIGHLIGHTS = 2000;
  const NEAR_END_PX = 12;

  const part = (name) => document.getElementById(`log-${name}`);
  const [lines, unfinished, search, wrap, pause] = [
    "lines", "unfinished", "search", "wrap", "pause",
  ].map(part);
  const box = view.querySelector(".log"); // a reversed column: scrollTop is 0 at its end
  const count = (n, what) => `${n.toLocaleString("en")} ${what}${n === 1 ? "" : "s"}`;

  let place = view.dataset.place;
  let stopped = place ? "" : "This log has ended";
  let resting = view.dataset.resting; // why no lines can come just now, though polling goes on
  let paused = ""; // by "scroll" or by "button"
  let failing = false;
  let waiting = []; // lines that have arrived and are not shown yet
  let waitingUnfinished = null;

  function rows(html) {
    return [...Object.assign(document.createElement("template"), { innerHTML: html }).content.children];
  }

  function say(node, text) {
    if (node.textContent !== text) node.textContent = text;
  }

  // Search

  function filter() {
    const wanted = search.value.trim();
    const pattern = new RegExp(wanted.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"), "gi");
    const all = [...lines.children, ...unfinished.children];
    for (const row of all) {
      const hide = Boolean(wanted) && row.textContent.search(pattern) < 0;
      if (row.hidden !== hide) row.hidden = hide;
    }
    const found = wanted ? all.filter((row) => !row.hidden) : [];
    say(part("matches"), wanted && `${found.length.toLocaleString("en")} of ${count(all.length, "line")}`);
    const ranges = found.slice(-MOST_HIGHLIGHTS).flatMap(({ lastChild: text }) =>
      [...text.data.matchAll(pattern)].slice(0, 10).map(({ index, 0: match }) => {
        const range = new Range();
        range.setStart(text, index);
        range.setEnd(text, index + match.length);
        return range;
      }),
    );
    CSS.highlights?.set("log-match", new Highlight(...ranges));
  }

  search.addEventListener("input", () => {
    filter();
    box.scrollTop = 0;
  });
  wrap.addEventListener("change", () => box.classList.toggle("unwrapped", !wrap.checked));

  // Showing

  // Pods answer at different moments, so a line may belong above other pods' latest.
  function insert(row) {
    let above = lines.lastElementChild;
    const later = ({ dataset }) => dataset.pod !== row.dataset.pod && +dataset.at > +row.dataset.at;
    while (above && later(above)) above = above.previousElementSibling;
    if (above) above.after(row);
    else lines.prepend(row);
  }

  function isSelecting() {
    const selection = getSelection();
    return !selection.isCollapsed && box.contains(selection.anchorNode);
  }

  function show() {
    if (!paused && !isSelecting() && waitingUnfinished) {
      waiting.forEach(insert);
      unfinished.replaceChildren(...waitingUnfinished);
      if (waiting.length || waitingUnfinished.length) part("empty")?.remove();
      if (waiting.length) say(part("start"), "Download has earlier lines.");
      for (let extra = lines.children.length - MOST_LINES; extra > 0; extra--) {
        lines.firstElementChild.remove();
        part("start").hidden = false;
      }
      [waiting, waitingUnfinished] = [[], null];
      if (search.value) filter();
    }
    const held = waiting.length ? `Paused, ${count(waiting.length, "new line")}` : "";
    const going = failing ? "Trying again…" : paused ? "Paused" : "Following";
    say(part("state"), held || stopped || resting || going);
    view.classList.toggle("following", !(held || stopped || resting || failing || paused));
    if (!pause) return;
    say(pause, paused || held ? "Resume" : "Pause");
    pause.hidden = Boolean((stopped || resting) && !held);
  }

  box.addEventListener("scroll", () => {
    if (paused !== "button") paused = box.scrollTop < -NEAR_END_PX ? "scroll" : "";
    show();
  });
  document.addEventListener("selectionchange", show);
  pause?.addEventListener("click", () => {
    paused = paused || waiting.length ? "" : "button";
    if (!paused) {
      if (isSelecting()) getSelection().removeAllRanges();
      box.scrollTop = 0;
    }
    show();
  });

  // Following

  function report(problems) {
    const region = part("problems");
    if (region.textContent === problems.join("")) return;
    region.replaceChildren(...problems.map((text) => element("p", "notice warning", text)));
  }

  // Says whether it changed.
  function redraw(node, html) {
    const fresh = rows(html);
    const text = (nodes) => [...nodes].map((each) => each.textContent).join();
    if (text(fresh) === text(node.children)) return false;
    node.replaceChildren(...fresh);
    return true;
  }

  // Says whether more is there already. The place moves only with an answer, so a poll that
  // fails loses nothing.
  async function poll() {
    const response = await fetch(view.dataset.address, {
      headers: { "HX-Request": "true", "Porthole-Place": place },
      signal: AbortSignal.timeout(TIMEOUT_MS),
    });
    if (signingOut()) return false;
    if ([401, 403, 404].includes(response.status)) {
      stopped = "Stopped";
      return location.reload();
    }
    if (!response.ok) throw new Error(response.statusText);
    const answer = await response.json();
    failing = Boolean(answer.problem);
    report(failing ? [answer.problem.message] : answer.problems);
    resting = answer.resting;
    if ("status" in answer && redraw(part("status"), answer.status)) part("message")?.remove();
    redraw(document.getElementById("job-state"), answer.job_state);
    if (failing) {
      if (answer.problem.final) stopped = resting || "Stopped";
      return false;
    }
    place = answer.place;
    waiting.push(...rows(answer.lines));
    waitingUnfinished = rows(answer.unfinished);
    if (answer.ended) stopped = "This log has ended";
    return answer.more;
  }

  async function follow() {
    const began = Date.now();
    let more = false;
    if (!document.hidden && waiting.length < MOST_LINES) {
      try {
        more = await poll();
      } catch {
        failing = true;
        report(["Porthole is not answering. The log will go on from here when it does."]);
      }
      show();
    }
    // A slow read holds one of the server's few slots for logs, so the next waits longer.
    const rest = Math.max(more ? CATCH_UP_MS : resting ? RESTING_MS : POLL_MS, 2 * (Date.now() - began));
    if (!stopped) setTimeout(follow, rest);
  }

  show();
  if (!stopped) setTimeout(follow, POLL_MS);
})();

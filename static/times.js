// Times in the reader's zone, and ages that move on between polls. The server writes UTC.
"use strict";

const times = (() => {
  const MONTHS = "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec".split(" ");
  const zones = new Intl.DateTimeFormat(undefined, { timeZoneName: "short" });
  const servedAt = Date.parse(document.body.dataset.now);
  let clockSkew = servedAt ? servedAt - Date.now() : 0;

  // The wording of these two matches dashboard/ui/formats.py.
  function local(at, precision) {
    const two = (number) => String(number).padStart(2, "0");
    const zone = zones.formatToParts(at).find((part) => part.type === "timeZoneName").value;
    const [year, month, day] = [at.getFullYear(), at.getMonth(), at.getDate()];
    const clock = `${two(at.getHours())}:${two(at.getMinutes())}`;
    if (precision === "minute") return `${day} ${MONTHS[month]} ${year}, ${clock} ${zone}`;
    return `${year}-${two(month + 1)}-${two(day)} ${clock}:${two(at.getSeconds())} ${zone}`;
  }

  function duration(seconds) {
    const units = [[86400, "d"], [3600, "h"], [60, "m"], [1, "s"]];
    const index = units.findIndex(([size]) => seconds >= size);
    if (index < 0) return "0s";
    const [size, unit] = units[index];
    const rest = index < 3 ? Math.floor((seconds % size) / units[index + 1][0]) : 0;
    return `${Math.floor(seconds / size)}${unit}` + (rest ? ` ${rest}${units[index + 1][1]}` : "");
  }

  function write(time, text) {
    // Replacing the text node would drop a selection that ends in it.
    if (time.textContent !== text) time.firstChild.data = text;
  }

  function show(root = document) {
    for (const time of root.querySelectorAll("time[data-local], time[data-tick]")) {
      const at = new Date(time.dateTime);
      const seconds = (Date.now() + clockSkew - at) / 1000;
      if (time.dataset.tick === "elapsed") {
        if (seconds >= -60) write(time, duration(seconds));
      } else if (time.dataset.tick && seconds >= -60) {
        write(time, seconds < 10 ? "just now" : `${duration(seconds).split(" ")[0]} ago`);
        const utc = `${at.toISOString().slice(0, 19).replace("T", " ")} UTC`;
        time.title = [...new Set([local(at), utc])].join("\n");
      } else {
        write(time, local(at, time.dataset.local));
      }
    }
  }

  show();
  document.addEventListener("htmx:afterSwap", () => show());
  setInterval(() => document.hidden || show(), 4000);
  return { show, local, setClock: (now) => (clockSkew = now - Date.now()) };
})();

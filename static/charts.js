// Draws each chart with uPlot, from the table in its figure. See dashboard/ui/charts.py.
"use strict";

(() => {
  const ROW_HEIGHT = 40;
  const INDENT = 18;
  const FONT = `12px ${getComputedStyle(document.body).fontFamily}`;
  const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
  const dark = matchMedia("(prefers-color-scheme: dark)");
  const drawn = new Map(); // by element: its uPlot, and what that shows

  function read(figure) {
    const table = figure.querySelector("table");
    const [corner, ...heads] = table.tHead.rows[0].cells;
    const rows = [...table.tBodies[0].rows];
    const stack = rows.map(() => 0);
    const series = heads.map((head, place) => {
      const { shape } = head.dataset;
      const cells = rows.map((row) => row.cells[place + 1]);
      const tops = cells.map(({ dataset: { value } }, index) => {
        if (value === undefined) return null;
        return shape === "bar" ? (stack[index] += Number(value)) : Number(value);
      });
      const css = `${head.className.replace("number", "")} as-${shape}`;
      return { name: head.textContent, shape, cells, tops, css, colour: getComputedStyle(head).caretColor };
    });
    const { color: muted, caretColor: grid } = getComputedStyle(corner);
    const labels = rows.map((row) => row.cells[0].textContent);
    return { ...figure.dataset, sideways: figure.matches(".sideways"), rows, labels, series, muted, grid };
  }

  function style({ shape, colour, tops }, sideways) {
    const plain = { stroke: colour, width: 2, points: { show: false } };
    const bars = (size, more) => uPlot.paths.bars({ size: [size, 64], ...more });
    if (shape === "bar") {
      const size = sideways ? 0.3 : tops.length > 120 ? 1 : 0.8;
      return { ...plain, width: 0, fill: colour, paths: bars(size) };
    }
    if (shape === "tick") {
      // A bar that begins three pixels before its end.
      const starts = (plot) => tops.map((top) => top && plot.posToVal(plot.valToPos(top, "y") - 3, "y"));
      const disp = { y0: { unit: 1, values: starts }, y1: { unit: 1, values: () => tops } };
      return { ...plain, width: 0, fill: colour, paths: bars(0.5, { disp }) };
    }
    // A value between two gaps makes no line.
    const alone = [...tops.keys()].filter((at) => tops[at - 1] == null && tops[at + 1] == null);
    return {
      ...plain,
      dash: shape === "dashed" ? [6 * devicePixelRatio, 4 * devicePixelRatio] : [],
      fill: shape === "area" ? `color-mix(in srgb, ${colour} 18%, transparent)` : null,
      points: { show: false, filter: () => alone, fill: colour, size: 6 },
    };
  }

  function axes({ labels, unit, muted, grid }) {
    const common = { stroke: muted, font: FONT, ticks: { show: false } };
    const room = 7 * Math.max(...labels.map((label) => label.length)) + 24;
    const splits = (plot) => {
      const width = plot.bbox.width / devicePixelRatio;
      const every = Math.ceil((labels.length * room) / Math.max(width, room));
      const fits = (index) => every === 1 || (labels.length - index - 0.5) * 2 >= every * 0.7;
      return [...labels.keys()].filter((index) => index % every === every >> 1 && fits(index));
    };
    const named = (_, indexes) => indexes.map((index) => labels[index]);
    const amounts = (_, values) => values.map((value) => compact.format(value) + unit);
    return [
      { ...common, size: 26, grid: { show: false }, splits, values: named },
      { ...common, size: 42 + 5 * unit.length, space: 32, grid: { stroke: grid, width: 1 }, values: amounts },
    ];
  }

  function rowHeads({ rows, labels }) {
    return rows.map(({ dataset: { note = "", depth = 0 } }, index) => {
      const head = element("div", "plot-row", element("span", "", labels[index]), element("b", "", note));
      Object.assign(head.style, { top: `${index * ROW_HEIGHT}px`, left: `${depth * INDENT}px` });
      return head;
    });
  }

  // Shows the values under the pointer, and follows their link on a click.
  function follow(box, plot, chart) {
    const tip = Object.assign(element("div", "hover-values"), { hidden: true });
    let link = null;
    function show({ clientX, clientY }) {
      const [area, outer] = [plot.over, box].map((one) => one.getBoundingClientRect());
      const [x, y] = [clientX - area.left, clientY - area.top];
      const along = chart.sideways ? y / area.height : x / area.width;
      const index = Math.max(0, Math.min(chart.rows.length - 1, Math.floor(along * chart.rows.length)));
      const value = plot.posToVal(chart.sideways ? x : y, "y");
      const bar = chart.series.find((one) => one.shape === "bar" && one.tops[index] >= value);
      link = bar?.cells[index].querySelector("a") ?? chart.rows[index].cells[0].querySelector("a");
      box.classList.toggle("leads", Boolean(link));
      const lines = chart.series.flatMap(({ name, css, cells }) => {
        const text = cells[index].textContent;
        return text ? [element("span", css, name), element("b", "", text)] : [];
      });
      tip.replaceChildren(element("strong", "", chart.labels[index]), ...lines);
      tip.hidden = false;
      const at = clientX - outer.left;
      const left = at + 14 + tip.offsetWidth > outer.width ? at - 14 - tip.offsetWidth : at + 14;
      const top = chart.sideways ? clientY - outer.top + 14 : 0;
      Object.assign(tip.style, { left: `${Math.max(0, left)}px`, top: `${top}px` });
    }
    plot.over.addEventListener("pointermove", show);
    plot.over.addEventListener("pointerdown", show);
    plot.over.addEventListener("mouseleave", () => (tip.hidden = true));
    plot.over.addEventListener("click", ({ ctrlKey, metaKey, shiftKey, pointerType }) => {
      // A finger cannot hover, so a tap only shows the values.
      if (pointerType === "touch" && !chart.sideways) return;
      link?.dispatchEvent(new MouseEvent("click", { bubbles: true, cancelable: true, ctrlKey, metaKey, shiftKey }));
    });
    return tip;
  }

  function draw(box) {
    const chart = read(box.closest("figure"));
    const { sideways, rows } = chart;
    if (sideways) box.style.height = `${rows.length * ROW_HEIGHT}px`;
    // The tallest bars come first, and the lower parts of each stack are painted over them.
    const bars = chart.series.filter(({ shape }) => shape === "bar").reverse();
    const shown = [...bars, ...chart.series.filter(({ shape }) => shape !== "bar" && shape !== "none")];
    const most = Math.max(Number(chart.top), ...shown.flatMap(({ tops }) => tops)) || 1;
    const top = sideways || most === Number(chart.top) ? most : uPlot.rangeNum(0, most, 0.05, true)[1];
    const shift = sideways ? 0.7 : 0.5; // a row's bar lies below its heading
    const options = {
      width: box.clientWidth,
      height: box.clientHeight,
      padding: sideways ? [0, 0, 0, 0] : [8, 8, 0, 0],
      legend: { show: false },
      cursor: { x: !sideways, y: false, points: { show: false }, drag: { x: false, y: false, setScale: false } },
      scales: {
        x: { time: false, range: () => [-shift, rows.length - shift], ...(sideways && { ori: 1, dir: -1 }) },
        y: { range: () => [0, top], ...(sideways && { ori: 0 }) },
      },
      axes: sideways ? [{ show: false }, { show: false }] : axes(chart),
      series: [{}, ...shown.map((one) => style(one, sideways))],
    };
    box.replaceChildren();
    const plot = new uPlot(options, [[...rows.keys()], ...shown.map(({ tops }) => tops)], box);
    box.append(...(sideways ? rowHeads(chart) : []), follow(box, plot, chart));
    return plot;
  }

  function update() {
    for (const [box, { plot }] of drawn) {
      if (box.isConnected) continue;
      plot.destroy();
      drawn.delete(box);
    }
    for (const box of document.querySelectorAll(".chart .plot")) {
      const figure = box.closest("figure");
      const { unit, top } = figure.dataset;
      const shows = [dark.matches, document.fonts.status, box.clientWidth, unit, top, figure.querySelector("table").innerHTML].join();
      if (drawn.get(box)?.shows === shows) continue;
      drawn.get(box)?.plot.destroy();
      box.style.height = "";
      drawn.set(box, { shows, plot: draw(box) });
    }
  }

  update();
  dark.addEventListener("change", update);
  document.fonts.addEventListener("loadingdone", update); // a canvas keeps the font it was drawn in
  document.addEventListener("porthole:updated", update);
  new ResizeObserver(() => requestAnimationFrame(update)).observe(document.getElementById("main"));
})();

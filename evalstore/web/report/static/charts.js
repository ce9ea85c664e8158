// Vega-Lite specifications for the report. Users' text is only ever data: never a field's name,
// an expression or markup.
const [BLUE, GREY, ORANGE] = ["#0072b2", "#66717e", "#d55e00"];
const CONFIG = {
  font: getComputedStyle(document.body).fontFamily,
  background: "transparent",
  view: { stroke: null },
  axis: { labelFontSize: 12, titleFontWeight: "normal", titleColor: GREY, gridColor: "#e8ebee" },
  axisQuantitative: { tickCount: 5, labelSeparation: 10 },
};

const number = (field, more) => ({ field, type: "quantitative", ...more });
const name = (field, more) => ({ field, type: "nominal", ...more });
const dataOf = (node) => JSON.parse(node.querySelector(":scope > script").textContent);

// Rows have `label`, `value`, `ci_low`, `ci_high`, `color` and perhaps `side`, `baseline`.
function intervalPlot(rows, axis, line, width) {
  const values = rows.map((row, place) => ({ ...row, key: `${place} ${row.label}` }));
  const x = { title: axis, scale: { zero: false, nice: false, padding: 12 } };
  const shared = {
    y: name("key", {
      sort: values.map((row) => row.key),
      title: null,
      axis: {
        labelExpr: "slice(datum.value, indexof(datum.value, ' ') + 1)",
        labelLimit: Math.min(300, width * 0.47),
        ticks: false,
        domain: false,
        labelPadding: 6,
      },
    }),
    color: name("color", { scale: null }),
    tooltip: [name("label", { title: "name" }), ...["value", "ci_low", "ci_high"].map((field) => number(field, { format: ".4~f" }))],
  };
  const layer = [
    { mark: { type: "rule", strokeWidth: 2 }, encoding: { ...shared, x: number("ci_low", x), x2: { field: "ci_high" } } },
    {
      mark: { type: "point", size: 55, opacity: 1, strokeWidth: 2 },
      encoding: { ...shared, x: number("value", x), fill: { condition: { test: "datum.baseline", value: "white" }, ...shared.color } },
    },
    { mark: { type: "text", align: "left", dx: 4, x: "width", fontSize: 11 }, encoding: { ...shared, text: name("side") } },
  ];
  if (line) {
    const at = { data: { values: [line] }, encoding: { x: number("at", x) } };
    layer.unshift({ ...at, mark: { type: "rule", strokeDash: [4, 3], color: ORANGE } });
    layer.push({ ...at, mark: { type: "text", text: line.label, y: -6, color: ORANGE, fontSize: 11 } });
  }
  return { data: { values }, height: 21 * values.length, layer };
}

const charts = {
  intervals({ rows, chance, axis }, width) {
    const ends = rows.flatMap((row) => [row.ci_low ?? row.value, row.ci_high ?? row.value]);
    const [low, high] = [Math.min(...ends), Math.max(...ends)];
    // A chance value far off would squeeze the intervals, so then it is only named.
    const near = chance !== null && Math.max(low - chance, chance - high) <= high - low;
    const title = chance === null || near ? axis : `${axis} (chance: ${+chance.toPrecision(3)})`;
    const plotted = rows.map((row, place) => ({
      ...row,
      label: row.entrant,
      color: row.tier === 1 ? BLUE : GREY,
      side: row.tier && row.tier !== rows[place - 1]?.tier ? `tier ${row.tier}` : "",
    }));
    return intervalPlot(plotted, title, near && { at: chance, label: "chance" }, width);
  },

  effects({ rows, axis }, width) {
    const plotted = rows.map((row) => ({
      ...row,
      label: `${row.change} (${row.with})`,
      color: row.ci_low > 0 || row.ci_high < 0 ? BLUE : GREY,
      side: "",
    }));
    return intervalPlot(plotted, axis, { at: 0, label: "no change" }, width);
  },

  map(points, width, node) {
    const { titles, groups, legend } = dataOf(node.closest(".maps"));
    const values = points.map(([x, y, place]) => ({ x, y, title: titles[place], ...legend[groups[place]] }));
    const place = { axis: null, scale: { domain: [-20, 1020], nice: false } };
    return {
      data: { values },
      height: width,
      mark: { type: "point", filled: true, size: values.length > 200 ? 24 : 60, opacity: 0.7 },
      encoding: {
        x: number("x", place),
        y: number("y", place),
        color: name("color", { scale: null }),
        shape: name("shape", { scale: null }),
        tooltip: [name("title"), name("name", { title: "category" })],
      },
    };
  },

  confusion(rows, width) {
    const domain = [...new Set(rows.flatMap((row) => [row.category, row.neighbor_category]))].sort();
    const side = (field, axis) => name(field, { title: null, scale: { domain }, axis: { labelLimit: width * 0.28, domain: false, ticks: false, ...axis } });
    const percent = { calculate: "datum.share < 0.005 ? '' : format(100 * datum.share, '.0f')", as: "percent" };
    return {
      data: { values: rows },
      transform: [percent],
      height: Math.min(34 * domain.length, width * 0.72),
      encoding: {
        x: side("neighbor_category", { labelAngle: -45 }),
        y: side("category"),
        tooltip: [name("category"), name("neighbor_category", { title: "neighbours in" }), number("share", { format: ".1%" })],
      },
      layer: [
        { mark: "rect", encoding: { color: number("share", { legend: null, scale: { domain: [0, 1], type: "sqrt", range: ["#ffffff", "#005a8f"], interpolate: "rgb" } }) } },
        { mark: { type: "text", fontSize: 11 }, encoding: { text: name("percent"), color: { condition: { test: "datum.share > 0.4", value: "white" }, value: "#1c2430" } } },
      ],
    };
  },

  scatter({ scorer, criterion, points }, width) {
    const values = points.map(([score, human, system]) => ({ score, human, system }));
    const scale = { zero: false, padding: 8, nice: false };
    return {
      data: { values },
      height: width * 0.7,
      mark: { type: "circle", color: BLUE, size: 28, opacity: values.length > 200 ? 0.25 : 0.6 },
      encoding: {
        x: number("score", { title: scorer, scale }),
        y: number("human", { title: `people's ${criterion}`, scale }),
        tooltip: [name("system"), number("score"), number("human")],
      },
    };
  },
};

// A chart is drawn when it first has a width, and again when that changes.
const drawn = new WeakMap();
const sizes = new ResizeObserver((entries) => {
  for (const { target: node, contentRect } of entries) {
    const width = Math.floor(contentRect.width);
    if (!width || drawn.get(node)?.width === width) continue;
    const box = drawn.get(node)?.box ?? document.createElement("div");
    drawn.set(node, { width, box });
    const spec = charts[node.dataset.kind](dataOf(node), width, node);
    const renderer = ["map", "scatter"].includes(node.dataset.kind) ? "canvas" : "svg";
    // `ast` interprets Vega's expressions, so that the page need not allow eval.
    const options = { actions: false, ast: true, renderer, config: CONFIG };
    requestAnimationFrame(() => {
      node.append(box);
      vegaEmbed(box, { ...spec, width, autosize: { type: "fit-x", contains: "padding" } }, options);
    });
  }
});
for (const node of document.querySelectorAll(".chart")) sizes.observe(node);

for (const chooser of document.querySelectorAll(".chooser")) {
  const menu = chooser.querySelector("select");
  const show = () => {
    const panels = chooser.querySelectorAll(":scope > .panel");
    panels.forEach((panel, place) => (panel.hidden = place !== menu.selectedIndex));
  };
  menu.addEventListener("change", show);
  show();
}

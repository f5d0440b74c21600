const DETAIL_BELOW_M_PER_PIXEL = 500;
const MOST_LABELS = 40;
const data = JSON.parse(document.getElementById("data").textContent);
const element = (id) => document.getElementById(id);
const rows = [...document.querySelectorAll("#fires tbody tr")];
const cards = [...document.querySelectorAll(".card")];
const map = new WebMap(restyle);
const source = (columns) => new Bokeh.ColumnDataSource({ data: columns });
const points = ([x, y], style, more = {}) =>
  map.figure.scatter({ x: { field: "x" }, y: { field: "y" }, source: source({ x, y, ...more }), ...style });

// A band is one level's rings with the next level's cut out of them, which even-odd filling does.
function bands(outlines, ground) {
  const columns = { xs: [], ys: [], colour: [] };
  outlines.forEach((outline, index) => {
    const next = outlines[index + 1];
    const rings = [...outline[ground], ...(next?.level === outline.level + 1 ? next[ground] : [])];
    if (!rings.length) return;
    // Bokeh culls a polygon by its first ring, so that one is a line across all the others.
    for (const [axis, name] of ["xs", "ys"].entries()) {
      const all = rings.flatMap((ring) => ring[axis]);
      const span = [all.reduce((a, b) => Math.min(a, b)), all.reduce((a, b) => Math.max(a, b))];
      columns[name].push([[span, ...rings.map((ring) => ring[axis])]]);
    }
    columns.colour.push(data.colours[ground][outline.level]);
  });
  const style = { fill_color: { field: "colour" }, fill_alpha: 0.85, line_color: null };
  return map.figure.multi_polygons({ xs: { field: "xs" }, ys: { field: "ys" }, source: source(columns), ...style });
}

function assetLayers({ lines, points: where, colour }) {
  const columns = { xs: lines.map((line) => line[0]), ys: lines.map((line) => line[1]) };
  return [
    map.figure.multi_line({ xs: { field: "xs" }, ys: { field: "ys" }, source: source(columns), line_color: colour, line_width: 1.5 }),
    points(where, { marker: "square", size: 8, fill_color: colour, line_color: "#fff" }),
  ];
}

// Names in view, the most important first, leaving out any that would overlap an earlier one.
function relabel(detailed) {
  const perPixel = (map.x.end - map.x.start) / map.view.frame.bbox.width;
  const kept = { x: [], y: [], text: [], colour: [] };
  for (const { points: [xs, ys], names, colour } of detailed ? [data.assets, data.places].filter(Boolean) : []) {
    names.forEach((name, index) => {
      const [x, y] = [xs[index], ys[index]];
      if (kept.x.length >= MOST_LABELS || x < map.x.start || x > map.x.end || y < map.y.start || y > map.y.end) return;
      const clashes = (text, other) =>
        text === name || (Math.abs(kept.x[other] - x) < 100 * perPixel && Math.abs(kept.y[other] - y) < 16 * perPixel);
      if (kept.text.some(clashes)) return;
      Object.entries({ x, y, text: name, colour: colour ?? "#1f2328" }).forEach(([key, value]) => kept[key].push(value));
    });
  }
  if (JSON.stringify(kept) !== JSON.stringify(labels.data)) labels.data = kept;
}

const dots = ({ points: where, colour }) => points(where, { fill_color: colour, line_color: null, visible: false });
const [oldest, ...newer] = [...data.detections].reverse();
const scar = dots(oldest);
const areas = [bands(data.outlines, "old"), bands(data.outlines, "new")];
const earlierAreas = data.previous ? [bands(data.previous.outlines, "new")] : [];
const fronts = newer.map(dots);
const outcome = data.previous
  ? [dots({ points: data.previous.foreseen, colour: "#111111" }), dots({ points: data.previous.missed, colour: "#0057ff" })]
  : [];
const landmarks = [
  points(data.places.points, { size: 5, fill_color: "#fff", line_color: "#1f2328" }),
  ...(data.assets ? assetLayers(data.assets) : []),
];
const labels = source({ x: [], y: [], text: [], colour: [] });
map.figure.text({
  x: { field: "x" }, y: { field: "y" }, text: { field: "text" }, text_color: { field: "colour" }, source: labels,
  x_offset: 7, text_baseline: "middle", text_font_size: "11px", background_fill_color: "#fff", background_fill_alpha: 0.7,
});
const fixed = points(data.fixed, { marker: "x", size: 7, line_color: "#59636e", visible: false });
const markers = points(
  data.centres,
  { size: { field: "size" }, fill_color: "#fd8d3c", fill_alpha: 0.6, line_color: "#800026", line_width: 0.7 },
  { size: data.growth.map((hectares) => Math.min(30, 4 + Math.sqrt(hectares) / 3)) },
);

function restyle(metresPerPixel) {
  const detailed = metresPerPixel < DETAIL_BELOW_M_PER_PIXEL;
  const size = (metres) => Math.min(Math.max(Math.round((2 * metres) / metresPerPixel) / 2, 1.5), metres / 18);
  const past = element("show-previous")?.checked ?? false;
  const near = metresPerPixel < 6 * DETAIL_BELOW_M_PER_PIXEL;
  element("legend").hidden = past;
  if (data.previous) element("previous-legend").hidden = !past;
  markers.visible = !detailed && !past;
  for (const layer of landmarks) layer.visible = detailed;
  relabel(detailed);
  fixed.visible = detailed || !rows.length;
  for (const layer of areas) layer.visible = near && !past;
  for (const layer of earlierAreas) layer.visible = past;
  for (const layer of [scar, ...fronts, ...outcome]) {
    layer.visible = outcome.includes(layer) ? past : detailed && !past && element("show-detections").checked;
    const wanted = size(layer === scar ? 260 : 130);
    if (layer.glyph.size.value !== wanted) layer.glyph.size = { value: wanted };
  }
}

function choose(index) {
  rows.forEach((row, other) => row.classList.toggle("chosen", other === index));
  cards.forEach((card, other) => (card.hidden = other !== index));
  map.fit(data.views[index]);
  element("frame").scrollIntoView({ block: "nearest" });
}

// Tapping near a marker opens that fire.
function tap({ x, y }) {
  const [xs, ys] = data.centres;
  const reach = (20 * (map.x.end - map.x.start)) / map.view.frame.bbox.width;
  const index = xs.findIndex((_, each) => Math.hypot(xs[each] - x, ys[each] - y) < reach);
  if (index < 0 || !markers.visible) return;
  rows[index].scrollIntoView({ block: "nearest" });
  choose(index);
}

function everything() {
  if (!data.views.length) return [-2e7, -7e6, 2e7, 1.2e7];
  const side = (index, pick) => data.views.reduce((best, view) => pick(best, view[index]), data.views[0][index]);
  const [west, south, east, north] = [Math.min, Math.min, Math.max, Math.max].map((pick, index) => side(index, pick));
  const margin = 0.03 * Math.max(east - west, north - south);
  return [west - margin, south - margin, east + margin, north + margin];
}

if (element("lapsed")) element("lapsed").hidden = Date.now() < Date.parse(data.validUntil);
rows.forEach((row, index) => row.addEventListener("click", () => choose(index)));
element("zoom-in").onclick = () => map.zoom(2);
element("zoom-out").onclick = () => map.zoom(0.5);
element("zoom-all").onclick = () => map.fit(everything());
for (const input of document.querySelectorAll("input")) input.onchange = () => map.changed();
for (const button of document.querySelectorAll("[data-choose]")) {
  button.onclick = () => {
    if (data.previous) element("previous" in button.dataset ? "show-previous" : "show-today").checked = true;
    const index = rows.findIndex((row) => row.dataset.fire === button.dataset.choose);
    if (index >= 0) choose(index);
    map.changed();
    element("frame").scrollIntoView({ block: "nearest" });
  };
}
map.figure.on_event("tap", tap);
map.show(everything()).then(() => (document.body.dataset.ready = "true"));

const DETAIL_BELOW_M_PER_PIXEL = 500;
const data = JSON.parse(document.getElementById("data").textContent);
const element = (id) => document.getElementById(id);
const rows = [...document.querySelectorAll("#fires tbody tr")];
const map = new WebMap(restyle);
const source = (columns) => new Bokeh.ColumnDataSource({ data: columns });
const points = ([x, y], style, more = {}) =>
  map.figure.scatter({ x: { field: "x" }, y: { field: "y" }, source: source({ x, y, ...more }), ...style });

// A band is one level's rings with the next level's cut out of them, which even-odd filling does.
function bands(ground) {
  const columns = { xs: [], ys: [], colour: [] };
  data.outlines.forEach((outline, index) => {
    const next = data.outlines[index + 1];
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

const dots = ({ points: where, colour }) => points(where, { fill_color: colour, line_color: null, visible: false });
const [oldest, ...newer] = [...data.detections].reverse();
const scar = dots(oldest);
const areas = [bands("old"), bands("new")];
const fronts = newer.map(dots);
const fixed = points(data.fixed, { marker: "x", size: 7, line_color: "#59636e", visible: false });
const markers = points(
  data.centres,
  { size: { field: "size" }, fill_color: "#fd8d3c", fill_alpha: 0.6, line_color: "#800026", line_width: 0.7 },
  { size: data.growth.map((hectares) => Math.min(30, 4 + Math.sqrt(hectares) / 3)) },
);

function restyle(metresPerPixel) {
  const detailed = metresPerPixel < DETAIL_BELOW_M_PER_PIXEL;
  const size = (metres) => Math.min(Math.max(Math.round((2 * metres) / metresPerPixel) / 2, 1.5), metres / 18);
  markers.visible = !detailed;
  fixed.visible = detailed || !rows.length;
  for (const layer of areas) layer.visible = metresPerPixel < 6 * DETAIL_BELOW_M_PER_PIXEL;
  for (const layer of [scar, ...fronts]) {
    layer.visible = detailed && element("show-detections").checked;
    const wanted = size(layer === scar ? 260 : 130);
    if (layer.glyph.size.value !== wanted) layer.glyph.size = { value: wanted };
  }
}

function choose(index) {
  rows.forEach((row, other) => row.classList.toggle("chosen", other === index));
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
element("show-detections").onchange = () => map.changed();
map.figure.on_event("tap", tap);
map.show(everything()).then(() => (document.body.dataset.ready = "true"));

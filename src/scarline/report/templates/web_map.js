// A pannable Web Mercator map with a true scale bar, in the elements #map and #scale.
const EARTH_RADIUS = 6378137;
const latitudeAt = (y) => Math.atan(Math.sinh(y / EARTH_RADIUS));

class WebMap {
  constructor(onChange) {
    this.onChange = onChange;
    this.x = new Bokeh.Range1d({ start: -2e7, end: 2e7 });
    this.y = new Bokeh.Range1d({ start: -1e7, end: 1e7 });
    const wheel = new Bokeh.WheelZoomTool({ zoom_on_axis: false });
    this.figure = Bokeh.Plotting.figure({
      x_range: this.x,
      y_range: this.y,
      x_axis_type: "mercator",
      y_axis_type: "mercator",
      sizing_mode: "stretch_both",
      tools: [new Bokeh.PanTool(), wheel],
      active_scroll: wheel,
      toolbar_location: null,
      background_fill_color: "#f7f6f3",
      min_border: 0,
      min_border_left: 26,
      min_border_bottom: 26,
    });
    this.figure.yaxis.major_label_orientation = "vertical";
    const tiles = new Bokeh.WMTSTileSource({ url: "https://tile.opentopomap.org/{Z}/{X}/{Y}.png", max_zoom: 15 });
    this.base = new Bokeh.TileRenderer({ tile_source: tiles, alpha: 0.4 });
  }

  async show(box) {
    this.view = await Bokeh.Plotting.show(this.figure, "#map");
    await this.view.ready;
    this.fit(box);
    this.y.change.connect(() => requestAnimationFrame(() => this.changed()));
    this.figure.properties.inner_width.change.connect(() => this.zoom(1));
    this.figure.properties.inner_height.change.connect(() => this.zoom(1));
    this.changed();
    // Added last, because Bokeh waits for tiles, and they may never come.
    if (navigator.onLine) this.figure.renderers = [this.base, ...this.figure.renderers];
  }

  // Both axes keep one scale, whatever the shape of the box or the window.
  fit([west, south, east, north]) {
    const { width, height } = this.view.frame.bbox;
    if (!(width > 0 && height > 0)) return; // as while the window is being resized or printed
    const perPixel = Math.max((east - west) / width, (north - south) / height);
    const [x, y] = [(west + east) / 2, (south + north) / 2];
    this.x.setv({ start: x - (perPixel * width) / 2, end: x + (perPixel * width) / 2 });
    this.y.setv({ start: y - (perPixel * height) / 2, end: y + (perPixel * height) / 2 });
  }

  zoom(factor) {
    const [x, y] = [(this.x.start + this.x.end) / 2, (this.y.start + this.y.end) / 2];
    const half = (this.x.end - this.x.start) / 2 / factor;
    this.fit([x - half, y, x + half, y]);
  }

  changed() {
    if (!(this.view.frame.bbox.width > 0)) return;
    const stretch = 1 / Math.cos(latitudeAt((this.y.start + this.y.end) / 2));
    const metresPerPixel = (this.x.end - this.x.start) / this.view.frame.bbox.width / stretch;
    const power = 10 ** Math.floor(Math.log10(130 * metresPerPixel));
    const metres = power * [5, 2, 1].find((step) => step * power <= 130 * metresPerPixel);
    const bar = document.getElementById("scale");
    bar.style.width = `${metres / metresPerPixel}px`;
    bar.textContent = metres >= 1000 ? `${metres / 1000} km` : `${metres} m`;
    this.onChange(metresPerPixel);
  }
}

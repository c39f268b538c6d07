// One dump, drawn. The pointer or the arrow keys choose a cell.
import { chart, marks } from "./chart.js";
import { bold, div, element, fill, lines, showTip } from "./dom.js";
import { HeatCells, MISMATCH_COLOUR, NON_FINITE_COLOUR } from "./heat_cells.js";
import { swatch } from "./theme.js";
import { counted, countText } from "./units.js";

/** Past this many, rings around marked cells would hide the picture. */
const MOST_RINGS = 64;
const CELL_MOVES = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

/** Powers of two, which is where warps, tiles and blocks begin. */
function binaryTicks(count, most) {
  return d3.range(0, count, 2 ** Math.max(0, Math.ceil(Math.log2(count / most))));
}

class HeatMap {
  constructor(map, title) {
    this.cells = new HeatCells(map);
    const { across, down } = this.cells;
    // Threads are many and their elements few, so threads run along the page.
    this.isTurned = this.cells.isFragment && down > across;
    this.size = this.isTurned ? [down, across] : [across, down];
    const side = Math.min(28, 1000 / this.size[0], 420 / this.size[1]);
    const width = Math.max(side * this.size[0], 160);
    const height = Math.max(side * this.size[1], Math.min(160, 24 * this.size[1]));
    const lineAxis = {
      title: this.cells.lineTitle(),
      tick: (at) => this.cells.lineTick(at * map.line_step),
    };
    const columnAxis = {
      title: this.cells.columnTitle(),
      tick: (at) => countText(at * map.column_step * map.stride),
    };
    const [x, y] = this.isTurned ? [lineAxis, columnAxis] : [columnAxis, lineAxis];
    this.x = d3.scaleLinear().domain([-0.5, this.size[0] - 0.5]);
    this.y = d3.scaleLinear().domain([this.size[1] - 0.5, -0.5]);
    const left = 80;
    this.svg = chart({
      title,
      width: left + width + 24,
      height: height + 48,
      left,
      x: { ...x, scale: this.x, ticks: binaryTicks(this.size[0], width / 60) },
      y: { ...y, scale: this.y, ticks: binaryTicks(this.size[1], height / 24) },
    });
    const frame = {
      x: left,
      y: this.y(-0.5),
      width,
      height,
      preserveAspectRatio: "none",
      href: this.picture(),
    };
    marks(this.svg, "image", [map], frame)
      .on("mousemove", () => this.hover())
      .on("mouseleave", () => showTip());
    this.ringMarked(side);
    this.cursor = marks(this.svg, "circle", [map], {
      class: "curve",
      r: 0,
      "pointer-events": "none",
    });
    this.chosen = element("div", { class: "name", "aria-live": "polite" });
    this.at = this.spotOf(this.marked()[0] ?? 0);
    this.svg.attr("tabindex", 0).on("keydown", () => this.press(d3.event));
  }

  cellAt([x, y]) {
    return this.isTurned ? x * this.cells.across + y : y * this.cells.across + x;
  }

  spotOf(cell) {
    const spot = [cell % this.cells.across, Math.floor(cell / this.cells.across)];
    return this.isTurned ? spot.reverse() : spot;
  }

  marked() {
    return d3
      .range(this.cells.texts.length)
      .filter((cell) => this.cells.isNonFinite(cell) || this.cells.mismatches.has(cell));
  }

  picture() {
    const canvas = element("canvas", { width: this.size[0], height: this.size[1] });
    const context = canvas.getContext("2d");
    const image = context.createImageData(...this.size);
    for (let cell = 0; cell < this.cells.texts.length; cell++) {
      const [x, y] = this.spotOf(cell);
      const { r, g, b, opacity } = d3.rgb(this.cells.colourOf(cell));
      image.data.set([r, g, b, 255 * opacity], 4 * (y * this.size[0] + x));
    }
    context.putImageData(image, 0, 0);
    return canvas.toDataURL();
  }

  /** One small cell is easy to miss, and colour alone is no mark for everyone. */
  ringMarked(side) {
    const marked = this.marked();
    marks(this.svg, "circle", marked.length <= MOST_RINGS ? marked : [], {
      class: "ring",
      cx: (cell) => this.x(this.spotOf(cell)[0]),
      cy: (cell) => this.y(this.spotOf(cell)[1]),
      r: Math.max(5, side / 4),
      fill: (cell) => this.cells.colourOf(cell),
      stroke: (cell) => (this.cells.isNonFinite(cell) ? "white" : "black"),
      "stroke-width": 1.5,
      "pointer-events": "none",
    });
  }

  clamped(spot) {
    return spot.map((at, axis) => Math.max(0, Math.min(Math.round(at), this.size[axis] - 1)));
  }

  hover() {
    const [x, y] = d3.mouse(this.svg.node());
    const spot = this.clamped([this.x.invert(x), this.y.invert(y)]);
    showTip(d3.event, lines(this.cells.describe(this.cellAt(spot))));
  }

  press(event) {
    const move = CELL_MOVES[event.key];
    if (move) {
      event.preventDefault();
      this.at = this.clamped(
        this.at.map((at, axis) => at + (this.chosen.textContent ? move[axis] : 0)),
      );
      this.cursor.attr("cx", this.x(this.at[0])).attr("cy", this.y(this.at[1])).attr("r", 8);
      fill(this.chosen, this.cells.describe(this.cellAt(this.at)).join(": "));
    }
  }
}

function heatLegend(map, cells) {
  const ramp = `linear-gradient(to right, ${d3.quantize(d3.interpolateViridis, 8)})`;
  const end = (value) => String(Number(value.toPrecision(6)));
  const [low, high] = cells.extent;
  const nonFinite = map.non_finite_count;
  const key = (count, colour, text) => count > 0 && bold(swatch(colour), text);
  return div(
    "columns",
    low !== undefined &&
      element(
        "span",
        {},
        `${map.type.startsWith("complex") ? "magnitude " : ""}${end(low)} `,
        element("span", { class: "swatch", style: `width: 120px; background: ${ramp}` }),
        end(high),
      ),
    key(nonFinite, NON_FINITE_COLOUR, `${countText(nonFinite)} NaN or infinite`),
    key(map.mismatch_count, MISMATCH_COLOUR, counted(map.mismatch_count, "mismatch", "mismatches")),
  );
}

export function heatMap(map, title) {
  const { svg, cells, chosen } = new HeatMap(map, title);
  const pooled =
    map.line_step * map.column_step > 1 &&
    `A cell covers ${map.line_step} × ${map.column_step} values. It shows a mismatch or a NaN among them, or else the largest in magnitude.`;
  const facts = `${counted(map.value_count, "value", "values")} of ${map.type}, from ${map.source}.`;
  return [
    heatLegend(map, cells),
    element("figure", {}, svg.node()),
    chosen,
    div("muted small", lines([facts, pooled])),
  ];
}

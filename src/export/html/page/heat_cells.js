// A heat map's cells: their values, colours and places.
import { countText } from "./units.js";

export const NON_FINITE_COLOUR = "#ff2bd6";
export const MISMATCH_COLOUR = "#ff3b1d";

/** The number in a cell's text, or the magnitude of a complex one. "nan" and "inf" give NaN. */
function numberIn(text) {
  const parts = text.match(/^(.*[^e])([+-].*)i$/);
  return parts ? Math.hypot(Number(parts[1]), Number(parts[2])) : Number(text);
}

export class HeatCells {
  constructor(map) {
    this.map = map;
    this.texts = map.values.split(" ");
    this.numbers = this.texts.map((text) => (text === "" ? undefined : numberIn(text)));
    this.across = Math.ceil(map.columns / map.column_step);
    this.down = Math.ceil(map.lines / map.line_step);
    this.mismatches = new Map(
      map.mismatches.map(([cell, expected, hasNonFinite]) => [cell, { expected, hasNonFinite }]),
    );
    this.extent = d3.extent(this.numbers.filter(Number.isFinite));
    this.isFragment = map.kind === "fragment";
    this.hasLines = this.isFragment || map.has_rows || map.is_wrapped;
  }

  isNonFinite(cell) {
    return (
      this.mismatches.get(cell)?.hasNonFinite ??
      (this.texts[cell] !== "" && !Number.isFinite(this.numbers[cell]))
    );
  }

  colourOf(cell) {
    if (this.isNonFinite(cell)) {
      return NON_FINITE_COLOUR;
    }
    if (this.mismatches.has(cell)) {
      return MISMATCH_COLOUR;
    }
    // The values are halved, since the difference of two large ones may overflow.
    const [low, high] = this.extent.map((end) => end / 2);
    const share = high > low ? (this.numbers[cell] / 2 - low) / (high - low) : 0.5;
    return this.texts[cell] === "" ? "transparent" : d3.interpolateViridis(share);
  }

  /** Where a line comes from: its block, and its thread or its row in that block. */
  lineOrigin(line) {
    const stretch = this.map.stretches.findLast(([first]) => first <= line);
    return (
      stretch && {
        block: stretch[1],
        within: line - stretch[0] + (this.isFragment ? stretch[2] : 0),
      }
    );
  }

  lineTitle() {
    const { kind, has_rows: hasRows, stretches } = this.map;
    const unit = this.isFragment ? "thread" : hasRows ? "row" : "first element of the line";
    if (kind === "host") {
      return this.hasLines ? unit : "array";
    }
    if (stretches.length === 0) {
      return "line, block after block";
    }
    return this.hasLines ? `block : ${unit}` : "block";
  }

  lineTick(line) {
    const origin = this.lineOrigin(line);
    if (!origin) {
      return countText(line);
    }
    const within = origin.within * (this.map.is_wrapped ? this.map.columns * this.map.stride : 1);
    if (this.map.kind === "host") {
      return countText(within);
    }
    return this.hasLines ? `${origin.block} : ${within}` : String(origin.block);
  }

  columnTitle() {
    return this.map.has_rows ? "column" : this.map.is_wrapped ? "element in the line" : "element";
  }

  placeText(line, column) {
    const { kind, has_rows: hasRows, columns, stride } = this.map;
    const origin = this.lineOrigin(line);
    if (!origin) {
      return `line ${line}, ${this.columnTitle()} ${column * stride}`;
    }
    const block = kind === "host" ? "" : `block ${origin.block}, `;
    if (this.isFragment) {
      const thread = origin.within;
      return `${block}thread ${thread} (warp ${thread >> 5}, lane ${thread & 31}), element ${column * stride}`;
    }
    return (
      block +
      (hasRows
        ? `row ${origin.within}, column ${column * stride}`
        : `element ${(origin.within * columns + column) * stride}`)
    );
  }

  describe(cell) {
    const { line_step: lineStep, column_step: columnStep } = this.map;
    const place = this.placeText(
      Math.floor(cell / this.across) * lineStep,
      (cell % this.across) * columnStep,
    );
    const mismatch = this.mismatches.get(cell);
    const value = this.texts[cell] || "no value";
    return [
      mismatch ? `${value}, expected ${mismatch.expected}` : value,
      lineStep * columnStep > 1 ? `among ${lineStep} × ${columnStep} values from ${place}` : place,
    ];
  }
}

// Each cost model against the samples that it was fitted to.
import { chart, logScale, marks } from "./chart.js";
import { bold, button, element, heading, lines, note, section } from "./dom.js";
import {
  counted,
  countText,
  durationText,
  durationTick,
  numberTick,
  percentText,
} from "./units.js";

const FIRST_MODELS = 6;

/** With one free size, time is drawn over that. With more, it is drawn over the prediction. */
function acrossOf(plot) {
  const free = plot.axes.filter((axis) => axis.is_free);
  if (free.length > 1) {
    return { title: "predicted time", tick: durationTick, of: (size) => size.predicted };
  }
  const { name, index } = free[0];
  const title = name.length === 1 ? `size ${name} (elements)` : `${name} of one call`;
  return { title, tick: numberTick, of: (size) => Math.max(size.sizes[index], 1) };
}

function modelChart(plot) {
  const across = acrossOf(plot);
  const sizes = plot.sizes.map(([own, [low, predicted, high], times]) => ({
    sizes: own,
    low,
    predicted,
    high,
    times,
  }));
  sizes.sort((a, b) => across.of(a) - across.of(b));
  const x = logScale(sizes.map(across.of));
  const y = logScale(sizes.flatMap((size) => [size.low, size.high, ...size.times]));
  const svg = chart({
    title: `The model of ${plot.name} against its samples`,
    width: 400,
    height: 260,
    x: { scale: x, ...across },
    y: { scale: y, title: "measured time", tick: durationTick },
  });
  const atX = (size) => x(across.of(size));
  const atY = (key) => (size) => y(size[key]);
  marks(svg, "path", [sizes], {
    class: "band",
    d: d3.area().x(atX).y0(atY("low")).y1(atY("high")),
  });
  marks(svg, "path", [sizes], { class: "curve", d: d3.line().x(atX).y(atY("predicted")) });
  const samples = sizes.flatMap((size) => size.times.map((ns) => ({ size, ns })));
  const dot = {
    class: "mark",
    r: 2.5,
    opacity: 0.55,
    cx: ({ size }) => atX(size),
    cy: ({ ns }) => y(ns),
  };
  marks(svg, "circle", samples, dot, ({ size, ns }) => [
    plot.axes.map(({ name, index }) => `${name} = ${countText(size.sizes[index])}`).join(", "),
    `measured ${durationText(ns)}`,
    `predicted ${durationText(size.predicted)} (${durationText(size.low)} to ${durationText(size.high)})`,
  ]);
  return svg.node();
}

function modelFigure(plot) {
  const thinned = plot.one_in > 1 ? ` (one launch in ${countText(plot.one_in)})` : "";
  return element(
    "figure",
    {},
    element("figcaption", { class: "name" }, bold(plot.name)),
    modelChart(plot),
    element(
      "figcaption",
      { class: "muted small" },
      lines([
        `Error at sizes held out: median ${percentText(plot.median_error)}, p90 ${percentText(plot.p90_error)}`,
        `${counted(plot.samples, "sample", "samples")}${thinned}; ${plot.coverage}`,
        plot.device,
      ]),
    ),
  );
}

export function modelsSection({ plots, left_out: leftOut, unfitted }) {
  const notes = [
    plots.length > 0 &&
      "The line is the model, and nine launches in ten should fall in the band. The dots are samples, from each size's fastest to its slowest.",
    leftOut > 0 && `${counted(leftOut, "model", "models")} with less time did not fit on the page.`,
    unfitted > 0 &&
      `${counted(unfitted, "kernel or transfer", "kernels or transfers")} ran at too few sizes for a model; \`kerntap model fit\` says what each needs.`,
  ].filter(Boolean);
  const figures = element(
    "div",
    { class: "columns", tabindex: -1 },
    plots.slice(0, FIRST_MODELS).map(modelFigure),
  );
  const more = button(`Show ${plots.length - FIRST_MODELS} more`, () => {
    figures.append(...plots.slice(FIRST_MODELS).map(modelFigure));
    figures.focus({ preventScroll: true });
    more.remove();
  });
  return (
    notes.length > 0 &&
    section(
      "models",
      "Models",
      heading("Cost models"),
      note(notes.join(" ")),
      figures,
      plots.length > FIRST_MODELS && more,
    )
  );
}

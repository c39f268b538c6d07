// What a kernel's row opens on: all that `kerntap show` says, with a histogram.
import { chart, logScale, marks, scaleFromZero } from "./chart.js";
import { div, element, note, paragraph, subheading, textTable } from "./dom.js";
import { kernelColour } from "./theme.js";
import { counted, durationText, durationTick, numberTick } from "./units.js";

function histogram(kernel, { from_ns: from, counts, quantiles }) {
  const edges = [...from, kernel.max_ns].map((ns) => Math.max(ns, 1));
  const x = logScale(edges, 1.1);
  const y = scaleFromZero(d3.max(counts));
  const svg = chart({
    title: `The times of ${kernel.name}`,
    width: 520,
    height: 190,
    left: 52,
    x: { scale: x, title: "time of one call", tick: durationTick },
    y: { scale: y, title: "calls", tick: numberTick, isWhole: true },
  });
  const heightOf = (bin) => (counts[bin] > 0 ? Math.max(y(0) - y(counts[bin]), 1.5) : 0);
  const bar = {
    fill: kernelColour(kernel.place),
    x: (bin) => x(edges[bin]),
    y: (bin) => y(0) - heightOf(bin),
    width: (bin) => Math.max(x(edges[bin + 1]) - x(edges[bin]) - 1, 3),
    height: heightOf,
  };
  marks(svg, "rect", d3.range(counts.length), bar, (bin) => [
    counted(counts[bin], "call", "calls"),
    `${durationText(edges[bin])} to ${durationText(edges[bin + 1])}`,
  ]);
  return element(
    "figure",
    { class: "histogram" },
    svg.node(),
    element("figcaption", { class: "muted small" }, quantiles),
  );
}

function labelled(title, pairs) {
  const entry = ([label, text]) => [element("dt", {}, label), element("dd", {}, text)];
  return pairs.length > 0 && [subheading(title), element("dl", {}, pairs.map(entry))];
}

export function kernelDetails(kernel, details, timeline) {
  const name = div("name", kernel.long_name);
  if (!details) {
    return [name, note("The page has no room for its details; `kerntap show` gives them.")];
  }
  return [
    name,
    div("bar", paragraph(details.headline), timeline.kernelButton(kernel)),
    div(
      "columns",
      details.histogram && histogram(kernel, details.histogram),
      div(
        "beside",
        labelled("Resources", details.resources),
        Array.isArray(details.roofline)
          ? labelled("Roofline", details.roofline)
          : paragraph(details.roofline, "muted"),
      ),
    ),
    details.origins.map((table, index) => textTable(index === 0 ? "Launched from" : "", table)),
    textTable("Shapes", details.setups),
    paragraph(details.past_limit, "muted"),
  ];
}

// How several ranks or processes share the time.
import { chart, marks, scaleFromZero } from "./chart.js";
import { div, element, heading, paragraph, section, textTable } from "./dom.js";
import { durationText, durationTick } from "./units.js";

function workerBars(workers) {
  const most = d3.max(workers, ([, ns]) => ns);
  const mean = d3.mean(workers, ([, ns]) => ns);
  const x = d3
    .scaleBand()
    .domain(d3.range(workers.length))
    .padding(workers.length < 100 ? 0.2 : 0);
  const y = scaleFromZero(Math.max(most, 1));
  const svg = chart({
    title: "The time that each spent in kernels",
    width: Math.min(1100, 360 + 24 * workers.length),
    height: 220,
    x: {
      scale: x,
      title: workers[0][0].startsWith("rank") ? "rank" : "process id",
      ticks: d3.range(0, workers.length, Math.ceil(workers.length / 10)),
      tick: (index) => workers[index][0].split(" ")[1],
    },
    y: { scale: y, title: "time in kernels", tick: durationTick },
  });
  const bar = {
    class: ([, ns]) => (ns === most ? "worst" : "mark"),
    x: (_, index) => x(index),
    y: ([, ns]) => y(ns),
    width: Math.max(x.bandwidth(), 1),
    height: ([, ns]) => y(0) - y(ns),
  };
  marks(svg, "rect", workers, bar, ([name, ns]) => [name, `${durationText(ns)} in kernels`]);
  const [left, right] = x.range();
  marks(svg, "path", [mean], {
    class: "curve",
    "stroke-dasharray": "4 3",
    d: `M${left},${y(mean)}H${right}`,
  });
  marks(svg, "text", [mean], { class: "label", x: left + 4, y: Math.max(y(mean) - 5, 10) }).text(
    `mean ${durationText(mean)}`,
  );
  return element("figure", {}, svg.node());
}

export function jobSection({ job, workers, tables }) {
  return (
    tables.processes &&
    section(
      "processes",
      "Processes",
      heading("Processes"),
      job.map((text) => paragraph(text)),
      div(
        "columns",
        workers.length > 0 && workerBars(workers),
        textTable("Imbalance of each kernel", tables.imbalance),
        textTable("Each process", tables.processes),
      ),
    )
  );
}

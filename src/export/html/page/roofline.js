// Each device's kernels against the most that it can compute and move.
import { chart, logScale, marks } from "./chart.js";
import { div, element, heading, paragraph, section, subheading } from "./dom.js";
import { kernelColour, swatch } from "./theme.js";
import {
  byteRateText,
  counted,
  durationText,
  flopRateText,
  flopRateTick,
  numberTick,
  percentText,
} from "./units.js";

const LISTED_POINTS = 12;

const intensityOf = (point) => point.flops_per_second / point.bytes_per_second;

function ratesText(point) {
  const rates = `${flopRateText(point.flops_per_second)} and ${byteRateText(point.bytes_per_second)}`;
  return `${rates}, at ${numberTick(intensityOf(point))} flop a byte`;
}

function boundText(point) {
  return `${percentText(point.share)} of the ${point.is_memory_bound ? "memory" : "compute"} ceiling`;
}

function drawRoofs(svg, x, y, { compute, memory }) {
  const [left, right] = x.domain();
  const ridgeOf = (roof) => roof.per_second / memory.per_second;
  const start = Math.max(left, y.domain()[0] / memory.per_second);
  const slope = [start, d3.max(compute, ridgeOf)].map((at) => [x(at), y(at * memory.per_second)]);
  const flat = (roof) => [ridgeOf(roof), right].map((at) => [x(at), y(roof.per_second)]);
  marks(svg, "path", [slope, ...compute.map(flat)], { class: "curve", d: d3.line() });
  const end = {
    class: "label",
    "text-anchor": "end",
    x: x(right) - 4,
    y: (roof) => y(roof.per_second) - 5,
  };
  marks(svg, "text", compute, end).text(
    (roof) => `${flopRateText(roof.per_second)} ${roof.precision}`,
  );
  const [[x0, y0], [x1, y1]] = slope;
  const degrees = (Math.atan2(y1 - y0, x1 - x0) * 180) / Math.PI;
  const along = {
    class: "label",
    x: 16,
    y: -6,
    transform: `translate(${x0},${y0}) rotate(${degrees})`,
  };
  marks(svg, "text", [memory], along).text(byteRateText(memory.per_second));
}

/** Names the points that took the most time, where there is room. */
function namePoints(svg, points, at) {
  const named = [];
  for (const point of points.slice(0, LISTED_POINTS)) {
    const isNear = (other) =>
      Math.abs(at.cy(other) - at.cy(point)) < 13 && Math.abs(at.cx(other) - at.cx(point)) < 110;
    if (!named.some(isNear)) {
      named.push(point);
    }
  }
  const beside = {
    class: "label",
    x: (point) => at.cx(point) + 11,
    y: (point) => at.cy(point) + 4,
  };
  marks(svg, "text", named, beside).text(({ name }) =>
    name.length > 20 ? `${name.slice(0, 19)}…` : name,
  );
}

function rooflineChart(device) {
  const { points, compute, memory } = device;
  const shapes = points.flatMap((kernel) => kernel.shapes.map((shape) => ({ ...shape, kernel })));
  const all = [...points, ...shapes];
  const roofs = compute.map((roof) => roof.per_second);
  const x = logScale(
    [...all.map(intensityOf), ...roofs.map((roof) => roof / memory.per_second)],
    4,
  );
  const y = logScale([...all.map((point) => point.flops_per_second), ...roofs], 2);
  const svg = chart({
    title: `The roofline of ${device.device}`,
    width: 720,
    height: 400,
    left: 92,
    x: { scale: x, title: "arithmetic intensity (flop a byte)", tick: numberTick },
    y: { scale: y, title: "rate", tick: flopRateTick },
  });
  drawRoofs(svg, x, y, device);
  const at = { cx: (point) => x(intensityOf(point)), cy: (point) => y(point.flops_per_second) };
  const small = { ...at, r: 3, opacity: 0.6, fill: (shape) => kernelColour(shape.kernel.place) };
  marks(svg, "circle", shapes, small, (shape) => [
    `${shape.kernel.name} ${shape.sizes}, ${counted(shape.calls, "call", "calls")}`,
    ratesText(shape),
  ]);
  const large = {
    ...at,
    class: "point",
    r: 7,
    stroke: "currentColor",
    fill: (point) => kernelColour(point.place),
  };
  marks(svg, "circle", points.toReversed(), large, (point) => [
    `${point.name}, ${durationText(point.total_ns)} in all`,
    ratesText(point),
    boundText(point),
  ]);
  namePoints(svg, points, at);
  return svg.node();
}

function deviceRoofline(device) {
  const entry = (point) => [
    element("dt", { class: "name" }, swatch(kernelColour(point.place)), point.name.slice(0, 36)),
    element("dd", {}, `${flopRateText(point.flops_per_second)}, ${boundText(point)}`),
  ];
  const source = (name, text, ceiling) =>
    paragraph(`${name}: ${text(ceiling.per_second)}, ${ceiling.source}.`, "muted small");
  return [
    subheading(device.device),
    div(
      "columns",
      element("figure", {}, rooflineChart(device)),
      div(
        "beside",
        element("dl", {}, device.points.slice(0, LISTED_POINTS).map(entry)),
        device.compute.map((roof) => source("Compute", flopRateText, roof)),
        source("Memory", byteRateText, device.memory),
      ),
    ),
  ];
}

export function rooflineSection(devices) {
  const note =
    devices.length > 0
      ? "A large dot is a kernel over all its calls, and a small one is one of its shapes: up to 100 kernels and 20 shapes of each, by time. A dot above the roof had its data in a cache, or used faster units."
      : "No launch has a time, flops and bytes. BLAS calls and fused arrays state the last two, and so can a DeviceWork or CpuLaunch mark.";
  return section(
    "roofline",
    "Roofline",
    heading("Roofline"),
    paragraph(note, "muted"),
    devices.map(deviceRoofline),
  );
}

// The tables of kernels and works, which sort, search and open.
import {
  button,
  div,
  element,
  fill,
  heading,
  note,
  paragraph,
  section,
  subheading,
} from "./dom.js";
import { kernelDetails } from "./kernel_details.js";
import { kernelColour, swatch } from "./theme.js";
import {
  byteRateText,
  counted,
  countText,
  coverageText,
  durationText,
  flopRateText,
  percentText,
} from "./units.js";

const FIRST_ROWS = 25;
const MORE_ROWS = 500;

/** A column that has an `isTelling` test is shown only if some row passes it. */
const KERNEL_COLUMNS = [
  { title: "Kernel", key: "name", isText: true },
  {
    title: "API",
    key: "backend",
    isText: true,
    isTelling: (row, first) => row.backend !== first.backend,
  },
  { title: "Operator", key: "op", isText: true, isTelling: (row) => row.op !== null },
  { title: "Line", key: "line", isText: true, isTelling: (row) => row.line !== null },
  { title: "Calls", key: "calls", text: countText },
  { title: "Failed", key: "failed", text: countText, isTelling: (row) => row.failed > 0 },
  { title: "No end", key: "unknown", text: countText, isTelling: (row) => row.unknown > 0 },
  { title: "Total", key: "total_ns", text: durationText },
  {
    title: "Self",
    key: "self_ns",
    text: durationText,
    isTelling: (row) => !row.is_work && row.self_ns !== row.total_ns,
  },
  { title: "Share", key: "share", text: percentText, isTelling: (row) => row.share !== null },
  { title: "Median", key: "median_ns", text: durationText },
  { title: "P95", key: "p95_ns", text: durationText },
  { title: "Max", key: "max_ns", text: durationText },
  {
    title: "Flop/s",
    key: "flops_per_second",
    text: (rate, row) => flopRateText(rate) + coverageText(row.flops_coverage),
    isTelling: (row) => row.flops_per_second !== null,
  },
  {
    title: "Bytes/s",
    key: "bytes_per_second",
    text: (rate, row) => byteRateText(rate) + coverageText(row.bytes_coverage),
    isTelling: (row) => row.bytes_per_second !== null,
  },
];

class KernelTable {
  constructor(title, kernels, open) {
    this.kernels = kernels;
    this.matches = kernels;
    this.open = open;
    this.columns = KERNEL_COLUMNS.filter(
      ({ isTelling }) => !isTelling || kernels.some((row) => isTelling(row, kernels[0])),
    );
    this.heads = this.columns.map((column, index) =>
      element(
        "th",
        { class: column.isText ? "text" : undefined, click: () => this.sortBy(column) },
        button(index === 0 ? title : column.title, undefined, { class: "plain" }),
      ),
    );
    this.rows = new Map();
    this.shown = FIRST_ROWS;
    this.body = element("tbody");
    this.more = button("", () => this.showMore());
    const table = element(
      "table",
      { class: "kernels" },
      element("thead", {}, element("tr", {}, this.heads)),
      this.body,
    );
    this.node = div("", div("wide", table), element("p", {}, this.more));
    this.sortBy(this.columns.find(({ key }) => key === "self_ns" || key === "total_ns"));
  }

  sortBy(column) {
    this.isAscending = column === this.sorted ? !this.isAscending : Boolean(column.isText);
    this.sorted = column;
    const order = this.isAscending ? "ascending" : "descending";
    d3.selectAll(this.heads).attr("aria-sort", (_, at) =>
      this.columns[at] === column ? order : null,
    );
    this.draw();
  }

  keep(places) {
    this.matches = this.kernels.filter((kernel) => places.has(kernel.place));
    this.draw();
  }

  showMore() {
    const firstNew = this.shown;
    this.shown += MORE_ROWS;
    this.draw();
    this.body.querySelectorAll(".row .name")[firstNew].focus();
  }

  draw() {
    const { key, isText } = this.sorted;
    const order = isText ? new Intl.Collator("en", { numeric: true }).compare : d3.ascending;
    // What is unknown comes last either way.
    const known = this.matches.filter((row) => row[key] !== null);
    known.sort((a, b) => (this.isAscending ? 1 : -1) * order(a[key], b[key]));
    const sorted = known.concat(this.matches.filter((row) => row[key] === null));
    fill(
      this.body,
      sorted.slice(0, this.shown).map((kernel) => this.rowsOf(kernel)),
    );
    const rest = sorted.length - this.shown;
    this.more.parentNode.hidden = rest <= 0;
    this.more.textContent =
      rest > MORE_ROWS ? `Show ${MORE_ROWS} more of ${countText(rest)}` : `Show ${rest} more`;
  }

  /** A kernel's row and, while that is open, the row of its details. */
  rowsOf(kernel) {
    if (!this.rows.has(kernel)) {
      const name = element(
        "button",
        { type: "button", class: "plain name", "aria-expanded": false, title: kernel.long_name },
        swatch(kernelColour(kernel.place)),
        kernel.name,
      );
      const cells = this.columns.map((column) => KernelTable.cell(column, kernel, name));
      this.rows.set(kernel, [
        element("tr", { class: "row", click: () => this.toggle(kernel, name) }, cells),
      ]);
    }
    return this.rows.get(kernel);
  }

  static cell({ key, text, isText }, kernel, name) {
    if (isText) {
      return element("td", { class: "text" }, key === "name" ? name : (kernel[key] ?? "-"));
    }
    const looks =
      key === "share" ? { class: "share", style: `--share: ${100 * kernel.share}%` } : {};
    return element(
      "td",
      (key === "failed" || key === "unknown") && kernel[key] > 0 ? { class: "bad" } : looks,
      text(kernel[key], kernel),
    );
  }

  toggle(kernel, name) {
    const rows = this.rowsOf(kernel);
    if (rows.length > 1) {
      rows.pop().remove();
    } else {
      const attributes = { class: "details", colspan: this.columns.length };
      rows.push(element("tr", {}, element("td", attributes, this.open(kernel))));
      rows[0].after(rows[1]);
    }
    name.setAttribute("aria-expanded", rows.length > 1);
  }
}

/** Each word must be in the name, operator or line, in any case. A star separates words too. */
function placesMatching(rows, query) {
  const words = query.toLowerCase().split(/[\s*]+/);
  const matches = (row) => {
    const names = [row.long_name, row.name, row.op, row.line].join(" ").toLowerCase();
    return words.every((word) => names.includes(word));
  };
  return new Set(rows.filter(matches).map((row) => row.place));
}

export function kernelsSection({ rows, details, left_out: leftOut }, timeline) {
  if (rows.length === 0) {
    return null;
  }
  const byPlace = new Map(details.map((one) => [one.place, one]));
  const open = (kernel) => kernelDetails(kernel, byPlace.get(kernel.place), timeline);
  const tableOf = (title, isWork) => {
    const own = rows.filter((row) => row.is_work === isWork);
    return own.length > 0 ? new KernelTable(title, own, open) : null;
  };
  const kernels = tableOf("Kernel", false);
  const works = tableOf("Work", true);
  const found = element("span", { class: "muted push", role: "status" });
  function search({ target: { value } }) {
    const places = placesMatching(rows, value);
    kernels?.keep(places);
    works?.keep(places);
    found.textContent = value && `${countText(places.size)} of ${countText(rows.length)} match`;
    timeline.highlight(value ? places : null);
  }
  const label = "Search the kernels";
  const box = element("input", {
    type: "search",
    size: 32,
    placeholder: `${label} ( / )`,
    "aria-label": label,
    input: search,
  });
  return section(
    "kernels",
    "Kernels",
    div("bar", heading("Kernels"), found, box),
    kernels?.node,
    works && [
      subheading("Library calls and marked work"),
      paragraph("Each is computed by kernels above, so its time is counted there too.", "muted"),
      works.node,
    ],
    leftOut > 0 &&
      note(
        `The page has no room for the ${counted(leftOut, "kernel", "kernels")} with the least time; \`kerntap report\` lists all.`,
        "notice",
      ),
  );
}

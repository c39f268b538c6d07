// What ran, what was lost, and what was found.
import {
  bold,
  div,
  dotted,
  element,
  heading,
  paragraph,
  section,
  subheading,
  textTable,
} from "./dom.js";
import { durationText } from "./units.js";

function findingItem(finding) {
  return element(
    "li",
    {},
    bold(`${durationText(finding.stake_ns)} at stake. `),
    `${finding.evidence} `,
    element("span", { class: "muted" }, finding.remedy),
  );
}

export function summarySection(summary) {
  const start = `${new Date(summary.start_unix_ms).toISOString().slice(0, 19).replace("T", " ")} UTC`;
  const { devices, transfers } = summary.tables;
  return section(
    "summary",
    "Summary",
    element("h1", {}, summary.command || summary.trace),
    paragraph(dotted(summary.trace, summary.host, start), "muted"),
    element(
      "ul",
      { class: "totals" },
      summary.totals.map((text) => element("li", {}, text)),
    ),
    summary.failures.map((text) => paragraph(text, "notice")),
    summary.notices.map((text) => paragraph(text, "notice")),
    summary.findings.length > 0 && [
      subheading("Findings"),
      element("ol", {}, summary.findings.map(findingItem)),
    ],
    div("columns", textTable("Devices", devices), textTable("Transfers", transfers)),
    paragraph(summary.builds, "muted"),
  );
}

export function rangesSection({ tables }) {
  return (
    (tables.ranges || tables.groups) &&
    section(
      "ranges",
      "Ranges",
      heading("Ranges and groups"),
      div("columns", textTable("", tables.ranges), textTable("", tables.groups)),
    )
  );
}

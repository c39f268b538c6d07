// The time by the user's lines and by the framework's operators.
import { heading, paragraph, section, textTable } from "./dom.js";

export function linesSection({ origins }) {
  return (
    origins.length > 0 &&
    section(
      "lines",
      "Lines",
      heading("Lines and operators"),
      origins.map(({ title, table, remarks }) => [
        textTable(title, table),
        paragraph(remarks.filter(Boolean).join(" "), "muted"),
      ]),
    )
  );
}

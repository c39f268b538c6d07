// Each label's dumps, one launch and pass at a time.
import { bold, div, dotted, element, fill, heading, note, section } from "./dom.js";
import { heatMap } from "./heat_map.js";
import { counted, countText } from "./units.js";

const hasTrouble = (map) => map.non_finite_count + map.mismatch_count > 0;

function choiceText(map) {
  return dotted(
    `${map.origin}, pass ${map.pass}`,
    map.non_finite_count > 0 && `${countText(map.non_finite_count)} NaN or infinite`,
    map.mismatch_count > 0 && counted(map.mismatch_count, "mismatch", "mismatches"),
  );
}

function labelDumps(label, maps) {
  maps.sort((a, b) => a.order - b.order);
  const picture = element("div");
  const draw = () =>
    fill(picture, heatMap(maps[choice.selectedIndex], `The values of ${label.name}`));
  const choice = element(
    "select",
    { "aria-label": `The launch and pass of ${label.name}`, change: draw },
    maps.map((map) => element("option", {}, choiceText(map))),
  );
  if (maps.length > 0) {
    choice.selectedIndex = Math.max(0, maps.findIndex(hasTrouble));
    draw();
  }
  return div(
    "dump",
    div("bar", element("h3", { class: "name" }, bold(label.name)), maps.length > 0 && choice),
    picture,
    label.comparison && element("pre", {}, label.comparison),
    maps.length < label.map_count &&
      note(
        `The page has ${countText(maps.length)} of its ${countText(label.map_count)} launches and passes, those with a NaN or mismatch first; \`kerntap dump\` has all.`,
        "muted small",
      ),
  );
}

export function dumpsSection({ labels, maps, left_out: leftOut }) {
  return (
    labels.length > 0 &&
    section(
      "dumps",
      "Dumps",
      heading("Dumps"),
      !labels.some((label) => label.comparison) &&
        note("To mark the values that differ from a reference, make the report with `--against`."),
      labels.map((label, index) =>
        labelDumps(
          label,
          maps.filter((map) => map.label === index),
        ),
      ),
      leftOut > 0 &&
        note(
          `The page has no room for ${counted(leftOut, "more label", "more labels")}; \`kerntap dump\` lists all.`,
          "notice",
        ),
    )
  );
}

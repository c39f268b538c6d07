// The launch that crashed or hung.
import { bold, code, div, element, paragraph, section } from "./dom.js";
import { counted } from "./units.js";

function suspectBox(suspect, timeline) {
  return div(
    "suspect",
    div("bar", bold(`Launch ${suspect.id}`), timeline.launchButton(suspect)),
    code(suspect.text),
    suspect.origin.length > 0 && element("pre", {}, suspect.origin.join("\n")),
  );
}

export function blameSection(blame, timeline) {
  return (
    blame &&
    section(
      "blame",
      "Blame",
      element("h2", { class: "bad" }, blame.verdict),
      blame.endings.map((text) => paragraph(text)),
      blame.suspects.map((suspect) => suspectBox(suspect, timeline)),
      blame.more_suspects > 0 &&
        paragraph(`… and ${counted(blame.more_suspects, "more suspect", "more suspects")}.`),
      blame.doubts.map((text) => paragraph(text)),
      blame.rerun && paragraph([`${blame.rerun_sentence} `, code(blame.rerun)]),
      element(
        "details",
        {},
        element("summary", {}, "Where each stream stood"),
        element("pre", {}, blame.whole),
      ),
    )
  );
}

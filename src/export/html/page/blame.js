// The launch that crashed or hung.
import { element, lines, paragraph, section } from "./dom.js";
import { counted } from "./units.js";

function suspectBox(suspect, timeline) {
  return element(
    "div",
    { class: "suspect" },
    element(
      "div",
      { class: "bar" },
      element("b", {}, `Launch ${suspect.id}`),
      timeline.launchButton(suspect),
    ),
    element(
      "code",
      {},
      lines([suspect.text, ...suspect.stack.slice(1).map((site) => `from ${site}`)]),
    ),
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
      blame.rerun && paragraph([`${blame.rerun_sentence} `, element("code", {}, blame.rerun)]),
      element(
        "details",
        {},
        element("summary", {}, "Where each stream stood"),
        element("pre", {}, blame.whole),
      ),
    )
  );
}

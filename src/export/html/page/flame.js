// The flame graph: device time by stack, operator and kernel, with the outermost frame on top.
import {
  button,
  div,
  dotted,
  element,
  fill,
  heading,
  lines,
  note,
  section,
  showTip,
} from "./dom.js";
import { counted, durationText, percentText } from "./units.js";

/** In the order of CallTree::Kind. Each has a CSS class and a name. */
const FRAME_KINDS = [
  ["own", "Your code"],
  ["package", "Package"],
  ["framework", "Framework"],
  ["operator", "Operator"],
  ["kernel", "Kernel"],
  ["transfer", "Copy or fill"],
  ["other", ""],
];
const [PACKAGE_FRAME, FRAMEWORK_FRAME] = [1, 2];

/** Each choice has its name and the kinds of frames that it hides. */
const FLAME_CHOICES = [
  ["Your code only", [PACKAGE_FRAME, FRAMEWORK_FRAME]],
  ["Your code and packages", [FRAMEWORK_FRAME]],
  ["All frames", []],
];

const FLAME_ROW_HEIGHT = 20;
/** A box with less of the width is not drawn until the user zooms in. */
const LEAST_FLAME_SHARE = 0.001;

/** The tree without the hidden kinds of frames. Paths that then read the same are merged. */
function foldFrames(data, hidden) {
  const boxes = [];
  for (const [parentPlace, label, ns, launches] of data.nodes) {
    const [text, kind] = data.labels[label];
    const parent = boxes[parentPlace];
    if (hidden.includes(kind)) {
      boxes.push(parent);
      continue;
    }
    let box = parent?.byLabel.get(label);
    if (!box) {
      const depth = parent ? parent.depth + 1 : 0;
      box = { text, kind, label, parent, depth, ns: 0, launches: 0, byLabel: new Map() };
      parent?.byLabel.set(label, box);
    }
    box.ns += ns;
    box.launches += launches;
    boxes.push(box);
  }
  return boxes[0];
}

/** Those with the most time come first. */
function calleesOf(box) {
  box.callees ??= [...box.byLabel.values()].sort((a, b) => b.ns - a.ns);
  return box.callees;
}

/** Shortens "f (nets/mlp.py:7)" to "f (mlp.py:7)", so that a narrow box still shows the line. */
const withoutFolders = (text) => text.replace(/ \([^()]*\/([^/()]*:\d+\))$/, " ($1");

class FlameGraph {
  constructor(data) {
    this.data = data;
    this.area = element("div", {
      class: "flame",
      tabindex: 0,
      role: "application",
      "aria-label": "Flame graph",
      "aria-describedby": "flame-chosen",
      keydown: (event) => this.press(event),
      mouseleave: () => showTip(),
    });
    this.status = element("p", { id: "flame-chosen", "aria-live": "polite" });
  }

  fold(hidden) {
    this.root = foldFrames(this.data, hidden);
    this.zoom(this.root);
  }

  /** Gives the whole width to a box. Its callers stay above it, and lead back out. */
  zoom(focus) {
    this.focus = focus;
    this.drawn = new Map();
    this.drawCallers(focus);
    this.drawCallees(focus, 0);
    const depth = d3.max([...this.drawn.keys()], (box) => box.depth);
    const rows = div("", [...this.drawn.values()]);
    rows.style.height = `${(depth + 1) * FLAME_ROW_HEIGHT}px`;
    fill(this.area, rows);
    this.choose(focus);
  }

  drawCallers({ parent }) {
    if (parent) {
      this.drawCallers(parent);
      this.drawBox(parent, 0, 1).classList.add("caller");
    }
  }

  drawCallees(box, left) {
    this.drawBox(box, left, box.ns / this.focus.ns);
    let next = left;
    for (const callee of calleesOf(box)) {
      if (callee.ns / this.focus.ns >= LEAST_FLAME_SHARE) {
        this.drawCallees(callee, next);
        next += callee.ns / this.focus.ns;
      }
    }
  }

  drawBox(box, left, width) {
    const top = box.depth * FLAME_ROW_HEIGHT;
    const node = element(
      "div",
      {
        class: `frame ${FRAME_KINDS[box.kind][0]}`,
        style: `left: ${100 * left}%; width: ${100 * width}%; top: ${top}px`,
        click: () => this.zoom(box === this.focus ? (box.parent ?? box) : box),
        mousemove: (event) => showTip(event, lines(this.words(box))),
      },
      width > 0.02 && withoutFolders(box.text),
    );
    this.drawn.set(box, node);
    return node;
  }

  words(box) {
    const amounts = dotted(
      FRAME_KINDS[box.kind][1],
      durationText(box.ns),
      `${percentText(box.ns / this.root.ns)} of all`,
      counted(box.launches, "launch", "launches"),
    );
    return [box.text, amounts];
  }

  choose(box) {
    this.drawn.get(this.chosen)?.classList.remove("chosen");
    this.chosen = box;
    this.drawn.get(box).classList.add("chosen");
    fill(this.status, dotted(...this.words(box)));
  }

  /** The nearest drawn box of the same row, to the left (-1) or to the right (1). */
  beside(step) {
    const row = [...this.drawn.keys()].filter((box) => box.depth === this.chosen.depth);
    return row[row.indexOf(this.chosen) + step];
  }

  press(event) {
    const moves = {
      ArrowUp: () => this.chosen.parent,
      ArrowDown: () => calleesOf(this.chosen).find((box) => this.drawn.has(box)),
      ArrowLeft: () => this.beside(-1),
      ArrowRight: () => this.beside(1),
    };
    const zooms = { Enter: this.chosen, Escape: this.focus.parent ?? this.root, 0: this.root };
    if (event.ctrlKey || event.altKey || event.metaKey) {
      return;
    }
    if (event.key in moves) {
      this.choose(moves[event.key]() ?? this.chosen);
    } else if (event.key in zooms) {
      this.zoom(zooms[event.key]);
    } else {
      return;
    }
    event.preventDefault();
    this.drawn.get(this.chosen).scrollIntoView({ block: "nearest" });
  }
}

export function flameSection(data) {
  if (!data) {
    return null;
  }
  const kinds = new Set(data.labels.map(([, kind]) => kind));
  const graph = new FlameGraph(data);
  const choice = element(
    "select",
    { "aria-label": "Frames to show", change: () => refold() },
    FLAME_CHOICES.map(([name]) => element("option", {}, name)),
  );
  const refold = () => graph.fold(FLAME_CHOICES[choice.selectedIndex][1]);
  choice.selectedIndex = kinds.has(0) || kinds.has(PACKAGE_FRAME) ? 1 : 2;
  refold();
  const legend = FRAME_KINDS.filter(([, name], kind) => name && kinds.has(kind)).map(
    ([style, name]) =>
      element("span", { class: "small" }, element("span", { class: `swatch ${style}` }), name),
  );
  return section(
    "flame",
    "Flame graph",
    div(
      "bar",
      heading("Flame graph"),
      choice,
      button("Zoom out fully", () => graph.zoom(graph.root)),
      div("bar push", legend),
    ),
    graph.area,
    graph.status,
    note(
      "A box is as wide as the device time of the launches made from it. Click one to zoom in. " +
        "The arrow keys choose a box, Enter zooms in, Esc zooms out, and 0 shows all.",
      "muted small",
    ),
    data.remarks.map((text) => note(`${text[0].toUpperCase()}${text.slice(1)}.`)),
    data.cut_ns !== null &&
      note(`To keep the page small, frames of ${durationText(data.cut_ns)} or less are left out.`),
  );
}

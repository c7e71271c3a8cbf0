// Draws the last sentence's read/write path, as it was captioned and under wait-k.
import { lagInWords } from "./transcript.js";

const ROW = 20, LEFT = 84, TOP = 64, RIGHT = 40, WIDEST = 26, LEGIBLE = 15;
const LONGEST = 500;  // characters that the server takes in a message

function shape(parent, name, attributes, text = "") {
  const element = document.createElementNS("http://www.w3.org/2000/svg", name);
  for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, value);
  element.textContent = text;
  parent.append(element);
}

// The drawing always fits the width. If that leaves too little room, only some source words are labelled.
function drawPath(svg, { words = [], units = [], delays = [] }) {
  const cell = Math.min(WIDEST, (svg.clientWidth - LEFT - RIGHT) / words.length), every = Math.ceil(LEGIBLE / cell);
  const x = read => LEFT + cell * read, y = written => TOP + ROW * written;
  svg.replaceChildren();
  svg.setAttribute("height", words.length ? y(units.length) + 4 : 0);
  words.forEach((word, i) => {
    shape(svg, "line", { x1: x(i + 1), x2: x(i + 1), y1: TOP, y2: y(units.length) });
    if (i % every === 0) shape(svg, "text", { transform: `translate(${x(i + 0.5)} ${TOP - 8}) rotate(-45)` }, word);
  });
  units.forEach((unit, j) => {
    shape(svg, "line", { x1: LEFT, x2: x(words.length), y1: y(j + 1), y2: y(j + 1) });
    shape(svg, "text", { x: LEFT - 8, y: y(j + 0.7), "text-anchor": "end" }, unit);
  });
  const steps = [[0, 0], ...delays.flatMap((read, j) => [[read, j], [read, j + 1]]), [words.length, units.length]];
  if (words.length) shape(svg, "polyline", { points: steps.map(([i, j]) => [x(i), y(j)]).join(" ") });
}

export class Pane {
  constructor(section) {
    this.section = section;
    new ResizeObserver(() => this.width !== (this.width = section.clientWidth) && this.draw()).observe(section);
  }

  // `path` has the fields of the server's reply to a `try`, or is empty.
  show(path, isEnded) {
    if (path === this.path) return;
    Object.assign(this, { path, isEnded });
    this.draw();
  }

  draw() {
    const path = this.path || {}, part = selector => this.section.querySelector(selector);
    part(".translation").textContent = path.text ?? path.message ?? "";
    part(".lag").textContent = this.isEnded && path.lag != null ? `Its lag was ${lagInWords(path.lag)}.` : "";
    drawPath(part("svg"), path);
  }
}

// A pane that asks the server to translate the sentence again, with another policy.
export class TrialPane extends Pane {
  want(sentence, policy) {
    const message = sentence && { type: "try", ...sentence, ...policy };
    if (JSON.stringify(message) === JSON.stringify(this.message)) return;
    this.message = message;
    this.show(message?.text?.length > LONGEST ? { message: "This sentence is too long to compare." } : null);
  }

  next() {
    const message = this.message;
    if (!message || this.path) return null;
    return { message, done: reply => message === this.message && this.show(reply, message.ended) };
  }
}

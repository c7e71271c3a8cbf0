// The last sentence under the page's policy and under wait-k, each with its read/write path.
const ROW = 20, LEFT = 84, TOP = 64, RIGHT = 40, WIDEST = 26, LEGIBLE = 15;
const LONGEST = 1200;  // characters, so that a message stays within the server's limit

function shape(parent, name, attributes, text = "") {
  const element = document.createElementNS("http://www.w3.org/2000/svg", name);
  for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, value);
  element.textContent = text;
  parent.append(element);
}

// It always fits the width. Where that leaves no room for every source word, some go unnamed.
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

  // What is shown is of this sentence and this policy, or nothing.
  want(sentence, policy) {
    const message = sentence && { type: "try", ...sentence, text: sentence.text.slice(0, LONGEST), ...policy };
    if (JSON.stringify(message) === JSON.stringify(this.message)) return;
    [this.message, this.reply] = [message, null];
    this.draw();
  }

  next() {
    const message = this.message;
    if (!message || this.reply) return null;
    return { message, done: reply => {
      if (message !== this.message) return;
      this.reply = reply;
      this.draw();
    } };
  }

  draw() {
    const reply = this.reply ?? {}, part = selector => this.section.querySelector(selector);
    part(".translation").textContent = reply.text ?? reply.message ?? "";
    part(".lag").textContent = this.message?.ended && reply.lag != null ? `Its lag was ${reply.lag.toFixed(1)} words.` : "";
    drawPath(part("svg"), reply);
  }
}

const WORD_MS = 400; // 150 words a minute
const CELL = 26, LEFT = 84, TOP = 64;
const source = document.querySelector("#source"), status = document.querySelector("#status");
const panes = [];
let ended = false, playing;

function shape(parent, name, attributes, text = "") {
  const element = document.createElementNS("http://www.w3.org/2000/svg", name);
  for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, value);
  element.textContent = text;
  parent.append(element);
}

// steps: for each message of the sentence, its word (null for the end) and the units written.
function drawPath(svg, steps) {
  const words = steps.flatMap(step => step.word ?? []), units = steps.flatMap(step => step.units);
  const x = read => LEFT + CELL * read, y = written => TOP + CELL * written;
  svg.replaceChildren();
  svg.setAttribute("width", x(words.length) + 48);
  svg.setAttribute("height", y(units.length) + 4);
  words.forEach((word, i) => {
    shape(svg, "line", { x1: x(i + 1), x2: x(i + 1), y1: TOP, y2: y(units.length) });
    shape(svg, "text", { transform: `translate(${x(i + 0.5)} ${TOP - 8}) rotate(-45)` }, word);
  });
  units.forEach((unit, j) => {
    shape(svg, "line", { x1: LEFT, x2: x(words.length), y1: y(j + 1), y2: y(j + 1) });
    shape(svg, "text", { x: LEFT - 8, y: y(j + 0.7), "text-anchor": "end" }, unit);
  });
  const points = [[x(0), y(0)]];
  let read = 0, written = 0;
  for (const step of steps) {
    if (step.word !== null) read += 1;
    points.push([x(read), y(written)], [x(read), y(written += step.units.length)]);
  }
  shape(svg, "polyline", { points: points.join(" ") });
}

// One policy's translation. It has one message in flight, and always works towards what is typed.
class Pane {
  constructor(socket, title, setting) {
    const section = document.querySelector("#pane").content.firstElementChild.cloneNode(true);
    const part = selector => section.querySelector(selector);
    Object.assign(this, { socket, part, setting, steps: [], started: null, waiting: null });
    part("h2").textContent = title;
    part("label").hidden = !setting;
    if (setting) {
      part("span").textContent = setting.label;
      Object.assign(part("input"), { max: setting.max, step: setting.step, value: 3 });
      part("input").oninput = () => this.advance();
    }
    socket.onmessage = event => this.receive(JSON.parse(event.data));
    document.querySelector("#panes").append(section);
    this.advance();
  }

  advance() {
    const value = this.part("output").value = this.part("input").value;
    if (this.waiting) return;
    const typed = ended ? source.value : source.value.replace(/\S+$/, "");
    const due = [...typed.match(/\S+/g) ?? [], ...ended ? [null] : []];
    const word = due[this.steps.length];
    if (this.started !== value || this.steps.some((step, n) => step.word !== due[n])) {
      this.started = value;
      this.send({ type: "start", ...this.setting && { [this.setting.name]: Number(value) } });
    } else if (word !== undefined) {
      this.send(word === null ? { type: "end" } : { type: "word", text: word });
    }
  }

  send(message) {
    this.waiting = message;
    this.socket.send(JSON.stringify(message));
  }

  receive(reply) {
    const { type, text: word = null } = this.waiting;
    this.waiting = null;
    if (reply.type === "error") {
      status.textContent = reply.message;
      return;
    }
    this.steps = type === "start" ? [] : [...this.steps, { word, units: reply.units }];
    this.part(".translation").textContent = reply.text;
    drawPath(this.part("svg"), this.steps);
    this.advance();
    this.part(".translation").ariaBusy = String(this.waiting !== null);
  }
}

function show(text, isEnded) {
  if (source.value !== text) source.value = text;
  ended = isEnded;
  for (const pane of panes) pane.advance();
}

function play(words, count = 1) {
  const last = count === words.length;
  show(words.slice(0, count).join(" ") + (last ? "" : " "), last);
  if (!last) playing = setTimeout(play, WORD_MS, words, count + 1);
}

function connect() {
  const socket = new WebSocket(new URL("ws", location).href.replace(/^http/, "ws"));
  socket.onclose = event => {
    const cause = event.reason || "the server has stopped, or needs --origin for this address";
    status.textContent = `No connection: ${cause}. Reload the page to try again.`;
  };
  return new Promise(resolve => {
    socket.onmessage = event => resolve([socket, JSON.parse(event.data)]);
  });
}

source.oninput = () => {
  clearTimeout(playing);
  show(source.value, false);
};
document.querySelector("#typing").onsubmit = event => {
  event.preventDefault();
  clearTimeout(playing);
  show(source.value, true);
  source.select();
};
for (const button of document.querySelectorAll("#examples button")) {
  button.onclick = () => {
    clearTimeout(playing);
    play(button.textContent.split(" "));
  };
}

const [socket, { policies, learned, waitk_unit }] = await connect();
panes.push(policies.includes("lag")
  ? new Pane(socket, learned ? "Learned policy" : "Steered rule",
    { name: "lag", label: "Lag in words", max: 8, step: 0.5 })
  : new Pane(socket, "As trained", null));
if (policies.includes("waitk")) {
  const [second] = await connect();
  panes.push(new Pane(second, "Wait-k",
    { name: "waitk", label: `k in ${waitk_unit}`, max: 9, step: 1 }));
}
status.textContent = "";

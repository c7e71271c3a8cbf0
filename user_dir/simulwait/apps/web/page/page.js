import { Pane } from "./compare.js";
import { Link } from "./link.js";
import { Spoken } from "./spoken.js";
import { plainText, save, show, webvtt } from "./transcript.js";
import { Typed } from "./typed.js";

const WORD_MS = 400;  // 150 words a minute
const POLICIES = {  // its name here, and its setting's first value, least, step and most
  lag: ["At a lag, in words", 3, 1, 0.5, 20],
  waitk: ["Wait-k", 3, 1, 1, 20],
  agree: ["When so many drafts agree", 2, 1, 1, 8],
  alignatt: ["AlignAtt, in words", 2, 0, 1, 20],
  hold: ["All but the draft's last words", 2, 0, 1, 20],
  confidence: ["At a probability", 0.4, 0, 0.05, 1],
};
const $ = id => document.getElementById(id);
const typed = new Typed(), spoken = new Spoken(() => link.wake(), problem => notice = problem);
const panes = [...document.querySelectorAll("#panes section")].map(section => new Pane(section));
let hello = {}, trouble = "Connecting…", notice = "", policy = {}, playing, stored;

function sentences() {
  const isShown = sentence => sentence?.source || sentence?.tentative || sentence?.refusal;
  const lines = typed.lines.flatMap(line => [...line.sentences, line.open, { refusal: line.refusal }]);
  return [...spoken.sentences, spoken.open, ...lines].filter(isShown);
}

// A reload keeps the transcript. It stays in this tab, and goes when that is closed.
function store() {
  const now = [$("source").value, spoken.sentences.length];
  if (now.every((value, n) => value === stored?.[n])) return;
  stored = now;
  try {
    sessionStorage.simulwait = JSON.stringify([$("source").value, spoken.sentences]);
  } catch {
    notice = "This browser cannot keep the transcript over a reload; save it first.";
  }
}

function restore() {
  try {
    [$("source").value, spoken.sentences] = JSON.parse(sessionStorage.simulwait);
  } catch { /* there is none */ }
}

function languageName(code) {
  try {
    return new Intl.DisplayNames("en", { type: "language" }).of(code.replace("_", "-"));
  } catch {
    return code;
  }
}

function readText() {
  typed.set($("source").value, hello.source_unit === "char");
  link.wake();
}

function readPolicy() {
  const name = $("policy").value;
  if (name && !$("setting").reportValidity()) return;
  policy = name ? { [name]: $("setting").valueAsNumber } : {};
  typed.lines = [];
  readText();
}

function wantPaths() {
  const last = sentences().findLast(sentence => sentence.source);
  const sentence = $("compare").open && last && { text: last.source, ended: Boolean(last.cues) };
  panes[0].want(sentence, policy);
  panes[1].want($("k").checkValidity() && sentence, { waitk: $("k").valueAsNumber });
}

const link = new Link({
  greet(greeting) {
    const isOther = JSON.stringify(greeting) !== JSON.stringify(hello);
    const { source_lang: source, target_lang: target, policies, waitk_unit: unit } = hello = greeting;
    typed.reconnect();
    spoken.interrupt();
    if (!isOther) return;
    $("languages").textContent = source && target ? `${languageName(source)} → ${languageName(target)}` : "";
    [$("source").lang, $("transcript").lang, $("announce").lang] = [source ?? "", target ?? "", target ?? ""];
    $("examples").hidden = source !== "en";
    $("compare").hidden = !policies.includes("waitk");
    $("k-unit").textContent = unit;
    $("about-sound").textContent = hello.sound ? "or drop a recording here." : "Sound needs simulwait's extra [speech].";
    $("policy").length = 1;
    $("policy").append(...policies.filter(name => name in POLICIES).map(name => new Option(POLICIES[name][0], name)));
    $("policy").onchange();
  },
  report: message => trouble = message,
  next() {
    const options = { details: true, ...policy };
    wantPaths();
    if (spoken.isBusy) typed.interrupt();
    return (spoken.isBusy ? spoken : typed).next(options) ?? panes[0].next() ?? panes[1].next();
  },
  draw(isBehind) {
    const all = sentences(), said = all.findLast(sentence => sentence.cues)?.text ?? "";
    store();
    wantPaths();
    show($("transcript"), all);
    $("transcript").ariaBusy = String(isBehind);
    for (const [id, text] of [["announce", said], ["status", trouble || notice], ["speak", spoken.context ? "Stop" : "Speak"]]) {
      if ($(id).textContent !== text) $(id).textContent = text;
    }
    $("speak").disabled = !hello.sound || spoken.isEnding;
    $("pick").disabled = !hello.sound || spoken.isBusy;
    $("source").readOnly = $("policy").disabled = $("setting").disabled = spoken.isBusy;
  },
});

function listen(file) {
  if (!hello.sound || spoken.isBusy) return;
  notice = "";
  spoken.begin(file);
}

function play(before, words, count = 1) {
  $("source").value = before + words.slice(0, count).join(" ") + (count < words.length ? " " : "\n");
  readText();
  if (count < words.length) playing = setTimeout(play, WORD_MS, before, words, count + 1);
}

$("source").oninput = () => {
  clearTimeout(playing);
  readText();
};
for (const button of $("examples").children) {
  button.onclick = () => {
    clearTimeout(playing);
    play($("source").value.replace(/(?<=[^\n])$/, "\n"), button.textContent.split(" "));
  };
}
$("policy").onchange = () => {
  const [, value, min, step, max] = POLICIES[$("policy").value] ?? [];
  Object.assign($("setting"), { hidden: !value, required: true }, value && { min, step, max, value });
  readPolicy();
};
$("setting").onchange = readPolicy;
$("k").required = true;
$("k").oninput = $("compare").ontoggle = () => link.wake();
$("speak").onclick = () => spoken.context ? spoken.end() : listen();
$("pick").onclick = () => $("file").click();
$("file").onchange = () => {
  if ($("file").files.length) listen($("file").files[0]);
  $("file").value = "";
};
document.ondragover = event => event.dataTransfer.types.includes("Files") ? event.preventDefault() : null;
document.ondrop = event => {
  if (!event.dataTransfer.files.length) return;
  event.preventDefault();
  listen(event.dataTransfer.files[0]);
};
$("room").onclick = () => {
  $("room").ariaPressed = String(document.body.classList.toggle("room"));
  $("transcript").scrollTop = $("transcript").scrollHeight;
};
$("save-text").onclick = () => save("captions.txt", "text/plain", plainText(sentences()));
$("save-subtitles").onclick = () => save("captions.vtt", "text/vtt", webvtt(sentences()));
$("clear").onclick = () => {
  if (!sentences().length || !confirm("Clear the whole transcript?")) return;
  [$("source").value, spoken.sentences, notice] = ["", [], ""];
  $("source").oninput();
};
restore();

// The page of `simulwait serve`: it captions what one user says, plays or types.
import { $, clockTime, keepAwake, languageName, setText } from "./common.js";
import { Pane, TrialPane } from "./compare.js";
import { markBreaks } from "./edits.js";
import { Follower } from "./follow.js";
import { Link } from "./link.js";
import { INTERRUPTED, NEEDS_HTTPS } from "./microphone.js";
import { Spoken } from "./spoken.js";
import { saveSubtitles, saveText, show } from "./transcript.js";
import { Typed } from "./typed.js";

const WORD_MS = 400;  // An example is typed at 150 words a minute.
const REST_MS = 1000;  // After this long without a key, a final mark ends the sentence.
const POLICIES = {
  lag: { label: "At a lag, in words", value: 3, min: 1, step: 0.5, max: 20 },
  waitk: { label: "Wait-k", value: 3, min: 1, step: 1, max: 20 },
  agree: { label: "When so many drafts agree", value: 2, min: 1, step: 1, max: 8 },
  alignatt: { label: "AlignAtt, in words", value: 2, min: 0, step: 1, max: 20 },
  hold: { label: "All but the draft's last words", value: 2, min: 0, step: 1, max: 20 },
  confidence: { label: "At a probability", value: 0.4, min: 0, step: 0.05, max: 1 },
};
const typed = new Typed(), spoken = new Spoken(() => link.wake(), notify);
const follower = new Follower($("transcript"), () => $("live").hidden = follower.isFollowing);
const [ownSection, waitkSection] = $("panes").children;
const ownPane = new Pane(ownSection), waitkPane = new TrialPane(waitkSection);
let hello = {}, policy = {}, marked = "", linkProblem = "Connecting…", notice = "", noticeEndsWithListening;
let pasted;  // the whole text, as it was when a paste made its end
let exampleTimer, restTimer, storeTimer, letSleep;

// A notice stays until the user does something else. One about the listening ends with that.
function notify(message, isAboutListening = false) {
  [notice, noticeEndsWithListening] = [message, isAboutListening];
  link.wake();
}

// Typed and spoken sentences, in the order in which they came.
function sentences() {
  let taken = 0;
  const mixed = typed.lines.flatMap(line => [
    ...spoken.sentences.slice(taken, taken = line.after), ...line.sentences, line.open, { refusal: line.refusal },
  ]);
  const isShown = sentence => sentence?.source || sentence?.tentative || sentence?.refusal;
  return [...mixed, ...spoken.sentences.slice(taken), spoken.open].filter(isShown);
}

// The page's state survives a reload. It stays in this tab, and is deleted when the tab is closed.
function store() {
  storeTimer = null;
  const state = { hello, policy, marked, pasted, text: $("source").value, lines: typed.lines, said: spoken.sentences, open: spoken.open };
  try {
    sessionStorage.simulwait = JSON.stringify({ ...state, k: $("k").value, isLarge: Boolean(letSleep), wasListening: spoken.isBusy });
  } catch {
    notice = "This browser cannot keep the transcript over a reload; save it first.";
  }
}

function restore() {
  let state;
  try {
    state = JSON.parse(sessionStorage.simulwait);
  } catch {
    return;  // Nothing has been stored.
  }
  if (!state.lines) return;
  ({ hello, policy, marked, pasted, text: $("source").value, k: $("k").value } = state);
  typed.restore(state.lines);
  spoken.restore(state.said, state.open);
  if (state.wasListening) notice = "The reload has stopped the listening. Press Speak or play a file to go on.";
  setLarge(state.isLarge);
  if (hello.policies) showServer();
  link.wake();
}

function policyLabel(name) {
  return name === "lag" && hello.learned ? "The learned policy, at a lag in words" : POLICIES[name]?.label ?? name;
}

function defaultLabel() {
  const [name, value] = Object.entries(hello.default ?? {})[0] ?? [];
  const forSound = hello.sound && hello.sound_default ? `; ${hello.sound_default[name]} for speech` : "";
  return name ? `${policyLabel(name)}${name in POLICIES ? `: ${value}` : ""} (default${forSound})` : "The learned policy (default)";
}

function showServer() {
  const { source_lang: source, target_lang: target, policies } = hello;
  $("languages").textContent = source && target ? `${languageName(source)} → ${languageName(target)}` : "";
  [$("source").lang, $("transcript").lang, $("announce").lang] = [source ?? "", target ?? "", target ?? ""];
  $("examples").hidden = source !== "en";
  $("compare").hidden = !policies.includes("waitk");
  $("k-unit").textContent = hello.waitk_unit;
  if (isSecureContext) $("about-sound").textContent = hello.sound ? "or drop a recording here." : "Sound needs simulwait's extra [speech].";
  const offered = policies.filter(name => name in POLICIES);
  $("policy").replaceChildren(new Option(defaultLabel(), ""), ...offered.map(name => new Option(policyLabel(name), name)));
  const [name = "", value] = Object.entries(policy).find(([name]) => offered.includes(name)) ?? [];
  if (!name) policy = {};
  $("policy").value = name;
  showSetting(value);
}

function showSetting(chosen) {
  const { value, min, step, max } = POLICIES[$("policy").value] ?? {};
  Object.assign($("setting"), { hidden: !value }, value && { min, step, max, value: chosen ?? value });
}

function readText(isAtRest = true) {
  clearTimeout(restTimer);
  if (!isAtRest) restTimer = setTimeout(readText, REST_MS);
  marked = markBreaks(marked, $("source").value);
  const isPasted = pasted === $("source").value;
  typed.set(marked, { byCharacter: hello.source_unit === "char", isAtRest, isPasted, spokenSentences: spoken.sentences.length });
  link.wake();
}

function readPolicy() {
  const name = $("policy").value;
  if (name && !$("setting").reportValidity()) return;
  policy = name ? { [name]: $("setting").valueAsNumber } : {};
  typed.translateAgain();
  notify("");
}

// The first pane shows the caption's own path, so that the two cannot give different lags.
function updatePanes() {
  const last = $("compare").open && sentences().findLast(sentence => sentence.source), ended = Boolean(last?.cues);
  ownPane.show(last?.path, ended);
  waitkPane.want($("k").checkValidity() && last && { text: last.source, ended }, { waitk: $("k").valueAsNumber });
}

function showPlayback() {
  const { player } = spoken;
  $("playback").hidden = !player;
  $("about-sound").hidden = Boolean(player);
  if (!player) return;
  const length = Number.isFinite(player.duration) && player.duration;
  setText($("playing"), spoken.recording.name);
  setText($("position"), clockTime(player.currentTime) + (length ? ` of ${clockTime(length)}` : ""));
  $("playback").querySelector("progress").value = length ? player.currentTime / length : 0;
}

const link = new Link({
  greet(greeting) {
    const isOtherServer = JSON.stringify(greeting) !== JSON.stringify(hello);
    hello = greeting;
    typed.reconnect();
    spoken.interrupt();
    if (isOtherServer) {
      showServer();
      typed.translateAgain();
    }
    readText(false);
  },
  report: message => linkProblem = message,
  next() {
    const options = { details: true, ...policy };
    updatePanes();
    // The server holds one text at a time, so typed text is finished before sound is sent.
    const typedJob = spoken.isBusy && spoken.isStarted ? null : typed.next(options);
    if (!typedJob && spoken.isBusy) typed.interrupt();
    return typedJob ?? spoken.next(options) ?? waitkPane.next();
  },
  draw(isBehind) {
    const all = sentences(), hasSound = hello.sound && isSecureContext;
    storeTimer ??= setTimeout(store, 1000);
    updatePanes();
    showPlayback();
    follower.update(() => show($("transcript"), all));
    $("transcript").ariaBusy = String(isBehind);
    setText($("announce"), all.findLast(sentence => sentence.cues)?.text ?? "");
    if (noticeEndsWithListening && !spoken.isBusy) [notice, noticeEndsWithListening] = ["", false];
    setText($("status"), spoken.isInterrupted ? INTERRUPTED : linkProblem || notice);
    setText($("speak"), spoken.context ? "Stop" : "Speak");
    $("speak").disabled = !hasSound || spoken.isEnding;
    $("pick").disabled = !hasSound || spoken.isBusy;
    $("source").readOnly = $("policy").disabled = $("setting").disabled = spoken.isBusy;
    for (const button of $("examples").children) button.disabled = spoken.isBusy;
  },
});

function withEndedLine(text) {
  return text.replace(/(?<=[^\n])$/, "\n");
}

function listen(file) {
  if (!hello.sound) return notify($("about-sound").textContent);
  if (spoken.isBusy) return notify(`${file.name} was not played. Press Stop first, or wait for the end.`, true);
  notice = "";
  clearTimeout(exampleTimer);
  $("source").value = withEndedLine($("source").value);
  readText();
  spoken.begin(file);
}

function typeExample(before, words, count = 1) {
  $("source").value = before + words.slice(0, count).join(" ") + (count < words.length ? " " : "\n");
  readText(false);
  if (count < words.length) exampleTimer = setTimeout(typeExample, WORD_MS, before, words, count + 1);
}

function setLarge(isLarge) {
  $("large").ariaPressed = String(document.body.classList.toggle("large", isLarge));
  letSleep?.();
  letSleep = isLarge && keepAwake();
  follower.resume();
}

$("source").oninput = event => {
  clearTimeout(exampleTimer);
  const { value, selectionEnd } = $("source"), isPaste = event.inputType === "insertFromPaste" || event.inputType === "insertFromDrop";
  [pasted, notice] = [isPaste && selectionEnd === value.length ? value : null, ""];
  readText(isPaste);
};
for (const button of $("examples").children) {
  button.onclick = () => {
    clearTimeout(exampleTimer);
    notice = "";
    typeExample(withEndedLine($("source").value), button.textContent.split(" "));
  };
}
$("policy").onchange = () => {
  showSetting();
  readPolicy();
};
$("setting").onchange = readPolicy;
$("k").required = $("setting").required = true;
$("k").oninput = $("compare").ontoggle = () => link.wake();
$("speak").onclick = ({ detail: clicks }) => {
  if (clicks > 1) return;  // The second half of a double click would undo the first.
  if (spoken.context) spoken.end();
  else listen();
};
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
$("large").onclick = () => setLarge($("large").ariaPressed !== "true");
$("live").onclick = () => follower.resume();
$("save-text").onclick = () => saveText(sentences());
$("save-subtitles").onclick = () => saveSubtitles(sentences());
$("clear").onclick = () => {
  if (sentences().length && !confirm("Clear the whole transcript?")) return;
  clearTimeout(exampleTimer);
  [$("source").value, spoken.sentences, spoken.sentencesBefore, notice] = ["", [], NaN, ""];
  if (!spoken.isBusy) spoken.open = null;
  readText();
};
if (!isSecureContext) $("about-sound").textContent = NEEDS_HTTPS;
addEventListener("beforeunload", event => spoken.isBusy && event.preventDefault());
addEventListener("pagehide", store);
restore();

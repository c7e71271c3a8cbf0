// The speaker's page: the microphone, the controls, and how the room is doing.
import { $, element, keepAwake, languageName, languageTag, openSocket, setText } from "./common.js";
import { Feed, fetchRoom } from "./feed.js";
import { Lines } from "./lines.js";
import { NEEDS_HTTPS } from "./microphone.js";
import { Sender } from "./sender.js";

const RETRY_MS = 1000, SILENT_MS = 15000;  // The room reports four times a second.
const WRONG_KEY = "This link has no valid key. Open the speaker's link that the room printed when it started.";
const STATES = { waiting: "No sound yet", live: "Live", paused: "Paused", ended: "Ended" };
let socket, timer, sender, hello, status = {}, linkProblem = "Connecting…", notice = "";
let command, isCommandSent;  // A command waits until the sound before it has been sent.

// The key leaves the address bar, because this page may be seen on a projector.
function takeKey() {
  const given = new URLSearchParams(location.hash.slice(1)).get("key");
  try {
    if (given) sessionStorage.setItem("simulwait-key", given);
    history.replaceState(null, "", location.pathname);
    return sessionStorage.getItem("simulwait-key") ?? "";
  } catch {
    return given ?? "";
  }
}

function connect() {
  socket = openSocket("speaker");
  socket.onopen = () => socket.send(JSON.stringify({ key }));
  socket.onmessage = ({ data }) => {
    clearTimeout(timer);
    timer = setTimeout(lost, SILENT_MS);
    receive(JSON.parse(data));
  };
  socket.onclose = lost;
  timer = setTimeout(lost, SILENT_MS);
}

function lost({ code } = {}) {
  clearTimeout(timer);
  socket.onmessage = socket.onclose = null;
  socket.close();
  isCommandSent = false;
  linkProblem = code === 1008 ? WRONG_KEY : `No connection to the room. Trying again${sender ? "; keep speaking, nothing is lost" : ""}.`;
  if (code === 1008) stopMicrophone();
  else timer = setTimeout(connect, RETRY_MS);
  draw();
}

function receive(message) {
  if (message.type === "hello") {
    [hello, linkProblem] = [message, ""];
    if (sender?.rate) sender.offer(socket);
  } else if (message.type === "status") {
    status = message;
    if (sender?.isKnown) sender.dropBefore(message.settled ?? 0);
    if (sender && !command) sender.isMuted = status.state === "paused";
    if (sender && !command && status.state === "ended") stopMicrophone();
  } else if (message.type === "send") {
    sender?.sendFrom(message.from);
  } else if (message.type === "done" && message.command === command) {
    if (command === "end") stopMicrophone();
    command = null;
  } else if (message.type === "replaced" && sender?.isKnown) {
    stopMicrophone("Another page has taken over the microphone.");
  } else if (message.type === "error") {
    notice = `The room refuses: ${message.message}.`;
  }
  if (message.terms) showTerms(message);
  send();
  draw();
}

// Resume goes before the sound that waits, and pause and end go after it.
function send() {
  if (linkProblem) return;
  if (command !== "resume" || isCommandSent) sender?.send(socket);
  if (command && !isCommandSent && (command === "resume" || !sender || sender.hasSentAll)) {
    socket.send(JSON.stringify({ type: command }));
    isCommandSent = true;
  }
}

// The microphone is muted at once, so nothing said after a pause leaves this page.
function give(wanted) {
  [command, isCommandSent, notice] = [wanted, false, ""];
  if (sender) sender.isMuted = wanted !== "resume";
  if (wanted === "end") sender?.close();
  send();
  draw();
}

async function startMicrophone() {
  const own = new Sender();
  $("start").disabled = true;
  try {
    await own.open(send, () => stopMicrophone("The microphone has been unplugged."));
    sender = own;
    give("resume");
    if (!linkProblem) own.offer(socket);
  } catch (error) {
    notice = `The microphone cannot be used: ${error.message}`;
  }
  $("start").disabled = false;
  draw();
}

function stopMicrophone(problem = notice) {
  sender?.close();
  [sender, notice] = [null, problem];
  draw();
}

function showTerms({ terms, refusals = [] }) {
  const describe = ([source, targets]) => [source, ...Object.entries(targets).map(([code, text]) => `${code}: ${text}`)].join(" · ");
  $("terms").replaceChildren(...Object.entries(terms).map(term => element("li", "", describe(term))));
  if (refusals.length) notice = `The room listens for the term, but cannot hold every translation to it (${refusals.join("; ")}).`;
}

// The last sentence's lag, unless the language is further behind than that right now.
function lagOf({ lag, behind }) {
  return lag === null && behind < 1 ? null : Math.max(lag ?? 0, behind);
}

function showLanguages() {
  const seconds = lag => lag === null ? "–" : `${lag.toFixed(1)} s`, entries = Object.entries(status.languages ?? {});
  const lags = entries.map(([, language]) => lagOf(language)).filter(lag => lag !== null);
  setText($("lag"), seconds(lags.length ? Math.max(...lags) : null));
  entries.forEach(([code, language], n) => {
    const row = $("languages").rows[n] ?? $("languages").insertRow();
    const texts = [languageName(code), language.ok ? seconds(lagOf(language)) : "Failing", String(language.listeners)];
    texts.forEach((text, column) => setText(row.cells[column] ?? row.insertCell(), text));
  });
}

function roomProblem() {
  if (status.ok === false) return "The recogniser is failing. The room's terminal says why.";
  return status.recording === false ? "The room cannot write its record. Is its disk full?" : "";
}

function draw() {
  const state = { pause: "paused", end: "ended" }[command] ?? status.state, isHeld = state === "paused" || state === "ended";
  const offersMicrophone = hello?.takes_sound && !sender;
  setText($("status"), linkProblem || notice || roomProblem());
  setText($("state"), state === "waiting" && status.time ? "No sound" : STATES[state] ?? "");
  $("state").className = state ?? "";
  $("controls").hidden = !hello || linkProblem === WRONG_KEY;
  $("insecure").hidden = !offersMicrophone || isSecureContext;
  $("start").hidden = !offersMicrophone || !isSecureContext;
  // Without a source of sound there is nothing to resume, and starting the microphone resumes too.
  $("resume").hidden = state === "paused" ? offersMicrophone && !status.sound : !isHeld || hello?.takes_sound || !status.sound;
  $("pause").hidden = isHeld;
  $("end").hidden = state === "ended";
  $("resume").disabled = Boolean(linkProblem || command);
  $("level").value = Math.max(-60, 20 * Math.log10(linkProblem ? 0 : status.level ?? 0));
  setText($("listeners"), String(status.listeners ?? 0));
  showLanguages();
}

function addTerm(event) {
  event.preventDefault();
  if (linkProblem) return;
  const targets = [...$("targets").querySelectorAll("input")].map(input => [input.name, input.value.trim()]);
  socket.send(JSON.stringify({ type: "term", source: $("source").value, targets: Object.fromEntries(targets) }));
  notice = "";
  $("term").reset();
  $("source").focus();
}

const key = takeKey();
addEventListener("hashchange", () => location.reload());
addEventListener("beforeunload", event => sender && event.preventDefault());
$("insecure").textContent = NEEDS_HTTPS;
$("start").onclick = startMicrophone;
$("pause").onclick = () => give("pause");
$("resume").onclick = () => give("resume");
$("end").onclick = () => confirm("End the talk for everyone?") && give("end");
$("term").onsubmit = addTerm;
connect();
keepAwake();

const room = await fetchRoom(), heard = new Lines($("heard"), () => "Break");
for (const code of room.languages.filter(code => code !== room.spoken)) {
  const input = Object.assign(element("input", ""), { name: code, maxLength: 200, lang: languageTag(code), autocomplete: "off" });
  $("targets").append(element("label", "", `In ${languageName(code)} `, input));
}
$("heard").lang = languageTag(room.spoken);
heard.feed = new Feed(room.spoken, (update, isFresh) => heard.show(update, isFresh), { staff: true });

// The speaker's page: the microphone, the controls, and how the room is doing.
import { $, keepAwake, languageName, languageTag, openSocket, setText } from "./common.js";
import { Feed, followRoom } from "./feed.js";
import { Lines } from "./lines.js";
import { INTERRUPTED, NEEDS_HTTPS } from "./microphone.js";
import { Sender } from "./sender.js";
import { Talks } from "./talks.js";
import { Terms } from "./terms.js";

const RETRY_MS = 1000, SILENT_MS = 15000;  // The room reports four times a second.
const WRONG_KEY = "This link has no valid key. Open the speaker's link that the room printed when it started.";
const OFFLINE = "No connection to the room. Trying again";
const STATES = { waiting: "No sound yet", live: "Live", paused: "Paused", ended: "Ended" };
const STATE_AFTER = { pause: "paused", end: "ended", resume: "live" };
let socket, timer, sender, hello, status = {}, linkProblem = "Connecting…", notice = "";
let command, isCommandSent;  // A command waits until the sound before it has been sent.
let outbox = [], lastId = 0, sentId = 0;  // Other messages are kept until the room has answered them.
let talkNumber, roomTerms = {};
const terms = new Terms(post), talks = new Talks(post), heard = new Lines($("heard"), () => "Break");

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
  [isCommandSent, sentId] = [false, 0];
  linkProblem = code === 1008 ? WRONG_KEY : OFFLINE;
  if (code === 1008) stopMicrophone();
  else timer = setTimeout(connect, RETRY_MS);
  draw();
}

function receive(message) {
  if (message.talk && message.talk !== talkNumber) {
    if (talkNumber) leaveTalk();
    talkNumber = message.talk;
  }
  if (message.id) outbox = outbox.filter(({ id }) => id !== message.id);
  if (message.type === "hello") {
    [hello, linkProblem] = [message, ""];
    if (sender?.rate) sender.offer(socket);
  } else if (message.type === "status") {
    status = message;
    if (sender?.isKnown) sender.dropBefore(message.settled ?? 0);
    if (sender && !command) sender.isMuted = status.state === "paused";
    if (sender && !command && status.state === "ended") {
      sender.close();
      // The last sound is kept until its words are on the room's disk.
      if (!status.lacks_sound && status.recording) stopMicrophone();
    }
  } else if (message.type === "send") {
    sender?.sendFrom(message.from);
  } else if (message.type === "done" && message.command === command) {
    // The connection may be lost before the room's next report.
    [status.state, command] = [STATE_AFTER[command], null];
  } else if (message.type === "replaced" && sender?.isKnown) {
    stopMicrophone(sender.isOpen ? "Another page has taken over the microphone." : "");
  } else if (message.type === "error") {
    notice = `The room refuses: ${message.message}.`;
  }
  roomTerms = message.terms ?? roomTerms;
  if (message.refusals?.length) notice = `The room listens for the term, but cannot hold every translation to it (${message.refusals.join("; ")}).`;
  send();
  draw();
}

// This page's sound and commands were meant for the talk before.
function leaveTalk() {
  [command, status] = [null, {}];
  stopMicrophone(sender?.isOpen ? "A new talk has begun. Start the microphone again." : "");
}

function post(message) {
  outbox.push({ ...message, id: ++lastId });
  notice = "";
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
  // A new talk waits for the end of this one.
  for (const message of command ? [] : outbox.filter(({ id }) => id > sentId)) {
    socket.send(JSON.stringify(message));
    sentId = message.id;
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
    await own.open(send, () => {
      own.close();
      notice = "The microphone has been unplugged.";
      draw();
    });
    own.context.onstatechange = draw;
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

// The last sentence's lag, unless the language is further behind than that right now.
function lagOf({ lag, behind }) {
  return lag === null && behind < 1 ? null : Math.max(lag ?? 0, behind);
}

function showLanguages() {
  const seconds = lag => lag === null ? "–" : `${lag.toFixed(1)} s`, entries = Object.entries(status.languages ?? {});
  const lags = entries.map(([, language]) => lagOf(language)).filter(lag => lag !== null);
  setText($("lag"), seconds(lags.length ? Math.max(...lags) : null));
  while ($("languages").rows.length > entries.length) $("languages").deleteRow(-1);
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

// It promises that sound is kept only while that is so.
function connectionProblem() {
  if (linkProblem !== OFFLINE) return linkProblem;
  if (!sender?.isOpen) return `${OFFLINE}.`;
  if (sender.isMuted) return `${OFFLINE}. The talk is paused, so nothing is heard until you resume.`;
  if (sender.isFull) return `${OFFLINE}. Sound that is older than five minutes is being lost.`;
  return `${OFFLINE}; keep speaking, this page keeps five minutes of sound.`;
}

function draw() {
  const state = STATE_AFTER[command] ?? status.state, isHeld = state === "paused" || state === "ended";
  const offersMicrophone = hello?.takes_sound && !sender?.isOpen, hasEnded = state === "ended";
  const preparing = outbox.some(({ type }) => type === "new") ? "Preparing the new talk…" : "";
  setText($("status"), sender?.isInterrupted ? INTERRUPTED : connectionProblem() || preparing || notice || roomProblem());
  setText($("state"), state === "waiting" && status.time ? "No sound" : STATES[state] ?? "");
  $("state").className = state ?? "";
  $("controls").hidden = !hello || linkProblem === WRONG_KEY;
  $("insecure").hidden = !offersMicrophone || isSecureContext;
  $("start").hidden = !offersMicrophone || !isSecureContext;
  // Without a source of sound there is nothing to resume, and starting the microphone resumes too.
  $("resume").hidden = state === "paused" ? offersMicrophone && !status.sound : !isHeld || hello?.takes_sound || !status.sound;
  $("pause").hidden = isHeld;
  $("end").hidden = hasEnded;
  $("new").hidden = !talks.talk || !(hasEnded || status.time === 0);
  $("buttons").inert = Boolean(preparing);
  for (const [id, label] of [["start", "Start the microphone"], ["resume", "Resume"]]) {
    setText($(id), hasEnded ? "Continue this talk" : label);
    $(id).classList.toggle("primary", !hasEnded);
  }
  $("new").classList.toggle("primary", hasEnded);
  setText($("lacks"), (status.lacks ?? []).map(lack => `${lack[0].toUpperCase()}${lack.slice(1)}.`).join(" "));
  $("lacks").hidden = !status.lacks?.length;
  terms.show(roomTerms, outbox);
  $("level").value = Math.max(-60, 20 * Math.log10(linkProblem ? 0 : status.level ?? 0));
  setText($("listeners"), String(status.listeners ?? 0));
  showLanguages();
}

function showRoom(room) {
  talks.show(room);
  terms.setLanguages(room.languages.filter(code => code !== room.spoken));
  $("heard").lang = languageTag(room.spoken);
  heard.feed?.close();
  heard.feed = new Feed(room.spoken, (update, isFresh) => heard.show(update, isFresh), { staff: true });
}

const key = takeKey();
addEventListener("hashchange", () => location.reload());
addEventListener("beforeunload", event => (sender || outbox.length) && event.preventDefault());
$("insecure").textContent = NEEDS_HTTPS;
$("start").onclick = startMicrophone;
$("pause").onclick = () => give("pause");
$("resume").onclick = () => give("resume");
$("end").onclick = () => confirm("End the talk for everyone?") && give("end");
connect();
keepAwake();
followRoom(showRoom);

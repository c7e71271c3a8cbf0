// The audience's page, or with `overlay=1` the overlay for a video mixer.
import { $, element, keepAwake, languageTag, ownName, setText } from "./common.js";
import { Feed, fetchRoom } from "./feed.js";
import { labelsFor } from "./labels.js";
import { Lines } from "./lines.js";
import { showOverlay } from "./overlay.js";
import { Phrases, Voice } from "./voice.js";

const ANNOUNCED = 20;  // phrases that are kept for a screen reader
const query = new URLSearchParams(location.search);
let room, labels = labelsFor(navigator.language), feed, voice, state = "", notice = "";

// A private window may refuse storage. The page then works, but forgets its settings.
function stored(name, value) {
  try {
    if (value !== undefined) localStorage.setItem(`simulwait-${name}`, value);
    return localStorage.getItem(`simulwait-${name}`);
  } catch {
    return null;
  }
}

// The first of the wishes that the room has, where de-AT is close enough to de.
function chooseLanguage(...wishes) {
  const base = code => code.split(/[-_]/)[0];
  const find = wish => room.languages.find(code => code.toLowerCase() === wish) ??
    room.languages.find(code => base(code.toLowerCase()) === base(wish));
  return wishes.filter(Boolean).map(wish => find(wish.toLowerCase())).find(Boolean) ?? room.languages[0];
}

function showStatus() {
  setText($("status"), notice || (state === "live" ? "" : labels[state] ?? ""));
}

function showLabels() {
  document.documentElement.lang = labels.lang;
  document.title = labels.captions;
  for (const part of document.querySelectorAll("[data-label]")) part.textContent = labels[part.dataset.label];
  for (const part of document.querySelectorAll("[data-name]")) part.setAttribute("aria-label", labels[part.dataset.name]);
}

const lines = new Lines($("captions"), () => labels.gap, isLive => $("live").hidden = isLive);

// A screen reader is told whole phrases, and nothing while the page's own voice speaks.
const announcer = new Phrases(phrase => {
  if (voice) return;
  $("announce").append(element("p", "", phrase));
  if ($("announce").children.length > ANNOUNCED) $("announce").firstChild.remove();
});

function receive(update, isFresh) {
  lines.show(update, isFresh);
  if (isFresh) announcer.startAt(update);
  announcer.take(update);
  voice?.take(update, isFresh);
  state = update.state;
  showStatus();
}

function lost() {
  state = "lost";
  showStatus();
}

function setListening(isOn, problem = "") {
  voice?.stop();
  if (isOn && Voice.lacks(feed.language)) return setListening(false, labels.noVoice);
  voice = isOn ? new Voice(feed.language, lines.newest, () => setListening(false, labels.noVoice)) : null;
  $("listen").setAttribute("aria-pressed", isOn);
  notice = problem;
  showStatus();
  if (problem) setTimeout(() => voice || setListening(false), 6000);
}

function setLanguage(language) {
  feed?.close();
  labels = labelsFor(language);
  showLabels();
  $("language").value = language;
  $("captions").lang = $("announce").lang = languageTag(language);
  $("download-text").href = `transcript/${language}.txt`;
  $("download-subtitles").href = `transcript/${language}.vtt`;
  lines.reset(0);
  lines.newest = null;
  feed = lines.feed = new Feed(language, receive, { lost });
  if (voice) setListening(true);
}

function languageOption(code) {
  const mark = code === room.spoken ? ` (${labelsFor(code).spoken})` : "";
  return Object.assign(new Option(ownName(code) + mark, code), { lang: languageTag(code) });
}

function applySettings() {
  $("captions").style.fontSize = `${$("size").value}rem`;
  document.documentElement.dataset.contrast = $("contrast").value;
  lines.follower.follow();
}

async function showPage() {
  $("watch").hidden = false;
  showLabels();
  for (const name of ["size", "contrast"]) {
    $(name).value = stored(name) ?? $(name).value;
    $(name).oninput = $(name).onchange = () => {
      stored(name, $(name).value);
      applySettings();
    };
  }
  applySettings();
  room = await fetchRoom(lost);
  $("language").append(...room.languages.map(languageOption));
  $("language").onchange = () => {
    history.replaceState(null, "", `?lang=${encodeURIComponent($("language").value)}`);
    stored("language", $("language").value);
    setLanguage($("language").value);
  };
  $("listen").hidden = !Voice.isAvailable;
  $("listen").onclick = () => setListening(!voice);
  $("open-settings").onclick = () => $("settings").showModal();
  $("live").onclick = () => {
    lines.backToLive();
    $("captions").focus({ preventScroll: true });
  };
  $("sleeps").hidden = "wakeLock" in navigator;
  keepAwake();
  setLanguage(chooseLanguage(query.get("lang"), stored("language"), ...navigator.languages));
}

if (["1", "true"].includes(query.get("overlay"))) {
  document.documentElement.className = "overlay";
  room = await fetchRoom();
  showOverlay(chooseLanguage(query.get("lang")));
} else {
  showPage();
}

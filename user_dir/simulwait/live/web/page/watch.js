// The audience's page, or with `overlay=1` the overlay for a video mixer.
import { $, element, keepAwake, languageTag, ownName, setText } from "./common.js";
import { Feed, followRoom } from "./feed.js";
import { labelsFor } from "./labels.js";
import { Lines } from "./lines.js";
import { Overlay } from "./overlay.js";
import { Phrases, Voice } from "./voice.js";

const ANNOUNCED = 20;  // phrases that are kept for a screen reader
const query = new URLSearchParams(location.search);
let room, labels = labelsFor(navigator.language), feed, voice, state = "", notice = "";
// What the listener has chosen. Without a talk's number, the page goes on from each talk to the next.
let wantedLanguage = query.get("lang"), wantedTalk = Number(query.get("talk")), feedKey;

// A private window may refuse storage. The page then works, but forgets its settings.
function stored(name, value) {
  try {
    if (value !== undefined) localStorage.setItem(`simulwait-${name}`, value);
    return localStorage.getItem(`simulwait-${name}`);
  } catch {
    return null;
  }
}

// The first of the wishes that is offered, where de-AT is close enough to de.
function chooseLanguage(offered, ...wishes) {
  const base = code => code.split(/[-_]/)[0];
  const find = wish => offered.find(code => code.toLowerCase() === wish) ??
    offered.find(code => base(code.toLowerCase()) === base(wish));
  return wishes.filter(Boolean).map(wish => find(wish.toLowerCase())).find(Boolean) ?? offered[0];
}

function showStatus() {
  setText($("status"), notice || (state === "live" ? "" : labels[state] ?? ""));
  $("ended").hidden = state !== "ended" || !$("captions").children.length;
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
  if (isFresh) [lines.feed, $("captions").lang, $("announce").lang] = [feed, languageTag(feed.language), languageTag(feed.language)];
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

function talkName({ number, title }) {
  return title ? `${number}. ${title}` : `${labels.talk} ${number}`;
}

function showDownloads({ number, title }, language) {
  const name = title ? `${number} ${title}.` : number > 1 ? `talk-${number}.` : "";
  for (const link of document.querySelectorAll("[data-suffix]")) {
    const file = `${language}.${link.dataset.suffix}`;
    Object.assign(link, { href: `transcript/${file}?talk=${number}`, download: name + file });
  }
}

function languageOption(code, spoken) {
  const mark = code === spoken ? ` (${labelsFor(code).spoken})` : "";
  return Object.assign(new Option(ownName(code) + mark, code), { lang: languageTag(code) });
}

// Shows the talk and the language that come closest to the listener's choice.
function showChoice() {
  const chosen = room.talks.find(talk => talk.number === wantedTalk), talk = chosen ?? room.talks.at(-1);
  const language = chooseLanguage(talk.languages, wantedLanguage, stored("language"), ...navigator.languages);
  labels = labelsFor(language);
  showLabels();
  $("language").replaceChildren(...talk.languages.map(code => languageOption(code, talk.spoken)));
  $("language").value = language;
  const listed = room.talks.filter(other => other.began !== null || other === talk || other === room.talks.at(-1));
  $("talk").replaceChildren(...listed.map(other => new Option(talkName(other), other.number)));
  $("talk").value = talk.number;
  $("talk").hidden = listed.length < 2 && !talk.title;
  $("original").parentNode.hidden = language === talk.spoken;
  lines.spoken = languageTag(talk.spoken);
  showDownloads(talk, language);
  showStatus();
  setFeed(language, { talk: chosen?.number, original: $("original").checked });
}

// The text stays until the new feed has its own, so a page that is offline does not go blank.
function setFeed(language, options) {
  if (feedKey === (feedKey = JSON.stringify([language, options]))) return;
  const isOtherLanguage = language !== feed?.language;
  feed?.close();
  feed = new Feed(language, receive, { lost, ...options });
  if (!isOtherLanguage) return;
  lines.newest = null;
  if (voice) setListening(true);
}

function choose() {
  const choice = new URLSearchParams({ ...wantedLanguage && { lang: wantedLanguage }, ...wantedTalk && { talk: wantedTalk } });
  history.replaceState(null, "", `?${choice}`);
  showChoice();
}

function applySettings() {
  $("captions").style.fontSize = `${$("size").value}rem`;
  document.documentElement.dataset.contrast = $("contrast").value;
  lines.follower.follow();
}

function showPage() {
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
  $("original").checked = stored("original") === "true";
  $("original").onchange = () => {
    stored("original", $("original").checked);
    if (room) showChoice();
  };
  $("language").onchange = () => {
    stored("language", wantedLanguage = $("language").value);
    choose();
  };
  $("talk").onchange = () => {
    wantedTalk = $("talk").selectedIndex === $("talk").length - 1 ? 0 : Number($("talk").value);
    choose();
  };
  $("listen").hidden = !Voice.isAvailable;
  $("listen").onclick = () => feed && setListening(!voice);
  $("open-settings").onclick = () => $("settings").showModal();
  $("live").onclick = () => {
    lines.backToLive();
    $("captions").focus({ preventScroll: true });
  };
  $("sleeps").hidden = "wakeLock" in navigator;
  keepAwake();
  followRoom(fresh => {
    room = fresh;
    showChoice();
  }, lost);
}

if (["1", "true"].includes(query.get("overlay"))) {
  document.documentElement.className = "overlay";
  const overlay = new Overlay();
  followRoom(({ languages }) => overlay.setLanguage(chooseLanguage(languages, wantedLanguage)));
} else {
  showPage();
}

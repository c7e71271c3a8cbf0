// The room's big screen: a QR code for the audience, and captions. `?lang=de,fr` picks the languages.
import { $, element, keepAwake, languageTag, ownName, setText } from "./common.js";
import { Feed, followRoom } from "./feed.js";
import { labelsFor } from "./labels.js";
import { Lines } from "./lines.js";

const MOST_SHOWN = 3;  // languages, unless they are named
const labels = labelsFor("en");
const showState = state => setText($("status"), state === "live" || state === "failing" ? "" : labels[state]);
const wanted = (new URLSearchParams(location.search).get("lang") ?? "").split(",");
let feeds = [];

function showLanguage(code) {
  const box = element("div", "captions"), lines = new Lines(box, () => "…");
  const section = element("section", "", element("h2", "", ownName(code)), element("div", "frame", box));
  $("columns").append(Object.assign(section, { lang: languageTag(code) }));
  return lines.feed = new Feed(code, (update, isFresh) => {
    lines.follower.resume();
    lines.show(update, isFresh);
    showState(update.state);
  }, { lost: () => showState("lost"), staff: true });
}

function showRoom(room) {
  const named = wanted.filter(code => room.languages.includes(code));
  const translated = room.languages.filter(code => code !== room.spoken).slice(0, MOST_SHOWN);
  for (const feed of feeds) feed.close();
  $("columns").replaceChildren();
  feeds = [named, translated, [room.spoken]].find(codes => codes.length).map(showLanguage);
  $("title").textContent = room.talks.at(-1).title;
  $("address").textContent = room.watch.replace(/^https?:\/\//, "").replace(/\/watch$/, "");
  $("offered").textContent = room.languages.map(ownName).join(" · ");
  $("local").hidden = !/^(localhost|127\.[\d.]+|\[::1\])$/.test(new URL(room.watch).hostname);
}

followRoom(showRoom, () => showState("lost"));
keepAwake();

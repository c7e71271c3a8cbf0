// Two lines of captions on a transparent page, for a video mixer such as OBS.
import { element, languageTag } from "./common.js";
import { Feed } from "./feed.js";
import { Follower } from "./follow.js";

const SHOWN_MS = 8000;  // The captions are cleared after so long without a new word.
const KEPT = 3;  // sentences

export function showOverlay(language) {
  const box = Object.assign(element("div", ""), { id: "overlay", lang: languageTag(language) });
  document.body.replaceChildren(box);
  const follower = new Follower(box);
  let finished = [], shown = "", timer;
  new Feed(language, ({ from, lines, open, state }, isFresh) => {
    const texts = lines.filter(line => !line.gap).map(line => line.text);
    finished = isFresh && state === "paused" ? [] : [...isFresh ? [] : finished, ...texts].slice(-KEPT);
    const all = [...finished, open].filter(Boolean);
    const newest = `${from + lines.length + Boolean(open)} ${all.at(-1)}`;  // its line number and its text
    if (!all.length || newest === shown) return;
    shown = newest;
    box.replaceChildren(...all.map(text => element("p", "", text)));
    follower.resume();
    clearTimeout(timer);
    timer = setTimeout(() => {
      finished = [];
      box.replaceChildren();
    }, SHOWN_MS);
  }, { staff: true });
}

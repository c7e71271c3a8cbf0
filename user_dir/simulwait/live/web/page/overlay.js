// Two lines of captions on a transparent page, for a video mixer such as OBS.
import { element, languageTag } from "./common.js";
import { Feed } from "./feed.js";
import { Follower } from "./follow.js";

const SHOWN_MS = 8000;  // The captions are cleared after so long without a new word.
const KEPT = 3;  // sentences

export class Overlay {
  box = Object.assign(element("div", ""), { id: "overlay" });
  follower = new Follower(this.box);

  constructor() {
    document.body.replaceChildren(this.box);
  }

  setLanguage(language) {
    if (language === this.feed?.language) return;
    this.feed?.close();
    this.box.lang = languageTag(language);
    this.feed = new Feed(language, (update, isFresh) => this.show(update, isFresh), { staff: true });
  }

  clear() {
    this.finished = [];
    this.box.replaceChildren();
  }

  // The lines of a fresh update may be hours old, so only a sentence that is being spoken is shown.
  show({ from, lines, open, state }, isFresh) {
    if (isFresh) this.clear();
    else this.finished = [...this.finished, ...lines.filter(line => !line.gap).map(line => line.text)].slice(-KEPT);
    const all = [...this.finished, open].filter(Boolean);
    const newest = `${from + lines.length + Boolean(open)} ${all.at(-1)}`;  // its line number and its text
    const isNew = isFresh ? state === "live" : newest !== this.shown;
    this.shown = newest;
    if (!all.length || !isNew) return;
    this.box.replaceChildren(...all.map(text => element("p", "", text)));
    this.follower.resume();
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.clear(), SHOWN_MS);
  }
}

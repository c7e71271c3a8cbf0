// A room's transcript on the screen. Only a window of it is in the page, so a talk of any length
// costs the same. Other lines are fetched when the reader scrolls to them.
import { element, setText } from "./common.js";
import { Follower } from "./follow.js";

const KEPT = 100, MOST = 300;  // lines in the window: while following, and while reading back
const STEP = 50;  // lines in one of the server's updates
const NEAR = 400;  // pixels from an edge at which more lines are fetched

export class Lines {
  first = 0;  // the number of the first line in the window
  spoken = "";  // the language tag of any originals
  hasNewest = true;  // whether the window reaches the open sentence

  // `changed(isLive)` is called when the reader leaves the newest words or returns to them.
  constructor(box, gapText, changed = () => {}) {
    Object.assign(this, { box, gapText, changed });
    this.follower = new Follower(box, () => this.report());
    box.addEventListener("scroll", () => this.fetchMore());
  }

  get stop() {
    return this.first + this.box.children.length;
  }

  report() {
    this.changed(this.follower.isFollowing && this.hasNewest);
  }

  row({ text, gap, original }) {
    const row = gap ? element("p", "gap", this.gapText()) : element("p", "", text);
    this.showOriginal(row, original);
    return row;
  }

  showOriginal(row, text) {
    if (!text) return;
    const part = row.firstElementChild ?? row.appendChild(element("span", "original"));
    Object.assign(part, { dir: "auto", lang: this.spoken });
    setText(part, text);
  }

  // The open sentence keeps its element and only grows, so a screen reader keeps its place.
  write({ from, lines, open, original }) {
    [...lines, ...open ? [{ text: open, original }] : []].forEach((line, n) => {
      const old = this.box.children[from + n - this.first];
      if (!old) return this.box.append(this.row(line));
      const shown = old.firstChild.data;
      if (line.gap || !line.text.startsWith(shown)) return old.replaceWith(this.row(line));
      old.firstChild.appendData(line.text.slice(shown.length));
      this.showOriginal(old, line.original);
    });
  }

  show(update, isFresh) {
    this.newest = update;
    if (isFresh) this.reset(update.from);
    if (!this.hasNewest) return;
    this.follower.update(() => {
      const { isFollowing } = this.follower;
      this.hasNewest = isFollowing || update.from + update.lines.length - this.first <= MOST;
      if (this.hasNewest) this.write(update);
      if (isFollowing) this.dropFirst(KEPT);
    });
  }

  reset(first) {
    this.box.replaceChildren();
    Object.assign(this, { first, hasNewest: true, request: null });
    this.follower.resume();
    this.report();
  }

  dropFirst(kept) {
    for (; this.box.children.length > kept; this.first++) this.box.firstChild.remove();
  }

  // Changes the lines above those that the reader sees, without moving these.
  inPlace(anchor, change) {
    const top = anchor.offsetTop;
    change();
    this.box.scrollTop += anchor.offsetTop - top;
    this.follower.measure();
  }

  async fetchMore() {
    const { box } = this, below = box.scrollHeight - box.scrollTop - box.clientHeight;
    const isEarlier = box.scrollTop < NEAR && this.first > 0 && !this.follower.isFollowing;
    if (this.request || !(isEarlier || (below < NEAR && !this.hasNewest))) return;
    const { first } = this, request = this.request = this.feed.read(isEarlier ? Math.max(0, first - STEP) : this.stop - 1);
    const update = await request.catch(() => null);
    if (request !== this.request) return;
    this.request = null;
    if (!update || first !== this.first) return;
    if (isEarlier) this.addEarlier(update);
    else this.addLater(update);
  }

  addEarlier({ from, lines }) {
    const { box } = this, rows = lines.slice(0, this.first - from).map(line => this.row(line));
    this.inPlace(box.firstChild, () => box.prepend(...rows));
    this.first = from;
    for (; box.children.length > MOST; this.hasNewest = false) box.lastChild.remove();
  }

  addLater(update) {
    this.follower.set(false);
    this.write(update);
    this.hasNewest = update.from + update.lines.length >= this.newest.from;
    if (this.hasNewest && this.newest.version > update.version) this.write(this.newest);
    this.inPlace(this.box.lastChild, () => this.dropFirst(MOST - STEP));
  }

  async backToLive() {
    if (this.hasNewest) return this.follower.resume();
    const { feed } = this, update = await feed.read(null).catch(() => null);
    if (!update || feed !== this.feed) return;
    this.reset(update.from);
    this.follower.update(() => this.addLater(update));
    this.follower.resume();
  }
}

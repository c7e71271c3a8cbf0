// Keeps a scrolling box at its newest line, until the reader scrolls up.
const NEAR_END = 24;  // pixels

export class Follower {
  isFollowing = true;

  // `changed` is called when the reader leaves the end or returns to it.
  constructor(box, changed = () => {}) {
    Object.assign(this, { box, changed });
    box.addEventListener("scroll", () => this.scrolled());
    new ResizeObserver(() => this.follow()).observe(box);
    this.measure();
  }

  measure() {
    const { scrollTop, scrollHeight, clientHeight, clientWidth } = this.box;
    this.top = scrollTop;
    this.shape = `${scrollHeight} ${clientHeight} ${clientWidth}`;
  }

  // A resize also scrolls the box. Only a scroll at an unchanged size is the reader's own.
  scrolled() {
    const { top, shape, box } = this;
    this.measure();
    if (this.shape !== shape) return this.follow();
    const isAtEnd = box.scrollHeight - box.scrollTop - box.clientHeight < NEAR_END;
    if (isAtEnd || this.top < top) this.set(isAtEnd);
  }

  set(isFollowing) {
    if (this.isFollowing === isFollowing) return;
    this.isFollowing = isFollowing;
    this.changed();
  }

  // Runs a change of the content. A scroll that has not been reported yet is noticed first.
  update(change) {
    if (this.box.scrollTop !== this.top) this.scrolled();
    change();
    this.follow();
  }

  follow() {
    if (this.isFollowing) this.box.scrollTop = this.box.scrollHeight;
    this.measure();
  }

  resume() {
    this.set(true);
    this.follow();
  }
}

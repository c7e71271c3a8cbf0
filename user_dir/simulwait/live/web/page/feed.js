// One language of a room. An update holds all the text from some line on, so one that is lost or
// repeated does no harm. Where no WebSocket can be had, the same address is polled.
import { openSocket } from "./common.js";

const SILENT_MS = 35000;  // The server sends an update at least every 15 s.
const POLL_MS = 1000, POLLS = 30;  // After so many polls, a WebSocket is tried again.

export async function fetchJson(path) {
  const response = await fetch(path, { signal: AbortSignal.timeout?.(10000) });
  if (!response.ok) throw new Error(response.statusText);
  return response.json();
}

// Keeps trying, because a video mixer may open its page before the room has started.
export async function fetchRoom(failed = () => {}) {
  for (;;) {
    try {
      return await fetchJson("room.json");
    } catch {
      failed();
      await new Promise(resolve => setTimeout(resolve, 2000));
    }
  }
}

export class Feed {
  next = null;  // the number of the first line that is not finished

  // `receive(update, isFresh)` gets each update. A fresh one does not go on from the one before.
  // `lost()` is called while the room cannot be reached.
  // The speaker's page, the screen and the overlay are `staff`, and are not counted as listeners.
  constructor(language, receive, { lost = () => {}, staff = false }) {
    Object.assign(this, { language, receive, lost, staff });
    this.wake = () => document.hidden || this.connect();
    // A phone that has slept may hold a dead connection without knowing it.
    addEventListener("online", this.wake);
    document.addEventListener("visibilitychange", this.wake);
    this.connect();
  }

  path(first) {
    const query = new URLSearchParams({ ...first !== null && { from: first }, ...this.staff && { staff: 1 } });
    return `feed/${encodeURIComponent(this.language)}?${query}`;
  }

  read(first) {
    return fetchJson(this.path(first));
  }

  disconnect() {
    clearTimeout(this.timer);
    if (this.socket) this.socket.onmessage = this.socket.onclose = null;
    this.socket?.close();
    return this.attempt = {};
  }

  close() {
    this.disconnect();
    removeEventListener("online", this.wake);
    document.removeEventListener("visibilitychange", this.wake);
  }

  later(action, ms) {
    clearTimeout(this.timer);
    this.timer = setTimeout(action, ms);
  }

  connect() {
    this.disconnect();
    const socket = this.socket = openSocket(this.path(this.next));
    let hasWorked = false;
    socket.onmessage = ({ data }) => {
      hasWorked = true;
      this.later(socket.onclose, SILENT_MS);
      this.take(JSON.parse(data));
    };
    socket.onclose = () => hasWorked ? this.retry() : this.poll(POLLS);
    this.later(socket.onclose, 5000);
  }

  // The wait is random, so that a whole audience does not come back in the same instant.
  retry() {
    this.disconnect();
    this.later(() => this.connect(), 500 + 1500 * Math.random());
  }

  async poll(left) {
    const attempt = this.disconnect(), update = await this.read(this.next).catch(() => null);
    if (attempt !== this.attempt) return;
    if (!update) {
      this.lost();
      return this.retry();
    }
    this.later(() => left ? this.poll(left - 1) : this.connect(), update.open === null ? 0 : POLL_MS);
    const isStale = update.talk === this.talk && update.version < this.version;  // from a proxy's cache
    if (!isStale) this.take(update);
  }

  take(update) {
    const isOtherTalk = this.next !== null && (update.talk !== this.talk || update.from < this.next);
    if (isOtherTalk) {
      this.next = null;
      return this.connect();
    }
    const isFresh = this.next === null;
    ({ talk: this.talk, version: this.version } = update);
    this.next = update.from + update.lines.length;
    this.receive(update, isFresh);
  }
}

// One language of a room. An update holds all the text from some line on, so one that is lost or
// repeated does no harm. Where no WebSocket can be had, the same address is polled.
import { openSocket } from "./common.js";

const SILENT_MS = 6000;  // The server sends an update at least every 2 s.
const POLL_MS = 1000, POLLS = 30;  // After so many polls, a WebSocket is tried again.

let room, roomChanged, asking;

async function fetchJson(path) {
  const response = await fetch(path, { signal: AbortSignal.timeout?.(10000) });
  if (!response.ok) throw Object.assign(new Error(response.statusText), { status: response.status });
  return response.json();
}

function refreshRoom() {
  return asking ??= fetchJson("room.json").catch(() => room).then(fresh => {
    asking = null;
    if (fresh?.version !== room?.version) roomChanged(room = fresh);
  });
}

// Calls `changed(room)` with the room's talks and languages, and again whenever a feed shows that
// they have changed. It keeps trying, because a video mixer may open its page before the room starts.
export async function followRoom(changed, failed = () => {}) {
  roomChanged = changed;
  for (await refreshRoom(); !room; await refreshRoom()) {
    failed();
    await new Promise(resolve => setTimeout(resolve, 2000));
  }
}

export class Feed {
  next = null;  // the number of the first line that is not finished

  // `receive(update, isFresh)` gets each update. A fresh one does not go on from the one before.
  // `lost()` is called while the room cannot be reached.
  // The speaker's page, the screen and the overlay are `staff`, and are not counted as listeners.
  // Without the number of a `talk`, the feed goes on from each talk to the next.
  constructor(language, receive, { lost = () => {}, staff = false, talk, original = false }) {
    Object.assign(this, { language, receive, lost });
    this.query = { ...staff && { staff: 1 }, ...talk && { talk }, ...original && { original: 1 } };
    this.wake = () => document.hidden || this.connect();
    // A phone that has slept may hold a dead connection without knowing it.
    addEventListener("online", this.wake);
    document.addEventListener("visibilitychange", this.wake);
    this.connect();
  }

  path(first) {
    const query = new URLSearchParams({ ...first !== null && { from: first }, ...this.query });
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
    const giveUp = () => {
      this.lost();
      socket.onclose();
    };
    socket.onmessage = ({ data }) => {
      hasWorked = true;
      this.later(giveUp, SILENT_MS);
      this.take(JSON.parse(data));
    };
    socket.onclose = () => hasWorked ? this.retry() : this.poll(POLLS);
    this.later(giveUp, SILENT_MS);
  }

  // The wait is random, so that a whole audience does not come back in the same instant.
  retry() {
    this.disconnect();
    this.later(() => this.connect(), 500 + 1500 * Math.random());
  }

  async poll(left) {
    const attempt = this.disconnect(), slow = setTimeout(() => attempt === this.attempt && this.lost(), SILENT_MS);
    // The room answers 404 if it no longer has this language or this talk.
    const update = await this.read(this.next).catch(error => error.status === 404 ? refreshRoom() : null);
    clearTimeout(slow);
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
    if (update.room !== room.version) refreshRoom();
    const isOtherTalk = this.next !== null && (update.talk !== this.talk || update.from < this.next);
    if (isOtherTalk) this.next = null;
    if (isOtherTalk && update.from > 0) return this.connect();
    const isFresh = this.next === null;
    ({ talk: this.talk, version: this.version } = update);
    this.next = update.from + update.lines.length;
    this.receive(update, isFresh);
  }
}

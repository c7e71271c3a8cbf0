// The connection to `simulwait serve`. Only one message at a time waits for its reply, so the
// next message is always about the latest input.
import { openSocket } from "./common.js";

const SLOW_MS = 3000, DEAD_MS = 60000, RETRY_MS = 1000;

export class Link {
  // `page.next()` returns the next job, as {message, done(reply)}, or nothing.
  constructor(page) {
    this.page = page;
    this.connect();
  }

  connect() {
    const socket = this.socket = openSocket("ws");
    this.isReady = false;
    socket.onmessage = event => this.receive(JSON.parse(event.data));
    socket.onclose = event => this.lost(event.reason || "the server cannot be reached");
  }

  lost(cause) {
    this.socket.onmessage = this.socket.onclose = null;
    this.socket.close();
    this.isReady = false;
    this.settle();
    this.warn(`No connection: ${cause}. Trying again; this page keeps your text and sound while it stays open.`);
    setTimeout(() => this.connect(), RETRY_MS);
  }

  warn(message) {
    this.page.report(message);
    this.page.draw(true);
  }

  settle() {
    const job = this.job;
    for (const timer of this.timers ?? []) clearTimeout(timer);
    this.job = null;
    return job;
  }

  receive(reply) {
    this.page.report("");
    if (reply.type === "hello") {
      this.isReady = true;
      this.page.greet(reply);
    } else {
      this.settle().done(reply);
    }
    this.wake();
  }

  wake() {
    if (this.isReady && !this.job && (this.job = this.page.next())) {
      const { message } = this.job;
      this.socket.send(ArrayBuffer.isView(message) ? message : JSON.stringify(message));
      const cause = message.sample_rate ? "Loading the recogniser…" : "The server is slow; the captions are behind.";
      this.timers = [
        setTimeout(() => this.warn(cause), SLOW_MS),
        setTimeout(() => this.lost("the server does not answer"), DEAD_MS),
      ];
    }
    this.page.draw(Boolean(this.job) || !this.isReady);
  }
}

// The speaker's microphone. Sound is kept until the room has journalled its words, so neither a
// lost connection nor a restart of the room loses any.
import { captureNode, openMicrophone } from "./microphone.js";

const MOST_KEPT = 300;  // seconds
const MOST_BUFFERED = 256000;  // bytes that may wait in the socket

export class Sender {
  name = crypto.randomUUID();
  parts = [];
  first = 0;  // the number of the first sample in `parts`
  sent = null;  // the number of the next sample to send, once the room has said which it wants
  isMuted = false;

  // `wake` is called when there is sound to send, and `lost` if the microphone is unplugged.
  async open(wake, lost) {
    const context = this.context = new AudioContext();
    this.rate = context.sampleRate;
    try {
      // The node comes first, because the microphone's sound is lost until it is connected.
      const capture = await captureNode(context, part => {
        if (!this.context) return;
        this.parts.push(this.isMuted ? part.fill(0) : part);
        this.dropBefore(this.stop / this.rate - MOST_KEPT);
        wake();
      });
      const { source, release } = await openMicrophone(context, lost);
      this.release = release;
      source.connect(capture);
    } catch (error) {
      this.close();
      throw error;
    }
  }

  close() {
    this.release?.();
    this.context?.close();
    this.context = null;
  }

  get isOpen() {
    return Boolean(this.context);
  }

  get isInterrupted() {
    return this.isOpen && this.context.state !== "running";
  }

  // Whether new sound pushes out the oldest.
  get isFull() {
    return this.stop - this.first >= MOST_KEPT * this.rate;
  }

  get stop() {
    return this.first + this.parts.length * (this.parts[0]?.length ?? 0);
  }

  get hasSentAll() {
    return this.sent !== null && this.sent >= this.stop;
  }

  dropBefore(seconds) {
    while (this.parts.length && this.first + this.parts[0].length <= seconds * this.rate) this.first += this.parts.shift().length;
  }

  offer(socket) {
    this.sent = null;
    const holds = this.isKnown ? this.first / this.rate : undefined;
    socket.send(JSON.stringify({ type: "sound", name: this.name, sample_rate: this.rate, holds }));
  }

  sendFrom(seconds) {
    this.isKnown = true;
    this.sent = Math.round(seconds * this.rate);
  }

  send(socket) {
    if (this.sent === null) return;
    if (this.sent < this.first) return this.offer(socket);  // Sound was dropped, which makes a gap.
    while (this.sent < this.stop && socket.bufferedAmount < MOST_BUFFERED) {
      const size = this.parts[0].length, at = this.sent - this.first;
      const part = this.parts[Math.floor(at / size)].subarray(at % size);
      socket.send(part);
      this.sent += part.length;
    }
  }
}

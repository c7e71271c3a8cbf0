// Speech from the microphone or from a file. Sound is kept until its sentence has ended, so that
// a lost connection loses no speech. Some seconds before that are kept too, with their words, so
// that the recogniser can tell exactly where to go on.
import { NEEDS_HTTPS, captureNode, openMicrophone } from "./microphone.js";

const LONGEST_MESSAGE = 190000;  // samples
const KEPT_SILENCE = 3, EARLIER = 8;  // seconds
const MOST_WORDS = 80;  // of the earlier sound, so that a message stays within the server's limit

function explain(error, file) {
  if (!file) return `The microphone cannot be used: ${error.message}`;
  if (error.name === "NotAllowedError") return `The browser has blocked the sound. Click this page, and drop ${file.name} again.`;
  return `${file.name} has no sound that this browser can play.`;
}

export class Spoken {
  sentences = [];
  parts = [];

  // `wake` is called when there is something new to send or show, and `notify` with a message for the user.
  constructor(wake, notify) {
    Object.assign(this, { wake, notify });
  }

  get isBusy() {
    return Boolean(this.context || this.isEnding);
  }

  get isInterrupted() {
    return Boolean(this.context && this.parts.length && this.context.state !== "running");
  }

  // The sound of a sentence that a reload cut off is gone, so its words stay as they stood.
  restore(sentences, open) {
    this.sentences = sentences;
    this.open = open;
    this.keepOpen();
  }

  keepOpen() {
    const { source = "", tentative = "", text = "", draft = "", recording } = this.open ?? {};
    if (source || tentative) this.sentences.push({ source: `${source} ${tentative}`.trim(), text: text + draft, recording });
    this.open = null;
  }

  // Without a `file`, the microphone is used. A file's times count from its own start, and the
  // microphone's go on from its last sentence.
  async begin(file) {
    if (!isSecureContext) return this.notify(NEEDS_HTTPS);
    const context = this.context = new AudioContext();
    context.onstatechange = this.wake;
    this.keepOpen();
    this.rate = context.sampleRate;
    this.recording = file && { name: file.name, number: crypto.randomUUID() };
    this.firstPartTime = file ? 0 : this.sentences.findLast(sentence => sentence.span && !sentence.recording)?.span[1] ?? 0;
    this.done = this.firstPartTime;  // The sound before this time has no words that are still open.
    this.words = [];
    this.sentencesBefore = this.sentences.length;
    this.parts = [];
    this.hasFailed = false;
    this.interrupt();
    try {
      const capture = await captureNode(context, part => {
        if (this.context === context) this.parts.push(part);
        this.wake();
      });
      (await (file ? this.play(context, file) : this.record(context))).connect(capture);
    } catch (error) {
      if (this.context === context) this.end(explain(error, file));
    }
    if (this.context !== context) this.release?.();
    this.wake();
  }

  async record(context) {
    const { source, release } = await openMicrophone(context, () => this.end("The microphone has been unplugged."));
    this.release = release;
    return source;
  }

  async play(context, file) {
    const player = this.player = new Audio(URL.createObjectURL(file)), source = context.createMediaElementSource(player);
    this.release = () => {
      player.pause();
      URL.revokeObjectURL(player.src);
      this.player = null;
    };
    source.connect(context.destination);
    await player.play();
    if ((player.audioTracks ?? player.captureStream?.().getAudioTracks())?.length === 0) throw new Error("no sound track");
    player.onended = () => setTimeout(() => this.context === context && this.end(), 300);
    player.onerror = () => this.end(`${file.name} is damaged at ${player.currentTime.toFixed(1)} s.`);
    return source;
  }

  end(problem) {
    if (problem) {
      this.hasFailed = true;
      this.notify(problem);
    }
    if (this.context && !this.parts.length) this.noteSilence();
    this.release?.();
    this.context?.close();
    this.context = null;
    this.isEnding = this.parts.length > 0;
    this.wake();
  }

  // Call this when the server has dropped the sound that it was given.
  interrupt() {
    this.isStarted = false;
    this.sent = 0;
  }

  next(options) {
    if (!this.isBusy || Date.now() < this.notBefore) return null;
    if (!this.isStarted) {
      this.isStarted = true;
      const offset = this.offset = this.firstPartTime, since = time => Number((time - offset).toFixed(3));
      this.words = this.words.filter(([, , end]) => end <= this.done);
      const words = this.words.slice(-MOST_WORDS).map(([text, start, end, joins]) => [text, since(start), since(end), joins]);
      return this.job({ type: "start", sample_rate: this.rate, earlier: { seconds: since(this.done), words }, ...options });
    }
    const size = this.parts[0]?.length;
    const due = this.parts.slice(this.sent, this.sent + Math.floor(LONGEST_MESSAGE / size));
    if (!due.length) return this.isEnding ? this.job({ type: "end" }) : null;
    const sound = new Int16Array(due.length * size);
    due.forEach((part, n) => sound.set(part, n * size));
    return this.job(sound, due.length);
  }

  job(message, parts = 0) {
    return { message, done: reply => reply.type === "error" ? this.refused(reply) : this.receive(reply, parts) };
  }

  refused({ message, retry }) {
    if (retry) {
      this.notBefore = Date.now() + 1000 * retry;
      setTimeout(this.wake, 1000 * retry + 10);
    } else {
      this.parts = [];
      this.end(`The server refuses: ${message}.`);
    }
  }

  receive({ sentences, open, heard, finished }, parts) {
    const { offset, recording } = this;
    this.sent += parts;
    this.open = { ...open, recording };
    this.words.push(...heard.map(([text, start, end, joins]) => [text, start + offset, end + offset, joins]));
    for (const sentence of sentences) {
      const cues = sentence.cues.map(([start, end, text]) => [start + 1000 * offset, end + 1000 * offset, text]);
      this.sentences.push({ ...sentence, cues, span: sentence.span.map(time => time + offset), recording });
      this.done = Math.max(this.done, sentence.span[1] + offset);
    }
    this.dropOldSound(!open.source && !open.tentative);
    if (!finished) return;
    [this.isEnding, this.parts] = [false, []];
    this.noteSilence();
  }

  noteSilence() {
    const { recording } = this;
    if (this.sentences.length === this.sentencesBefore && !this.hasFailed) {
      this.notify(`No speech was heard ${recording ? `in ${recording.name}` : "from the microphone"}.`);
    }
  }

  dropOldSound(isQuiet) {
    const step = this.parts[0]?.length / this.rate;
    if (isQuiet && this.sent) this.done = Math.max(this.done, this.firstPartTime + this.sent * step - KEPT_SILENCE);
    for (; this.sent && this.firstPartTime + step <= this.done - EARLIER; this.sent--, this.firstPartTime += step) this.parts.shift();
    this.words = this.words.filter(([, , end]) => end > this.firstPartTime);
  }
}

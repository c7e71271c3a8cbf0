// A microphone or a recording. Sound is kept until its sentence has ended, so that a lost
// connection loses no speech.
const LONGEST_MESSAGE = 190000;  // samples
const KEPT_SILENCE = 3;  // seconds

export class Spoken {
  sentences = [];
  parts = [];

  // `wake` is called when there is news, and `fail` with what went wrong.
  constructor(wake, fail) {
    Object.assign(this, { wake, fail });
  }

  get isBusy() {
    return Boolean(this.context) || this.isEnding;
  }

  // `file` is a recording; without one, the microphone is taken.
  async begin(file) {
    const context = this.context = new AudioContext();
    this.rate = context.sampleRate;
    this.kept = this.sentences.at(-1)?.span[1] ?? 0;  // the time of the first part
    this.parts = [];
    this.interrupt();
    try {
      await context.audioWorklet.addModule("capture.js");
      const capture = new AudioWorkletNode(context, "capture", { channelCount: 1, channelCountMode: "explicit", numberOfOutputs: 0 });
      capture.port.onmessage = ({ data }) => {
        if (this.context === context) this.parts.push(data);
        this.wake();
      };
      (await (file ? this.play(context, file) : this.record(context))).connect(capture);
    } catch (error) {
      const cause = file ? `${file.name} cannot be played` : "The microphone cannot be used";
      if (this.context === context) this.end(`${cause}: ${error.message}`);
    }
    if (this.context !== context) this.release?.();
    this.wake();
  }

  async record(context) {
    if (!navigator.mediaDevices) throw new Error("a browser allows it only on localhost or over HTTPS.");
    const stream = await navigator.mediaDevices.getUserMedia({ audio: true });
    this.release = () => stream.getTracks().forEach(track => track.stop());
    stream.getTracks()[0].onended = () => this.end("The microphone has gone.");
    return context.createMediaStreamSource(stream);
  }

  async play(context, file) {
    const player = new Audio(URL.createObjectURL(file)), source = context.createMediaElementSource(player);
    this.release = () => {
      player.pause();
      URL.revokeObjectURL(player.src);
    };
    source.connect(context.destination);
    await player.play();
    player.onended = () => setTimeout(() => this.context === context && this.end(), 300);
    player.onerror = () => this.end(`${file.name} is damaged at ${player.currentTime.toFixed(1)} s.`);
    return source;
  }

  end(problem) {
    if (problem) this.fail(problem);
    this.release?.();
    this.context?.close();
    this.context = null;
    this.isEnding = this.parts.length > 0;
    this.wake();
  }

  interrupt() {
    this.isStarted = false;
    this.sent = 0;
  }

  next(options) {
    if (!this.isBusy || Date.now() < this.notBefore) return null;
    if (!this.isStarted) {
      this.isStarted = true;
      this.offset = this.kept;
      return this.job({ type: "start", sample_rate: this.rate, ...options });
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

  receive({ sentences, open, finished }, parts) {
    this.sent += parts;
    this.open = open;
    for (const sentence of sentences) {
      const cues = sentence.cues.map(([start, end, text]) => [start + 1000 * this.offset, end + 1000 * this.offset, text]);
      this.sentences.push({ ...sentence, cues, span: sentence.span.map(time => time + this.offset) });
    }
    const step = this.parts[0]?.length / this.rate, isQuiet = !open.source && !open.tentative;
    const over = Math.max(this.sentences.at(-1)?.span[1] ?? 0, isQuiet ? this.kept + this.sent * step - KEPT_SILENCE : 0);
    for (; this.sent && this.kept + step <= over; this.sent--, this.kept += step) this.parts.shift();
    if (finished) [this.isEnding, this.parts] = [false, []];
  }
}

// An audio worklet. It posts the sound as 16-bit samples, in parts of about a tenth of a second.
const SIZE = 128 * Math.round(sampleRate / 1280);

registerProcessor("capture", class extends AudioWorkletProcessor {
  part = new Int16Array(SIZE);
  filled = 0;

  process([[samples = []]]) {
    for (const sample of samples) {
      this.part[this.filled++] = 32767 * Math.max(-1, Math.min(1, sample));
      if (this.filled === SIZE) {
        this.port.postMessage(this.part);
        this.filled = 0;
      }
    }
    return true;
  }
});

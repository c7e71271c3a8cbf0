// Typed text. Each line is a text of its own, and an edit is translated again from its sentence on.
const UNSPACED = /[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3001-\u30ff\u3400-\u9fff\uf900-\ufaff\uff01-\uff9f\u{20000}-\u{3ffff}]/gu;
const WORDS_AT_ONCE = 12, LONGEST_MESSAGE = 500;

function shared(a, b) {
  const first = a.findIndex((word, n) => word !== b[n]);
  return first < 0 ? a.length : first;
}

class Line {
  words = [];
  sentences = [];
  sent = 0;

  get isDone() {
    return Boolean(this.refusal) || (this.sent === this.words.length && (this.isClosed || !this.isEnded));
  }

  // Keeps the sentences that end before so many words.
  rewind(words) {
    let end = 0;
    this.sentences = this.sentences.filter(sentence => (end += sentence.words) < words);
    this.sent = this.sentences.reduce((sum, sentence) => sum + sentence.words, 0);
    this.open = this.refusal = null;
    this.isClosed = this.isStarted = false;
  }

  become(words, isEnded) {
    const same = shared(this.words, words);
    const isSame = same === words.length && same === this.words.length && isEnded === this.isEnded;
    if (!isSame && (same < this.sent || this.isClosed || this.refusal)) this.rewind(same);
    Object.assign(this, { words, isEnded });
    return this;
  }
}

export class Typed {
  lines = [];

  // With `characters`, each one of a script without spaces is a word, as on the server.
  set(text, characters) {
    const rows = text.toWellFormed().replaceAll("\ufeff", "").normalize("NFC").split("\n");
    const wanted = rows.map((row, n) => {
      const spaced = (characters ? row.replace(UNSPACED, " $& ") : row).replace(/[\x1c-\x1f\x85]/g, " ");
      const isEnded = n < rows.length - 1;
      return [(isEnded ? spaced : spaced.replace(/\S+$/, "")).match(/\S+/g) ?? [], isEnded];
    }).filter(([words]) => words.length);
    const old = new Set(this.lines), byText = Map.groupBy(old, line => line.words.join(" "));
    const kept = wanted.map(([words]) => byText.get(words.join(" "))?.shift());
    for (const line of kept) old.delete(line);
    const spare = [...old];
    this.lines = wanted.map((row, n) => (kept[n] ?? spare.shift() ?? new Line()).become(...row));
  }

  // The server no longer holds a line of ours.
  interrupt() {
    for (const line of this.lines) line.isStarted = false;
  }

  next(options) {
    const line = this.lines.find(line => !line.isDone);
    if (!line) return null;
    let message = { type: "end" };
    if (!line.isStarted) {
      this.interrupt();
      line.rewind(Infinity);
      line.isStarted = true;
      message = { type: "start", ...options };
    } else if (line.sent < line.words.length) {
      const part = line.words.slice(line.sent, line.sent + WORDS_AT_ONCE);
      while (part.length > 1 && part.join(" ").length > LONGEST_MESSAGE) part.pop();
      line.sent += part.length;
      message = { type: "word", text: part.join(" ").slice(0, 2 * LONGEST_MESSAGE + 2) };
    } else {
      line.isClosed = true;
    }
    line.isAwaited = true;
    return { message, done: reply => this.receive(line, reply) };
  }

  receive(line, reply) {
    line.isAwaited = false;
    if (!line.isStarted) return;  // it has been edited since
    if (reply.type === "error") {
      line.refusal = reply.message;
      return;
    }
    line.sentences.push(...reply.sentences);
    line.open = reply.open;
  }

  // After a lost connection, what was in flight is sent again.
  reconnect() {
    for (const line of this.lines) if (line.isAwaited) line.rewind(Infinity);
    this.interrupt();
  }
}

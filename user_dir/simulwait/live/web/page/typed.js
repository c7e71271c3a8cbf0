// Typed text. Each line is sent as a text of its own. After an edit, it is translated again from
// the edited sentence on.
import { PASTED_BREAK } from "./edits.js";

const UNSPACED = /[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3001-\u30ff\u3400-\u9fff\uf900-\ufaff\uff01-\uff9f\u{20000}-\u{3ffff}]/gu;
const FINAL_MARK = /\p{Sentence_Terminal}["'”’“»«)\]）」』]*\s*$/u;
const WORDS_AT_ONCE = 12, LONGEST_MESSAGE = 500;

function commonLength(a, b) {
  const first = a.findIndex((word, n) => word !== b[n]);
  return first < 0 ? a.length : first;
}

// A word after a pasted break begins with that break. With `byCharacter`, each character of a
// script without spaces is a word, as it is on the server.
function splitWords(row, isComplete, byCharacter) {
  const spaced = (byCharacter ? row.replace(UNSPACED, " $& ") : row).replace(/[\x1c-\x1f\x85]/g, " ");
  const words = (isComplete ? spaced : spaced.replace(/\S+$/, "")).matchAll(/(\s*)(\S+)/g);
  return [...words].map(([, space, word]) => space.includes(PASTED_BREAK) ? `\n${word}` : word);
}

class Line {
  words = [];
  sentences = [];
  sent = 0;  // how many of the words the server has been given
  final = 0;  // how many of the words are in sentences that were ended at a final mark
  after = Infinity;  // how many spoken sentences come before this line

  get isDone() {
    return Boolean(this.refusal) || (this.sent === this.words.length && (this.isClosed || !this.isEnded));
  }

  // Keeps only the sentences that end before word number `words`.
  rewind(words) {
    let end = 0;
    this.sentences = this.sentences.filter(sentence => (end += sentence.words) < words);
    this.sent = this.sentences.reduce((sum, sentence) => sum + sentence.words, 0);
    this.open = this.refusal = null;
    this.isClosed = this.isStarted = false;
  }

  edit(words, isEnded) {
    const same = commonLength(this.words, words);
    const isSame = same === words.length && same === this.words.length && isEnded === this.isEnded;
    if (this.isClosed && FINAL_MARK.test(this.words.at(-1))) this.final = this.words.length;
    if (same < this.final) this.final = 0;
    // What is typed after a finished sentence does not take its caption back.
    if (!isSame && (same < this.sent || this.isClosed || this.refusal)) this.rewind(Math.max(same, this.final + 1));
    return Object.assign(this, { words, isEnded });
  }
}

export class Typed {
  lines = [];

  // With `isAtRest`, the user is not in the middle of typing, so a final mark ends the last line.
  // With `isPasted`, the text's end has just been pasted, and ends that line even without a mark.
  set(text, { byCharacter, isAtRest, isPasted, spokenSentences }) {
    const rows = text.toWellFormed().replaceAll("\ufeff", "").normalize("NFC").split("\n");
    const wanted = rows.map((row, n) => {
      const isEnded = n < rows.length - 1 || isPasted || (isAtRest && FINAL_MARK.test(row));
      return [splitWords(row, isEnded, byCharacter), isEnded];
    }).filter(([words]) => words.length);
    const old = new Set(this.lines), byText = Map.groupBy(old, line => line.words.join(" "));
    const kept = wanted.map(([words]) => byText.get(words.join(" "))?.shift());
    for (const line of kept) old.delete(line);
    const spare = [...old];
    this.lines = wanted.map((row, n) => (kept[n] ?? spare.shift() ?? new Line()).edit(...row));
    this.lines.reduceRight((latest, line) => line.after = Math.min(line.after, latest), spokenSentences);
  }

  restore(lines) {
    this.lines = lines.map(line => Object.assign(new Line(), line));
    this.reconnect();
  }

  translateAgain() {
    for (const line of this.lines) line.rewind(0);
  }

  // Call this when the server has dropped the line that it was working on.
  interrupt() {
    for (const line of this.lines) line.isStarted = false;
  }

  // After a lost connection, the message that had no reply is sent again.
  reconnect() {
    for (const line of this.lines) if (line.isAwaited) line.rewind(Infinity);
    this.interrupt();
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
    if (!line.isStarted) return;  // The line has been edited since the message was sent.
    if (reply.type === "error") {
      line.refusal = reply.message;
      return;
    }
    line.sentences.push(...reply.sentences);
    line.open = reply.open;
  }
}

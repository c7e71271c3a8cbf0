// Speaks a room's committed text with the browser's own voices, a phrase at a time.
import { languageTag } from "./common.js";

const PHRASE_END = /^.*(?:\p{Terminal_Punctuation}["'”’“»«)\]」』]*(?=\s|$)|[、。？！，])/su;
const LONG = 60, LONGEST = 200;  // characters: a phrase that waits no longer, and one utterance
const QUIET_MS = 2000;  // After this long without a new word, an unfinished phrase is spoken.
const UNHURRIED = 60, DOUBLING = 300, FASTEST = 1.8;  // The rate rises with the characters that wait.
const MOST_WAITING = 1500;  // characters; after a long outage, older phrases are left out
// Apple's Eloquence and novelty voices. Only Safari gives their identifiers, so their names are listed too.
const POOR_VOICE = /eloquence|speech\.synthesis\.voice|\b(Eddy|Flo|Grandma|Grandpa|Reed|Rocko|Sandy|Shelley|Albert|Bad News|Bahh|Bells|Boing|Bubbles|Cellos|Fred|Good News|Jester|Junior|Kathy|Organ|Ralph|Superstar|Trinoids|Whisper|Wobble|Zarvox)\b/;
const GOOD_VOICE = /premium|enhanced|natural/i;

// Cuts a feed's updates into phrases. Each character is given to `say` once.
export class Phrases {
  constructor(say) {
    this.say = say;
  }

  // Begins at the open sentence of this update.
  startAt({ from, lines }) {
    clearTimeout(this.timer);
    [this.line, this.said] = [from + lines.length, 0];
  }

  take({ from, lines, open }) {
    for (const { text, gap } of lines.slice(this.line - from)) {
      if (!gap) this.give(text, text.length);
      [this.line, this.said] = [this.line + 1, 0];
    }
    clearTimeout(this.timer);
    if (!open) return;
    const waiting = open.slice(this.said), phrase = waiting.match(PHRASE_END)?.[0];
    this.give(open, this.said + (phrase ?? (waiting.length >= LONG ? waiting : "")).length);
    this.timer = setTimeout(() => this.give(open, open.length), QUIET_MS);
  }

  give(text, end) {
    const phrase = text.slice(this.said, end);
    this.said = end;
    if (/[\p{L}\p{N}]/u.test(phrase)) this.say(phrase.trim());
  }
}

// Firefox on Android has tags such as eng-US-f000, and Norwegian voices are nb-NO.
function localeOf(tag) {
  const [code, ...rest] = languageTag(tag).split("-"), region = rest.find(part => /^[a-z]{2}$/i.test(part));
  try {
    const locale = new Intl.Locale(code, { region });
    return { language: locale.language.replace(/^no$/, "nb"), region: locale.maximize().region };
  } catch {
    return {};
  }
}

// The best voice for a language. One that is installed needs no network, which counts for much.
// Safari calls every voice the default, and lists its toy voices first.
function findVoice(tag) {
  const wanted = localeOf(tag), name = voice => `${voice.voiceURI} ${voice.name}`;
  const fit = voice => 16 * !POOR_VOICE.test(name(voice)) + 8 * voice.localService + 4 * GOOD_VOICE.test(name(voice)) +
    2 * (localeOf(voice.lang).region === wanted.region) + voice.default;
  return speechSynthesis.getVoices().filter(voice => localeOf(voice.lang).language === wanted.language).sort((a, b) => fit(b) - fit(a))[0];
}

export class Voice {
  static isAvailable = "speechSynthesis" in window;
  waiting = [];

  // Make it in a click's handler, because a phone speaks only after a gesture.
  // `failed` is called if the device cannot speak this language.
  constructor(language, update, failed) {
    Object.assign(this, { tag: languageTag(language), failed });
    this.phrases = new Phrases(phrase => this.add(phrase));
    speechSynthesis.speak(new SpeechSynthesisUtterance(""));
    if (update) this.take(update, true);
  }

  // Some browsers list no voices until they have spoken, so an empty list proves nothing.
  static lacks(language) {
    return speechSynthesis.getVoices().length > 0 && !findVoice(languageTag(language));
  }

  take(update, isFresh) {
    if (isFresh) this.phrases.startAt(update);
    this.phrases.take(update);
  }

  get backlog() {
    return this.waiting.join(" ").length;
  }

  add(phrase) {
    this.waiting.push(phrase);
    while (this.waiting.length > 1 && this.backlog > MOST_WAITING) this.waiting.shift();
    this.speak();
  }

  speak() {
    // Some browsers drop an utterance without an event when the page is hidden.
    const isSpeaking = this.utterance && (speechSynthesis.speaking || speechSynthesis.pending);
    if (isSpeaking || !this.waiting.length) return;
    const rate = Math.min(FASTEST, 1 + Math.max(0, this.backlog - UNHURRIED) / DOUBLING);
    let text = this.waiting.shift();
    while (this.waiting.length && text.length + this.waiting[0].length < LONGEST) text += ` ${this.waiting.shift()}`;
    const utterance = this.utterance = Object.assign(new SpeechSynthesisUtterance(text), { lang: this.tag, rate });
    const voice = findVoice(this.tag);
    if (voice) utterance.voice = voice;
    utterance.onend = utterance.onerror = ({ error }) => {
      if (utterance !== this.utterance) return;
      this.utterance = null;
      if (/unavailable|failed|not-allowed/.test(error)) this.failed();
      else this.speak();
    };
    speechSynthesis.speak(utterance);
  }

  stop() {
    clearTimeout(this.phrases.timer);
    [this.waiting, this.utterance] = [[], null];
    speechSynthesis.cancel();
  }
}

// Shows sentences on the screen, and saves them as files.
import { element } from "./common.js";

const rows = new WeakMap();

export function lagInWords(lag) {
  return `${lag.toFixed(1)} words`;
}

function row({ text = "", draft = "", source = "", tentative = "", lag, seconds, refusal }) {
  if (refusal) return element("div", "refused", `A line is not translated: ${refusal}.`);
  const lags = [seconds != null && `${seconds.toFixed(1)} s`, lag != null && lagInWords(lag)].filter(Boolean);
  return element("div", "",
    element("p", "caption", element("span", "committed", text), element("span", "draft", draft)),
    element("p", "heard", `${source} ${tentative}`.trim(), lags.length ? element("span", "lag", ` · lag ${lags.join(", ")}`) : ""));
}

// Rows that have not changed stay in place, so that the user's selection survives.
export function show(box, sentences) {
  const wanted = sentences.map(sentence => rows.get(sentence) ?? rows.set(sentence, row(sentence)).get(sentence));
  const kept = new Set(wanted);
  for (const child of [...box.children]) if (!kept.has(child)) child.remove();
  let at = box.firstChild;
  for (const child of wanted) {
    if (child === at) at = at.nextSibling;
    else box.insertBefore(child, at);
  }
}

// Typed sentences have no times, so they follow each other at speaking speed. Speech after them
// is shifted to their end.
function webvtt(sentences) {
  const stamp = ms => new Date(ms).toISOString().slice(11, 23);
  let file = "WEBVTT\n\n", last = 0, typedEnd = 0, shift = 0;
  for (const { span, text, cues = text ? [[0, 3000, text]] : [] } of sentences) {
    if (span && cues.length) shift = Math.max(shift, typedEnd - cues[0][0]);
    const offset = span ? shift : last;
    for (const [start, end, lines] of cues) {
      const begin = Math.max(start + offset, last);
      last = Math.max(end + offset, begin + 1000);
      const escaped = lines.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
      file += `${stamp(begin)} --> ${stamp(last)}\n${escaped}\n\n`;
    }
    if (!span) typedEnd = last;
  }
  return file;
}

function save(name, type, content) {
  const href = URL.createObjectURL(new Blob([content], { type: `${type};charset=utf-8` }));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(URL.revokeObjectURL, 60000, href);
}

export function saveText(sentences) {
  save("captions.txt", "text/plain", sentences.filter(({ text }) => text).map(({ text }) => `${text}\n`).join(""));
}

// Each recording gets a file of its own, because its subtitles must fit its own times.
export function saveSubtitles(sentences) {
  for (const own of Map.groupBy(sentences, sentence => sentence.recording?.number).values()) {
    save(`${own[0].recording?.name.replace(/\.[^.]*$/, "") || "captions"}.vtt`, "text/vtt", webvtt(own));
  }
}

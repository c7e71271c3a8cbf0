// Sentences on the screen, and as files.
const rows = new WeakMap();

function element(tag, className, ...content) {
  const made = Object.assign(document.createElement(tag), { className, dir: tag === "p" ? "auto" : "" });
  made.append(...content);
  return made;
}

function row({ text = "", draft = "", source = "", tentative = "", lag, seconds, refusal }) {
  if (refusal) return element("div", "refused", `A line is not translated: ${refusal}.`);
  const late = seconds != null ? `${seconds.toFixed(1)} s` : lag != null && `${lag.toFixed(1)} words`;
  return element("div", "",
    element("p", "caption", element("span", "committed", text), element("span", "draft", draft)),
    element("p", "heard", `${source} ${tentative}`.trim(), late ? element("span", "lag", ` · lag ${late}`) : ""));
}

// It follows the newest words, unless the reader has scrolled away from them.
export function show(box, sentences) {
  const follows = box.scrollHeight - box.scrollTop - box.clientHeight < 60;
  const wanted = sentences.map(sentence => rows.get(sentence) ?? rows.set(sentence, row(sentence)).get(sentence));
  const kept = new Set(wanted);
  for (const child of [...box.children]) if (!kept.has(child)) child.remove();
  let at = box.firstChild;
  for (const child of wanted) {
    if (child === at) at = at.nextSibling;
    else box.insertBefore(child, at);
  }
  if (follows) box.scrollTop = box.scrollHeight;
}

export function plainText(sentences) {
  return sentences.filter(sentence => sentence.text).map(sentence => `${sentence.text}\n`).join("");
}

// Typed sentences have no time, and follow each other at speaking speed.
export function webvtt(sentences) {
  const stamp = ms => new Date(ms).toISOString().slice(11, 23);
  let file = "WEBVTT\n\n", last = 0;
  for (const { span, text, cues = text ? [[0, 3000, text]] : [] } of sentences) {
    const offset = span ? 0 : last;
    for (const [start, end, lines] of cues) {
      const begin = Math.max(start + offset, last);
      last = Math.max(end + offset, begin + 1000);
      const escaped = lines.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
      file += `${stamp(begin)} --> ${stamp(last)}\n${escaped}\n\n`;
    }
  }
  return file;
}

export function save(name, type, content) {
  const href = URL.createObjectURL(new Blob([content], { type: `${type};charset=utf-8` }));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(URL.revokeObjectURL, 60000, href);
}

// Tells a line break that was typed from one that was pasted. Enter ends a sentence, but a pasted
// break may only wrap one, so the server decides what it means. A break in a list is like Enter.
export const PASTED_BREAK = "\u2028";
const BULLET = /^\s*(?:[-*•‣◦▪·–]|\d{1,3}[.)]|[a-z]\))\s/u, SMALL = /^\s*\p{Ll}/u;
const FINAL_MARK = /\p{Sentence_Terminal}["'”’“»«)\]）」』]*(?:\s|$)|[。？！]/u;
const WRAPPED = 40;  // characters that a wrapped line has at the least

// Whether the break after a line only wraps a sentence. A list's items begin with bullets, or never
// come to a final mark. `isProse` says whether any later line of the paragraph has one.
function wraps(line, next, isProse) {
  if (!line.trim() || !next.trim() || BULLET.test(next)) return false;
  if (SMALL.test(next)) return isProse || line.length >= WRAPPED;
  return isProse && !BULLET.test(line);
}

function markWraps(pasted) {
  const lines = pasted.split("\n");
  let isProse = false;
  for (let n = lines.length - 1; n > 0; n--) {
    isProse = Boolean(lines[n].trim()) && (isProse || FINAL_MARK.test(lines[n].replace(BULLET, "")));
    lines[n] = (wraps(lines[n - 1], lines[n], isProse) ? PASTED_BREAK : "\n") + lines[n];
  }
  return lines.join("");
}

// `marked` is the text before the edit, with its pasted breaks marked. Returns the same for `text`.
export function markBreaks(marked, text) {
  const before = marked.replaceAll(PASTED_BREAK, "\n"), after = text.replaceAll(PASTED_BREAK, "\n");
  const shortest = Math.min(before.length, after.length);
  let head = 0, tail = 0;
  while (head < shortest && before[head] === after[head]) head++;
  while (head + tail < shortest && before.at(-1 - tail) === after.at(-1 - tail)) tail++;
  const inserted = markWraps(after.slice(head, after.length - tail));
  return marked.slice(0, head) + inserted + marked.slice(marked.length - tail);
}

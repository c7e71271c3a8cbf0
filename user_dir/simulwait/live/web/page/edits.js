// Tells a line break that was typed from one that was pasted. Enter ends a sentence, but a pasted
// break may only wrap one, so the server decides what it means.
export const PASTED_BREAK = "\u2028";

// `marked` is the text before the edit, with its pasted breaks marked. Returns the same for `text`.
export function markBreaks(marked, text) {
  const before = marked.replaceAll(PASTED_BREAK, "\n"), after = text.replaceAll(PASTED_BREAK, "\n");
  const shortest = Math.min(before.length, after.length);
  let head = 0, tail = 0;
  while (head < shortest && before[head] === after[head]) head++;
  while (head + tail < shortest && before.at(-1 - tail) === after.at(-1 - tail)) tail++;
  const inserted = after.slice(head, after.length - tail).replace(/(?<=\S[^\S\n]*)\n(?=[^\S\n]*\S)/g, PASTED_BREAK);
  return marked.slice(0, head) + inserted + marked.slice(marked.length - tail);
}

// Small helpers that all pages share.
export const $ = id => document.getElementById(id);

// Strings in `content` become text nodes, so a caption can never become markup.
export function element(tag, className, ...content) {
  const made = Object.assign(document.createElement(tag), { className });
  if (tag === "p") made.dir = "auto";
  made.append(...content);
  return made;
}

// A screen reader announces a live region whenever it is set, even to the same text.
export function setText(target, text) {
  if (target.textContent !== text) target.textContent = text;
}

export function languageName(code, inLanguage = "en") {
  try {
    return new Intl.DisplayNames(languageTag(inLanguage), { type: "language" }).of(languageTag(code));
  } catch {
    return code;
  }
}

// A language's name in that language, as a menu shows it.
export function ownName(code) {
  return languageName(code, code).replace(/^./u, letter => letter.toUpperCase());
}

export function languageTag(code) {
  return code.replaceAll("_", "-");
}

// The address is relative, so the pages also work under a proxy's path.
export function openSocket(path) {
  return new WebSocket(new URL(path, location).href.replace(/^http/, "ws"));
}

export function clockTime(seconds) {
  const whole = Math.floor(seconds);
  return `${Math.floor(whole / 60)}:${String(whole % 60).padStart(2, "0")}`;
}

// The browser releases a wake lock whenever the page is hidden, so it is taken again on return.
// Returns a function that lets the screen sleep again.
export function keepAwake() {
  const ended = new AbortController(), { signal } = ended;
  const hold = lock => signal.aborted ? lock.release() : signal.addEventListener("abort", () => lock.release());
  const request = () => document.hidden || navigator.wakeLock?.request("screen").then(hold).catch(() => {});
  document.addEventListener("visibilitychange", request, { signal });
  document.addEventListener("click", request, { once: true, signal });  // Safari needs a gesture.
  request();
  return () => ended.abort();
}

// The glossary on the speaker's page: a form, and the terms that the room has.
import { $, element, languageName, languageTag } from "./common.js";

function button(value, term, onclick) {
  return Object.assign(element("input", ""), { type: "button", value, ariaLabel: `${value} ${term}`, onclick });
}

function describe(source, targets) {
  const translations = Object.entries(targets).filter(([, text]) => text);
  return element("span", "", [source, ...translations.map(([code, text]) => `${code}: ${text}`)].join(" · "));
}

export class Terms {
  // `post(message)` gives a change to the room.
  constructor(post) {
    this.post = post;
    $("term").onsubmit = event => this.submit(event);
    $("term").onreset = () => this.setEdited();
  }

  get inputs() {
    return [...$("targets").querySelectorAll("input")];
  }

  setLanguages(codes) {
    if (String(codes) === String(this.inputs.map(input => input.name))) return;
    $("targets").replaceChildren(...codes.map(code => {
      const input = Object.assign(element("input", ""), { name: code, maxLength: 200, lang: languageTag(code), autocomplete: "off" });
      return element("label", "", `In ${languageName(code)} `, input);
    }));
  }

  setEdited(source) {
    this.edited = source;
    $("add").textContent = source ? "Save" : "Add";
    $("cancel").hidden = !source;
  }

  edit(source, targets) {
    $("source").value = source;
    for (const input of this.inputs) input.value = targets[input.name] ?? "";
    this.setEdited(source);
    $("source").focus();
  }

  submit(event) {
    event.preventDefault();
    const targets = Object.fromEntries(this.inputs.map(input => [input.name, input.value.trim()]));
    this.post({ type: "term", source: $("source").value, targets, replaces: this.edited });
    $("term").reset();
    $("source").focus();
  }

  // `waiting` are the page's messages that the room has not answered yet.
  show(terms, waiting) {
    const changes = waiting.filter(message => "source" in message);
    if (this.shown === (this.shown = JSON.stringify([terms, changes]))) return;
    const isChanged = source => changes.some(change => change.source === source || change.replaces === source);
    const kept = Object.entries(terms).filter(([source]) => !isChanged(source)).map(([source, targets]) => element("li", "",
      describe(source, targets),
      button("Edit", source, () => this.edit(source, targets)),
      button("Remove", source, () => this.post({ type: "remove", source }))));
    const unsent = changes.map(({ source, targets }) => element("li", "hint",
      describe(source, targets ?? {}), targets ? " (waits to be sent)" : " (waits to be removed)"));
    $("terms").replaceChildren(...kept, ...unsent);
  }
}

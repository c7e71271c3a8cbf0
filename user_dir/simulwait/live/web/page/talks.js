// The talks on the speaker's page: the title of this one, and the dialog that begins the next.
import { $, languageName } from "./common.js";

const OTHER_LANGUAGES = "ar ca cs da de el en es fi fr he hi hu id it ja ko nl no pl pt ro ru sv th tr uk vi zh".split(" ");

function options(codes) {
  return codes.map(code => new Option(languageName(code), code)).sort((a, b) => a.text.localeCompare(b.text));
}

export class Talks {
  // `post(message)` gives a change to the room.
  constructor(post) {
    $("title").onchange = () => post({ type: "title", title: $("title").value, talk: this.talk.number });
    $("new").onclick = () => this.ask();
    $("new-talk").querySelector("form").onsubmit = () => {
      post({ type: "new", title: $("new-title").value, spoken: $("new-spoken").value, talk: this.talk.number });
    };
    $("keep-talk").onclick = () => $("new-talk").close();
  }

  show({ talks }) {
    const talk = talks.at(-1);
    if (talk.number !== this.talk?.number) $("new-title").value = "";
    if (talk.number !== this.talk?.number || document.activeElement !== $("title")) $("title").value = talk.title;
    this.talk = talk;
    $("about-talk").textContent = `Talk ${talk.number}, in ${languageName(talk.spoken)}`;
  }

  ask() {
    const { languages, spoken } = this.talk, others = document.createElement("optgroup");
    others.label = "Other languages";
    others.append(...options(OTHER_LANGUAGES.filter(code => !languages.includes(code))));
    $("new-spoken").replaceChildren(...options(languages), others);
    $("new-spoken").value = spoken;
    $("new-talk").showModal();
  }
}

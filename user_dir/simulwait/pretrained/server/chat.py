"""Chat completions. Servers differ in the options that they take, and in whether they can go on
from the start of an answer, so a few short questions find that out first."""

from typing import Any, NamedTuple

from simulwait.core.errors import InputError
from simulwait.pretrained.server.client import Client, ServerError, printable

_CONTINUE = {"continue_final_message": True, "add_generation_prompt": False}  # vLLM's options
_PROBE, _PROBE_START = "Name six animals.", "Okapi, narwhal, axolotl,"
_PROBE_TOKENS = 16  # OpenAI's newer models refuse a lower limit.
_LOADING, _STARTING = 120.0, 2.0  # seconds that a server gets to load its model, and to listen


class Answer(NamedTuple):
    """A server's answer to one question."""

    text: str
    is_cut_off: bool
    tokens: list[tuple[str, float]]  # the new ones with their log-probabilities, if they are given


class Chat:
    """One model on a server, with the options that the server has been found to take."""

    def __init__(self, client: Client, name: str | None, template_values: dict[str, Any]) -> None:
        self._client, self.is_hosted = client, client.is_hosted
        self.name = name or self._only_model()
        self.gives_scores = bool(self._choose_options(template_values).tokens)
        # llama.cpp continues a last message of the assistant, and its answer repeats that message.
        answer = self._probe(_PROBE_START)
        self.repeats_start = isinstance(answer, Answer) and answer.text.startswith(_PROBE_START)
        self.can_continue = self.repeats_start or self._knows_how_to_continue()
        self._continuing = _CONTINUE if self.can_continue and not self.repeats_start else {}

    def _choose_options(self, template_values: dict[str, Any]) -> Answer:
        """Keeps each option that the server accepts, and returns its answer to them.

        llama.cpp and vLLM switch thinking off by ``template_values``, and Ollama and hosted servers
        by ``reasoning_effort``. A model that must think may still take the value "minimal".
        """
        wanted: dict[str, Any] = {
            "temperature": 0,
            "logprobs": True,
            "chat_template_kwargs": template_values,
            "reasoning_effort": "none",
        }
        self._options: dict[str, Any] = {}
        self._length = "max_tokens"
        if isinstance(answer := self._probe(**wanted), Answer):
            self._options = wanted
            return answer
        if isinstance(answer := self._probe(), ServerError):
            self._length = "max_completion_tokens"  # as OpenAI's reasoning models name the limit
            if isinstance(answer := self._probe(), ServerError):
                raise answer
        for name, value in *wanted.items(), ("reasoning_effort", "minimal"):
            if name not in self._options and isinstance(
                new := self._probe(**{name: value}), Answer
            ):
                self._options[name], answer = value, new
        return answer

    def _call_at_start(self, path: str, body: Any) -> Any:
        """A wrong address is refused soon. A server that is busy or loading is waited for."""
        try:
            return self._client.call(path, body, _LOADING, _STARTING)
        except ServerError as error:
            if error.status not in (429, 503) or not error.may_pass:
                raise
        return self._client.call(path, body, _LOADING, _LOADING)

    def _only_model(self) -> str:
        try:
            models = self._call_at_start("models", None)["data"]
            names = [printable(str(model["id"])) for model in models]
        except (KeyError, TypeError):
            names = []
        except ServerError as error:
            if error.status != 404:
                raise
            names = []
        if len(names) > 1:
            listed = ", ".join(names[:10]) + ", …" * (len(names) > 10)
            raise InputError(f"{self._client.address}: give --model-name, one of {listed}")
        return names[0] if names else "default"

    def _probe(self, start: str = "", **options: Any) -> Answer | ServerError:
        """The answer, or the refusal of a request that the server does not understand."""
        try:
            body = self._body(_PROBE, start, _PROBE_TOKENS) | options
            return self._answer(self._call_at_start("chat/completions", body))
        except ServerError as error:
            if error.status not in (400, 403, 422, 500):
                raise
            return error

    def _knows_how_to_continue(self) -> bool:
        """Other servers ignore vLLM's options silently. vLLM refuses them when they contradict."""
        refusal = self._probe(_PROBE_START, **dict.fromkeys(_CONTINUE, True))
        is_known = isinstance(refusal, ServerError) and "continue_final_message" in str(refusal)
        return is_known and isinstance(self._probe(_PROBE_START, **_CONTINUE), Answer)

    def _body(self, question: str, start: str, tokens: int) -> dict[str, Any]:
        messages = [{"role": "user", "content": question}]
        messages += [{"role": "assistant", "content": start}] if start else []
        return {"model": self.name, "messages": messages, self._length: tokens, **self._options}

    def _answer(self, reply: Any) -> Answer:
        try:
            choice = reply["choices"][0]
            scored = (choice.get("logprobs") or {}).get("content") or ()
            tokens = [(str(token["token"]), float(token["logprob"])) for token in scored]
            text = printable(choice["message"].get("content") or "")
            return Answer(text, choice.get("finish_reason") == "length", tokens)
        except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError):
            raise ServerError(f"{self._client.address}: its answer is no chat completion") from None

    def ask(
        self, question: str, start: str, tokens: int, seconds: float, retry_for: float
    ) -> Answer:
        """The answer to a question. It begins with ``start`` if the server went on from that."""
        body = self._body(question, start, tokens) | (self._continuing if start else {})
        answer = self._answer(self._client.call("chat/completions", body, seconds, retry_for))
        if start and self._continuing and not answer.text.startswith(start):
            return answer._replace(text=start + answer.text)
        return answer

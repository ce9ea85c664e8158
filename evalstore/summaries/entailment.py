"""Faithfulness by a local model: the chance that the source entails a summary's weakest sentence.

The model reads each sentence once, after the few source sentences that cover its words.
"""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from functools import cache

from evalstore import devices
from evalstore.errors import InputError
from evalstore.summaries import grounds
from evalstore.summaries.topic import Text, Topic

Pair = tuple[str, str]
"""A premise from the source, and a sentence of the summary."""
_ENGLISH_MODEL = "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli"
_MULTILINGUAL_MODEL = "MoritzLaurer/mDeBERTa-v3-base-xnli-multilingual-nli-2mil7"
_WINDOW = 512
_BATCH = 8


@dataclass(frozen=True)
class Entailment:
    model: str | None = None
    """By default, one for the topic's language."""
    device: str | None = None

    def __call__(self, summary: Text, topic: Topic) -> float:
        return min(self._chances(summary, topic).values(), default=0.0)

    def explain(self, summary: Text, topic: Topic) -> str | None:
        chances = self._chances(summary, topic)
        if not chances:
            return None
        return grounds.explanation(summary, topic, min(chances, key=chances.__getitem__))

    def prepare(self, items: list[tuple[Text, Topic]]) -> None:
        """Let the model read the sentences of all these summaries, in batches."""
        wanted = defaultdict[_Model, set[Pair]](set)
        for summary, topic in items:
            if topic.sources:
                wanted[self._model(topic)].update(*summary.derive(pairs, topic).values())
        for model, some in wanted.items():
            model.hold(some)

    def _chances(self, summary: Text, topic: Topic) -> dict[int, float]:
        """By the place of each sentence, for its best premise."""
        model = self._model(topic)
        by_place = summary.derive(pairs, topic)
        return {place: max(map(model.chance, some)) for place, some in by_place.items()}

    def _model(self, topic: Topic) -> "_Model":
        usual = _ENGLISH_MODEL if topic.language == "en" else _MULTILINGUAL_MODEL
        return _loaded(self.model or usual, self.device)


def pairs(summary: Text, topic: Topic) -> dict[int, set[Pair]]:
    """What the model is to read, by the place of each sentence that has a word."""
    # The multilingual model does worse on longer premises.
    sizes = (3,) if topic.language == "en" else (1, 2)
    by_place = {}
    for place, words in enumerate(summary.sentence_ngrams(1)):
        if summary.tokens[place]:
            chosen = grounds.covering(set(words), topic, max(sizes))
            premises = [_premise(topic, chosen[:size]) for size in sizes]
            by_place[place] = {(premise, summary.sentences[place]) for premise in premises}
    return by_place


def _premise(topic: Topic, places: list[int]) -> str:
    return " ".join(topic.source.sentences[place] for place in sorted(places))


class _Model:
    """Gives the chance that a premise entails a sentence."""

    def __init__(self, name: str, device: str | None) -> None:
        from transformers import AutoModelForSequenceClassification, AutoTokenizer, logging

        logging.set_verbosity_error()
        logging.disable_progress_bar()
        try:
            model = AutoModelForSequenceClassification.from_pretrained(name, dtype="float32")
            self._tokenizer = AutoTokenizer.from_pretrained(name)
        except (OSError, ValueError) as error:
            raise InputError(f"{name} cannot be loaded: {str(error).splitlines()[0]}") from None
        labels = {label.lower(): place for place, label in model.config.id2label.items()}
        if "entailment" not in labels:
            raise InputError(f"{name} has no label for entailment, only {', '.join(labels)}.")
        self._label = labels["entailment"]
        self._model = model.eval().to(devices.chosen(device))
        self._held: dict[Pair, float] = {}

    def hold(self, wanted: Collection[Pair]) -> None:
        """Have the chances of these pairs ready, in place of any others."""
        self._held = {}
        # Pairs of like length need little padding.
        ordered = sorted(wanted, key=lambda pair: (len(pair[0]) + len(pair[1]), pair))
        for start in range(0, len(ordered), _BATCH):
            batch = ordered[start : start + _BATCH]
            self._held.update(zip(batch, self._read(batch), strict=True))

    def chance(self, pair: Pair) -> float:
        if pair not in self._held:
            (self._held[pair],) = self._read([pair])
        return self._held[pair]

    def _read(self, batch: list[Pair]) -> list[float]:
        import torch

        window = min(self._tokenizer.model_max_length, _WINDOW)
        inputs = self._tokenizer(
            batch, truncation=True, max_length=window, padding=True, return_tensors="pt"
        )
        with torch.inference_mode():
            logits = self._model(**inputs.to(self._model.device)).logits
        return list(logits.softmax(dim=-1)[:, self._label].tolist())


_loaded = cache(_Model)

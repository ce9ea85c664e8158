"""BERTScore (Zhang, Kishore, Wu, Weinberger and Artzi 2020), without IDF weights or rescaling."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from functools import cache

import numpy as np

from evalstore import devices
from evalstore.errors import InputError
from evalstore.summaries.topic import Text, Topic

PARTS = ("precision", "recall", "f1")
LAYERS = {
    "roberta-large": 17,
    "roberta-base": 10,
    "distilbert-base-uncased": 5,
    "bert-base-uncased": 9,
    "bert-base-chinese": 8,
    "bert-base-multilingual-cased": 9,
    "xlm-roberta-base": 9,
}
"""The layer of each model that its authors found best."""
_OWNERS = {
    "roberta": "FacebookAI",
    "xlm": "FacebookAI",
    "distilbert": "distilbert",
    "bert": "google-bert",
}
_MODELS = {"en": "roberta-large", "zh": "bert-base-chinese"}
_BATCH = 16


@dataclass(frozen=True)
class BertScore:
    part: str
    model: str | None = None
    """By default, the authors' choice for the topic's language."""
    device: str | None = None

    def __call__(self, summary: Text, topic: Topic) -> float:
        return float(summary.derive(_best, topic, self._encoder(topic))[PARTS.index(self.part)])

    def prepare(self, items: list[tuple[Text, Topic]]) -> None:
        """Encode these summaries and their references in batches."""
        texts = defaultdict[_Encoder, set[str]](set)
        for summary, topic in items:
            texts[self._encoder(topic)].update(each.text for each in (summary, *topic.references))
        for encoder, some in texts.items():
            encoder.hold(some)

    def _encoder(self, topic: Topic) -> "_Encoder":
        usual = _MODELS.get(topic.language, "bert-base-multilingual-cased")
        return _loaded(self.model or usual, self.device)


def _best(summary: Text, topic: Topic, encoder: "_Encoder") -> np.ndarray:
    """Each part's highest value over the references."""
    ours = encoder.tokens(summary.text)
    matches = [_match(ours, encoder.tokens(reference.text)) for reference in topic.references]
    return np.asarray(np.max(matches, axis=0))


def _match(summary: np.ndarray, reference: np.ndarray) -> tuple[float, float, float]:
    """The first and the last token are marks, which can be matched but count for nothing."""
    if min(len(summary), len(reference)) <= 2:
        return 0, 0, 0
    cosines = summary @ reference.T
    precision, recall = cosines[1:-1].max(axis=1).mean(), cosines[:, 1:-1].max(axis=0).mean()
    return precision, recall, 2 * precision * recall / (precision + recall)


class _Encoder:
    """Gives a unit vector for each token of a text, up to the model's window."""

    def __init__(self, name: str, device: str | None) -> None:
        from transformers import AutoModel, AutoTokenizer, logging

        logging.set_verbosity_error()
        logging.disable_progress_bar()
        family = name.partition("-")[0]
        path = f"{_OWNERS[family]}/{name}"
        try:
            model = AutoModel.from_pretrained(path, num_hidden_layers=LAYERS[name])
            self._tokenizer = AutoTokenizer.from_pretrained(path)
        except OSError as error:
            raise InputError(f"{path} cannot be loaded: {str(error).splitlines()[0]}") from None
        self._model = model.eval().to(devices.chosen(device))
        # RoBERTa's tokens hold the space before a word, and the authors give the first word one.
        self._before = " " if family == "roberta" else ""
        self._held: dict[str, np.ndarray] = {}

    def hold(self, texts: Collection[str]) -> None:
        """Have the vectors of these texts ready, in place of any others."""
        held = {text: self._held[text] for text in texts if text in self._held}
        # Texts of like length need little padding.
        new = sorted(set(texts) - held.keys(), key=lambda text: (len(text), text))
        for start in range(0, len(new), _BATCH):
            batch = new[start : start + _BATCH]
            held.update(zip(batch, self._encode(batch), strict=True))
        self._held = held

    def tokens(self, text: str) -> np.ndarray:
        return self._held[text] if text in self._held else self._encode([text])[0]

    def _encode(self, texts: list[str]) -> list[np.ndarray]:
        import torch

        given = [text.strip() and self._before + text.strip() for text in texts]
        inputs = self._tokenizer(given, truncation=True, padding=True, return_tensors="pt")
        lengths = inputs["attention_mask"].sum(dim=1).tolist()
        with torch.inference_mode():
            states = self._model(**inputs.to(self._model.device)).last_hidden_state
        vectors = torch.nn.functional.normalize(states, dim=-1).cpu().numpy()
        return [padded[:length] for padded, length in zip(vectors, lengths, strict=True)]


_loaded = cache(_Encoder)

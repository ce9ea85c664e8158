"""BERTScore (Zhang, Kishore, Wu, Weinberger and Artzi 2020), without IDF weights or rescaling."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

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


@dataclass(frozen=True)
class BertScore:
    part: str
    model: str | None = None
    """By default, the authors' choice for the topic's language."""

    def __call__(self, summary: Text, topic: Topic) -> float:
        model = self.model or _MODELS.get(topic.language, "bert-base-multilingual-cased")
        return float(summary.derive(_best, topic, model)[PARTS.index(self.part)])


def _best(summary: Text, topic: Topic, model: str) -> np.ndarray:
    """Each part's highest value over the references."""
    ours = summary.derive(_tokens, model)
    return np.asarray(
        np.max([_match(ours, r.derive(_tokens, model)) for r in topic.references], axis=0)
    )


def _match(summary: np.ndarray, reference: np.ndarray) -> tuple[float, float, float]:
    """The first and the last token are marks, which can be matched but count for nothing."""
    if min(len(summary), len(reference)) <= 2:
        return 0, 0, 0
    cosines = summary @ reference.T
    precision, recall = cosines[1:-1].max(axis=1).mean(), cosines[:, 1:-1].max(axis=0).mean()
    return precision, recall, 2 * precision * recall / (precision + recall)


def _tokens(text: Text, name: str) -> np.ndarray:
    """A unit vector for each token, up to the model's window."""
    import torch

    tokenizer, model = load(name)
    with torch.inference_mode():
        states = model(**tokenizer(text.text.strip(), truncation=True, return_tensors="pt"))
    vectors = states.last_hidden_state[0].numpy()
    return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True))


@cache
def load(name: str) -> tuple[Any, Any]:
    from transformers import AutoModel, AutoTokenizer, logging

    logging.set_verbosity_error()
    logging.disable_progress_bar()
    path = f"{_OWNERS[name.partition('-')[0]]}/{name}"
    try:
        model = AutoModel.from_pretrained(path, num_hidden_layers=LAYERS[name])
        return AutoTokenizer.from_pretrained(path), model.eval()
    except OSError as error:
        raise InputError(f"{path} cannot be loaded: {str(error).splitlines()[0]}") from None

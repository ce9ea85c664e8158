"""The six published recipes on livedoor, beside the script that one would write for them."""

import json
import tarfile
import tempfile
import unicodedata
from functools import partial
from pathlib import Path

import fugashi
import ipadic
import numpy as np
from gensim.models import Word2Vec
from sklearn import metrics
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.neighbors import NearestNeighbors
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import normalize

from benchmarks.harness import Row, timed, timed_evalstore
from evalstore import ArrowStore

RECIPES = """
    select runs.method, text, pos, dim, details, neighbor_precision
    from vector_results join runs on kind = 'embed' and name = vector_set order by 1
"""


def script(archive: Path, recipes: list[dict]) -> list[tuple[float, float]]:
    """Each recipe's seconds and neighbour precision.

    It tokenises once, trains with two workers for our epochs, and gives no intervals.
    """
    tagger, articles = fugashi.GenericTagger(ipadic.MECAB_ARGS), []

    def tokens(text: str) -> dict[str, list[str]]:
        nodes = tagger(unicodedata.normalize("NFKC", text).casefold())
        nouns = [node.surface for node in nodes if node.feature_raw.startswith("名詞")]
        return {"raw": [node.surface for node in nodes], "noun": nouns}

    with tarfile.open(archive) as tar:
        for member in tar:
            path = Path(member.name)
            if member.isfile() and path.name.startswith(f"{path.parent.name}-"):
                _, date, title, body = tar.extractfile(member).read().decode().split("\n", 3)
                articles.append((date, path.parent.name, tokens(title), tokens(body)))
    articles.sort(key=lambda article: article[0])
    cut = round(0.7 * len(articles))
    labels = np.array([article[1] for article in articles[cut:]])

    def precision(recipe: dict) -> float:
        pos, fitted = recipe["pos"], json.loads(recipe["details"])
        texts = [t[pos] + b[pos] if recipe["text"] == "full" else t[pos] for _, _, t, b in articles]
        if recipe["method"] == "tfidf":
            weights = TfidfVectorizer(analyzer=list, sublinear_tf=True, dtype=np.float32)
            model = make_pipeline(weights, TruncatedSVD(recipe["dim"]))
            vectors = model.fit(texts[:cut]).transform(texts[cut:])
        else:
            settings = {name: fitted[name] for name in ("epochs", "min_count")}
            words = Word2Vec(texts[:cut], vector_size=recipe["dim"], workers=2, **settings).wv
            vectors = [words.get_mean_vector(t or [""], pre_normalize=False) for t in texts[cut:]]
        unit = normalize(np.array(vectors))
        for metric in ("calinski_harabasz", "davies_bouldin", "silhouette"):
            getattr(metrics, f"{metric}_score")(unit, labels)
        nearest = NearestNeighbors(n_neighbors=10, metric="cosine").fit(unit).kneighbors()[1]
        return float((labels[nearest] == labels[:, None]).mean())

    return [timed(partial(precision, recipe)) for recipe in recipes]


def run(data: Path) -> list[Row]:
    archive = data / "livedoor/ldcc.tar.gz"
    with tempfile.TemporaryDirectory() as folder:
        store = Path(folder, "livedoor.duckdb")
        seconds, peak = timed_evalstore(store, ["ingest", "livedoor", archive], ["score"])
        recipes = ArrowStore(store).sql(RECIPES).to_pylist()
    theirs, found = timed(lambda: script(archive, recipes))
    (baseline, *_), precisions = zip(*found, strict=True)
    gap = np.abs(np.array(precisions) - [recipe["neighbor_precision"] for recipe in recipes]).max()
    if not gap < 0.05:
        raise AssertionError(f"The script's precisions are {precisions}, against {recipes}")
    work = "livedoor, archive to leaderboard: the six recipes and `tfidf`"
    remark = f"{peak:.2f} GB; precisions agree to {gap:.3f}; "
    remark += f"without `tfidf` the script takes {theirs - baseline:.3g} s"
    return [Row(work, seconds, "A fugashi, gensim and scikit-learn script", theirs, remark)]

"""What is compared. Each method takes a `Pair` and gives its accuracy on the target."""

import io
import tempfile
import warnings
from contextlib import contextmanager, redirect_stdout
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sweepd.data.store import Upload
from tests.support.simulation import Simulation

SKADA_COLUMNS = 200
"""Wider rows are reduced to so many principal components, since these methods cost their cube."""


@contextmanager
def uploaded(pair):
    """A simulated service that holds the pair, and the `data` of a spec for it."""
    with tempfile.TemporaryDirectory() as folder, redirect_stdout(io.StringIO()):
        service, uploads = Simulation(Path(folder) / "home"), []
        for i, domain in enumerate(dict.fromkeys(pair.domain)):
            rows = pair.domain == domain
            if pair.features.shape[1] > 100:
                x = pair.features[rows].to_numpy(np.float32)
                np.savez(path := Path(folder) / f"{i}.npz", X=x, y=pair.labels[rows])
            else:
                table = pair.features[rows].add_prefix("x ").assign(label=pair.labels[rows])
                table.to_csv(path := Path(folder) / f"{i}.csv", index=False)
            uploads.append(Upload(path, path.name, domain if domain == "target" else f"s{i}"))
        service.datasets.add("pair", uploads)
        yield service, {"dataset": "pair", "target": "target"}


def sweepd(pair, metric="accuracy", **spec):
    with uploaded(pair) as (service, data):
        key = service.run(data=data, selection="label-free", **spec)
        return service.best(key).model_dump()["test"][metric]


def on_source(classifier, pair):
    x, y, target, truth = pair.arrays()
    return make_pipeline(StandardScaler(), classifier).fit(x, y).score(target, truth)


def with_skada(adapter, pair):
    """The adapter, then logistic regression, on z-scores by the source."""
    import skada
    from sklearn.decomposition import PCA

    x, y, target, truth = pair.arrays()
    rows = StandardScaler().fit(x).transform(np.concatenate([x, target])).astype(float)
    if rows.shape[1] > SKADA_COLUMNS:
        rows = PCA(SKADA_COLUMNS, random_state=0).fit_transform(rows)
    options = {"n_components": min(30, rows.shape[1] - 1, len(x), len(target))}
    # Linear OT's own ridge is too small for columns that are constant or collinear.
    given = {"Subspace": options, "LinearOT": {"reg": 1e-3}}.get(adapter[:8], {})
    step = getattr(skada, adapter)(**given)
    model = skada.make_da_pipeline(step, LogisticRegression(max_iter=1000))
    domain = np.repeat([1, -1], [len(x), len(target)])
    with warnings.catch_warnings(action="ignore"):
        model.fit(rows, np.concatenate([y, np.full(len(target), -1)]), sample_domain=domain)
        return (model.predict(rows[len(x) :], sample_domain=domain[len(x) :]) == truth).mean()


METHODS = {
    "logistic": partial(on_source, LogisticRegression(max_iter=1000)),
    "forest": partial(on_source, RandomForestClassifier(random_state=0)),
    "coral": partial(with_skada, "CORALAdapter"),
    "linear-ot": partial(with_skada, "LinearOTMappingAdapter"),
    "subspace": partial(with_skada, "SubspaceAlignmentAdapter"),
    "mtuda-always": partial(
        sweepd,
        trainer="mtuda-rls",
        params={"adapt": "always"},
        budget={"trials": 1},
        baselines=False,
    ),
    "mtuda-once": partial(sweepd, trainer="mtuda-rls", budget={"trials": 1}, baselines=False),
    "committee": partial(sweepd, trainer="committee", budget={"trials": 1}, baselines=False),
    "mtuda-rls": partial(sweepd, trainer="mtuda-rls", baselines=False),
    "auto": sweepd,
}

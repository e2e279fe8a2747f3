"""Every trainer, and every feature through HTTP, the client and the CLI, at two sizes.

    python -m benchmarks.interfaces

The tables are made here, so nothing was tuned to them: 500 and 5,000 rows of 64 features.
"""

import numpy as np
from sklearn.datasets import make_classification

from benchmarks.common import fresh_server, seconds, timed_run
from sweepd import Client
from sweepd_spaces import catalog

SIZES = (500, 5000)


def write_tables(folder, rows, seed):
    x, y = make_classification(rows, 64, n_informative=16, n_classes=5, random_state=seed)
    header = ",".join([*(f"f{i}" for i in range(64)), "label"])
    paths = {}
    for half, domain in enumerate(("source", "target")):
        table = np.column_stack([x[half::2] + half / 2, y[half::2]])
        paths[domain] = folder / f"{domain}-{rows}.csv"
        np.savetxt(paths[domain], table, "%.5g", ",", header=header, comments="")
    return paths


def features(server, client, rows):
    """Each feature's action through HTTP, the client and the CLI."""
    paths, name = write_tables(server.home.parent, rows, 0), f"rows-{rows}"
    parts = [f"{domain}={path}" for domain, path in paths.items()]
    spec = {"trainer": "mtuda-rls", "data": {"dataset": name}, "budget": {"trials": 20}}

    def cli(*arguments):
        return lambda: server.cli(*arguments, check=True)

    yield (
        "upload",
        lambda: server.upload(name, paths),
        lambda: client.add_dataset(f"{name}-client", *parts),
        cli("datasets", "add", f"{name}-cli", *parts),
    )
    key = server.run(**spec)
    yield (
        "20 mtUDA trials, warm",
        lambda: timed_run(server, **spec),
        lambda: client.wait(client.submit(spec)),
        cli("run", "--trainer", "mtuda-rls", "--dataset", name, "--trials", 20),
    )

    def get(path):
        return lambda: server.http.get(f"/experiments/{key}/{path}").raise_for_status()

    model = server.home.with_name("model.zip")
    yield "best", get("best"), lambda: client.best(key), cli("best", key)
    yield "trials", get("trials"), lambda: client.trials(key), cli("trials", key)
    yield "export", get("export"), lambda: client.export_csv(key), cli("export", key)
    yield (
        "predictions",
        get("predictions"),
        lambda: client.predictions(key),
        cli("predictions", key),
    )
    yield (
        "model",
        get("model"),
        lambda: client.download_model(key, model),
        cli("model", key, "--out", model),
    )
    upload = {"file": ("new.csv", paths["target"].read_bytes())}
    client.predict(key, paths["target"])
    yield (
        "predict, warm",
        lambda: server.http.post(f"/experiments/{key}/predict", files=upload).raise_for_status(),
        lambda: client.predict(key, paths["target"]),
        cli("predict", key, paths["target"]),
    )


if __name__ == "__main__":
    with fresh_server() as server, Client(server.url, server.token) as client:
        for rows in SIZES:
            for feature, *actions in features(server, client, rows):
                times = " / ".join(f"{seconds(action):.3f}" for action in actions)
                print(f"{rows} rows, {feature}: HTTP / client / CLI {times} s", flush=True)
        for declared in catalog.BUILT_IN:
            specs = [{"data": {"dataset": f"rows-{n}"}, "budget": {"trials": 1}} for n in SIZES]
            times = [timed_run(server, trainer=declared.name, **spec)[1] for spec in specs]
            print(f"{declared.name}, its defaults: {times[0]:.2f} / {times[1]:.2f} s", flush=True)

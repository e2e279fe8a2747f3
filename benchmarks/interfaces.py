"""Every trainer, and every feature through HTTP, the client and the CLI, at two sizes.

    python -m benchmarks.interfaces

The tables are made here, so nothing was tuned to them: 500 and 5,000 rows of 64 numbers, and raw
ones of 1,000 and 100,000 rows with categories, dates, ids and blanks.
"""

from functools import partial

import numpy as np
import pandas as pd
from sklearn.datasets import make_classification

from benchmarks.common import fresh_server, seconds, timed_run
from sweepd import Client
from sweepd_spaces import catalog

SIZES, RAW_SIZES = (500, 5000), (1000, 100_000)
SCRIPT = """import argparse, json
parser = argparse.ArgumentParser()
parser.add_argument("--x", type=float, default=0.5)
print(json.dumps({"score": -(parser.parse_args().x - 0.7) ** 2}))
"""


def write_tables(folder, rows, seed):
    x, y = make_classification(rows, 64, n_informative=16, n_classes=5, random_state=seed)
    header = ",".join([*(f"f{i}" for i in range(64)), "label"])
    paths = {}
    for half, domain in enumerate(("source", "target")):
        table = np.column_stack([x[half::2] + half / 2, y[half::2]])
        paths[domain] = folder / f"{domain}-{rows}.csv"
        np.savetxt(paths[domain], table, "%.5g", ",", header=header, comments="")
    return paths


def command(server, *arguments):
    return lambda: server.cli(*arguments, check=True)


def features(server, client, rows):
    """Each feature's action through HTTP, the client and the CLI."""
    paths, name = write_tables(server.home.parent, rows, 0), f"rows-{rows}"
    parts = [f"{domain}={path}" for domain, path in paths.items()]
    spec = {"trainer": "mtuda-rls", "data": {"dataset": name}, "budget": {"trials": 20}}
    cli = partial(command, server)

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


def write_raw_table(folder, rows):
    """Its path, and the labels of the site that has none in it."""
    rng = np.random.default_rng(1)
    x, y = make_classification(rows, 20, n_informative=8, n_classes=3, random_state=1)
    x[rng.random(x.shape) < 0.03] = np.nan
    x[2::3] = 1.5 * x[2::3] + 1
    labels = np.array(["low", "middle", "high"])[y]
    table = pd.DataFrame(x.round(4)).add_prefix("f")
    table["id"] = [f"r{i}" for i in range(rows)]
    table["kind"] = rng.choice(list("abcdefgh"), rows)
    table["day"] = np.datetime64("2020-01-01") + rng.integers(1000, size=rows)
    table["site"] = np.resize(["north", "south", "new"], rows)
    table["label"] = np.where(table["site"] == "new", "", labels)
    table.to_csv(path := folder / f"raw-{rows}.csv", index=False)
    return path, labels


def raw_features(server, client, rows):
    """From a raw table to probabilities, by way of `auto` and twenty labels."""
    (path, truth), name = write_raw_table(server.home.parent, rows), f"raw-{rows}"
    cli, out = partial(command, server), server.home.with_name("out.xlsx")
    yield (
        "upload",
        lambda: server.upload(name, {"file": path}, domain_column="site"),
        lambda: client.add_dataset(f"{name}-client", path, domain_column="site"),
        cli("datasets", "add", f"{name}-cli", path, "--domain-column", "site"),
    )
    spec, keys = {"trainer": "auto", "data": {"dataset": name}}, []
    yield (
        "`auto`, first cold and then warm",
        lambda: keys.append(timed_run(server, **spec)[0]),
        lambda: keys.append(client.wait(client.submit(spec)).id),
        cli("run", "--dataset", name),
    )
    key = keys[0]
    keys.append(client.experiments(limit=1)[0].id)

    def get(path, **query):
        return lambda: server.http.get(
            f"/experiments/{key}/{path}", params=query
        ).raise_for_status()

    yield (
        "probabilities",
        get("predictions", probabilities=True),
        lambda: client.predictions(key, probabilities=True),
        cli("predictions", key, "--probabilities"),
    )
    yield (
        "probabilities, as xlsx",
        get("predictions", probabilities=True, format="xlsx"),
        lambda: client.predictions_xlsx(key, probabilities=True),
        cli("predictions", key, "--probabilities", "--out", out),
    )
    upload, url = {"file": ("new.csv", path.read_bytes())}, f"/experiments/{key}/predict"
    client.predict(key, path)
    yield (
        "predict with probabilities",
        lambda: server.http.post(f"{url}?probabilities=true", files=upload).raise_for_status(),
        lambda: client.predict(key, path, probabilities=True),
        cli("predict", key, path, "--probabilities"),
    )
    yield "questions", get("questions"), lambda: client.questions(key), cli("questions", key)
    given = {question.row: str(truth[question.row]) for question in client.questions(key)}

    def label_by_http():
        labels = [{"row": row, "label": label} for row, label in given.items()]
        server.post(f"/experiments/{keys[0]}/labels", {"labels": labels})
        server.wait(keys[0])

    yield (
        "twenty labels, until the new result",
        label_by_http,
        lambda: (client.add_labels(keys[1], given), client.wait(keys[1])),
        cli("label", keys[2], *(f"--set={row}={label}" for row, label in given.items())),
    )


def server_features(server, client):
    (path := server.home.with_name("train.py")).write_text(SCRIPT)
    client.add_script("quadratic", path)
    space, cli = {"x": {"low": 0.0, "high": 1.0}}, partial(command, server)
    spec = {"trainer": "quadratic", "space": space, "objectives": [{"metric": "score"}]}
    yield (
        "30 trials of a script",
        lambda: timed_run(server, **spec),
        lambda: client.wait(client.submit(spec)),
        cli("run", "--script", path, "--metric", "score", "--space", "x=0.0:1.0"),
    )
    yield "changes", lambda: server.get("/changes"), client.changes, cli("changes")
    yield "doctor", lambda: server.post("/checkups"), client.checkup, cli("doctor")


def report(about, timed):
    for feature, *actions in timed:
        times = " / ".join(f"{seconds(action):.3f}" for action in actions)
        print(f"{about}, {feature}: HTTP / client / CLI {times} s", flush=True)


if __name__ == "__main__":
    with fresh_server(SWEEPD_ALLOW_CODE="1") as server, Client(server.url, server.token) as client:
        for rows in SIZES:
            report(f"{rows} rows", features(server, client, rows))
        for rows in RAW_SIZES:
            report(f"{rows} raw rows", raw_features(server, client, rows))
        report("the server", server_features(server, client))
        for declared in catalog.BUILT_IN:
            specs = [{"data": {"dataset": f"rows-{n}"}, "budget": {"trials": 1}} for n in SIZES]
            times = [timed_run(server, trainer=declared.name, **spec)[1] for spec in specs]
            print(f"{declared.name}, its defaults: {times[0]:.2f} / {times[1]:.2f} s", flush=True)

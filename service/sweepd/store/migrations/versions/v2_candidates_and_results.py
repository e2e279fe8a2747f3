"""Candidates, trials' roles, reason codes, and results that are written once."""

import struct
from collections import defaultdict
from datetime import UTC
from statistics import fmean
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "2"
down_revision = "1"


def upgrade() -> None:
    for column in (
        sa.Column("ending", sa.JSON()),
        sa.Column("results", sa.Integer(), nullable=False, server_default="0"),
        sa.Column("max_share", sa.Double()),
        sa.Column("extension_key", sa.String()),
    ):
        op.add_column("experiments", column)
    for column in (
        sa.Column("trainer", sa.String(), nullable=False, server_default=""),
        sa.Column("role", sa.String(), nullable=False, server_default="search"),
        sa.Column("guided", sa.Boolean(), nullable=False, server_default=sa.false()),
        sa.Column("code_version", sa.String()),
        sa.Column("tiebreak", sa.String(), nullable=False, server_default=""),
        sa.Column("worker", sa.JSON(), nullable=False, server_default="{}"),
    ):
        op.add_column("trials", column)
    op.drop_index("trials_by_rank", "trials")
    ranked = ["experiment", "state", "confirms", "cost", "tiebreak", "number"]
    op.create_index("trials_by_rank", "trials", ranked)
    op.create_index("trials_by_role", "trials", ["experiment", "role"])
    op.create_table(
        "results",
        sa.Column("experiment", sa.String(), nullable=False),
        sa.Column("number", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("result", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(["experiment"], ["experiments.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("experiment", "number"),
    )
    _convert()
    op.drop_column("experiments", "tests")


def _convert() -> None:
    connection, metadata = op.get_bind(), sa.MetaData()
    experiments, trials, results = (
        sa.Table(name, metadata, autoload_with=connection)
        for name in ("experiments", "trials", "results")
    )
    one_trial = (trials.c.experiment == sa.bindparam("owner")) & (
        trials.c.number == sa.bindparam("key")
    )
    read = [trials.c[n] for n in ("number", "state", "confirms", "params", "metrics", "cost")]
    for key in connection.scalars(sa.select(experiments.c.id)).all():
        old = connection.execute(experiments.select().where(experiments.c.id == key)).one()
        query = sa.select(*read).where(trials.c.experiment == key).order_by(trials.c.number)
        own = connection.execute(query).all()
        winner = _winner(old.resolved, own)
        changes = _experiment(old, own, winner)
        if old.state == "completed" and winner:
            result = {
                "number": 1,
                "ranked": [0, len(own)],
                "trial": winner[0],
                "model_trial": winner[1],
                "score": old.score,
                "test": old.tests["best"],
                "defaults_test": old.tests["defaults"],
                "created": old.finished.replace(tzinfo=UTC).isoformat(),
            }
            connection.execute(results.insert(), {"experiment": key, "number": 1, "result": result})
            changes["results"] = 1
        connection.execute(experiments.update().where(experiments.c.id == key), changes)
        if own:
            rows = [{"owner": key, "key": trial.number, **_trial(old, trial)} for trial in own]
            connection.execute(trials.update().where(one_trial), rows)


def _experiment(old: Any, trials: Any, winner: tuple[int, int] | None) -> dict[str, Any]:
    resolved, budget = dict(old.resolved), dict(old.budget)
    own = ("fixed", "space", "defaults", "first", "points", "steps", "stochastic", "resources")
    candidate = {name: resolved.pop(name) for name in (*own, "history")} | {"trainer": old.trainer}
    family = "standalone"
    if profile := resolved["profile"]:
        family = "adaptation" if profile["target_rows"] else "multitask"
    if resolved["selection"] == "label-free":
        # These scores were gains over the experiment's own defaults, and later ones are not. If it
        # goes on, its winner and its defaults are the first to be scored again.
        candidate["history"] = []
        if old.state not in ("cancelled", "failed"):
            resolved["ranked_from"] = len(trials)
            best = [trials[winner[0]].params] if winner else []
            candidate["first"] = best + [c for c in candidate["first"] if c not in best]
            if old.state != "completed":
                budget["trials"] = max(budget["trials"], len(trials) + 1)
    resolved |= {"candidates": [candidate], "family": family, "format_1_files": "yes"}
    resolved["baselines"] = ["logistic", "forest", "commonest"] if profile else []
    ending = {"code": code, "reason": old.reason or ""} if (code := _ending(old)) else None
    return {"resolved": resolved, "budget": budget, "ending": ending}


def _ending(old: Any) -> str | None:
    phrases = {"failed in a row": "failures", "no trial completed": "no-result"}
    phrases |= {"trials diverged": "no-result", "": "error"}
    if old.state == "completed":
        phrases = {"reached the target": "target", "seconds is spent": "seconds"}
        phrases |= {"space is used up": "space", "": "trials"}
    elif old.state != "failed":
        return "cancelled" if old.state == "cancelled" else None
    return next(code for phrase, code in phrases.items() if phrase in (old.reason or ""))


def _trial(old: Any, trial: Any) -> dict[str, Any]:
    role = "defaults" if trial.params == old.resolved["defaults"] else "search"
    costs = [
        float(f"{trial.metrics[o['metric']]:.11g}") * (-1 if o["goal"] == "maximize" else 1) + 0.0
        for o in (old.resolved["objectives"] if trial.state == "completed" else ())
    ]
    words = (struct.unpack(">Q", struct.pack(">d", cost))[0] for cost in costs[1:])
    return {
        "trainer": old.trainer,
        "role": role if trial.confirms is None else "confirmation",
        "cost": costs[0] if costs else None,
        "tiebreak": "".join(f"{w ^ (2**64 - 1 if w >> 63 else 2**63):016x}" for w in words),
    }


def _winner(resolved: Any, trials: Any) -> tuple[int, int] | None:
    """The chosen trial and the run that its model is from, by the rule that made the choice."""
    completed = sorted((t for t in trials if t.state == "completed"), key=lambda t: t.cost)
    groups = defaultdict(list)
    for run in trials:
        if run.confirms is not None:
            groups[run.confirms].append(run)
    conclusive = ("completed", "diverged", "failed")
    done = {n: runs for n, runs in groups.items() if all(r.state in conclusive for r in runs)}
    scored = [run for run in completed if run.confirms in done]
    if not scored or (list(done) == [0] and next(iter(groups)) != 0):
        return next(((t.number, t.number) for t in completed if t.confirms is None), None)
    metric, goal = (resolved["objectives"][0][name] for name in ("metric", "goal"))
    of_tasks = metric.endswith("_accuracy") or metric == "worst_task" or metric.startswith("task:")
    accuracy = of_tasks and resolved["tasks"] and resolved["selection"] != "label-free"
    worst = 0.0 if accuracy and goal == "maximize" else scored[-1].cost

    def standing(number: int) -> tuple[int, float, int]:
        costs = [run.cost if run.state == "completed" else worst for run in done[number]]
        return sum(run.state != "completed" for run in done[number]), fmean(costs), number

    chosen = min(done, key=standing)
    return chosen, next((run.number for run in scored if run.confirms == chosen), chosen)

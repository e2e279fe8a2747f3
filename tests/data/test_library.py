import errno
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from sklearn.datasets import load_digits
from sklearn.neighbors import KNeighborsClassifier

from sweepd.data.parts import ReadOptions, Upload, parse_part
from sweepd.data.store import DatasetStore
from sweepd.errors import Conflict, DiskFull, Invalid, NotFound


@pytest.fixture
def parts(tmp_path):
    def parts(value=1.0):
        path = tmp_path / f"upload{value}"
        with path.open("wb") as file:
            np.savez(file, X=[[value, 0, 5], [2, 0, 5], [2, 0, 5], [0, 0, 45]], y=[0, 1, 1, 0])
        return [Upload(path, "mine.npz")]

    return parts


def stored(library):
    return [manifest.name for manifest in library.list() if not manifest.built_in]


def test_a_stored_set_reopens_read_only_with_its_statistics(library, parts):
    manifest = library.add("Mine", parts())
    dataset = DatasetStore(library.root).open("Mine")
    assert dataset.manifest == manifest
    assert [domain.name for domain in manifest.domains] == ["mine"]
    assert dataset.inputs.dtype == np.float32 and not dataset.inputs.flags.writeable
    assert dataset.groups.tolist() == [0, 1, 1, 3] and manifest.duplicates == 1
    deviations = dataset.inputs.std(axis=0)[[0, 2]]
    assert manifest.statistics.model_dump() == pytest.approx(
        {
            "counts": True,
            "nonnegative": True,
            "zeros": 5 / 12,
            "scale_spread": deviations.max() / deviations.mean(),
        }
    )


def test_a_name_keeps_its_content(library, parts):
    first = library.add("mine", parts())
    assert library.add("mine", parts()) == first
    for name, value in [("mine", 9.0), ("MINE", 1.0), ("Two-Gaussians", 1.0)]:
        with pytest.raises(Conflict):
            library.add(name, parts(value))
    assert library.get("mine") == first


def test_of_racing_uploads_one_wins_whole(library, parts):
    def attempt(uploads):
        try:
            return library.add("mine", uploads)
        except Conflict:
            return None

    with ThreadPoolExecutor(4) as pool:
        winners = list(filter(None, pool.map(attempt, [parts(float(i)) for i in range(4)])))
    assert winners == [library.get("mine")]


@pytest.mark.parametrize("name", ["", "..", "../x", "a/b", ".scratch", "a.", "a\n", "x" * 65])
def test_unsafe_names_are_refused(library, parts, name):
    with pytest.raises(Invalid, match="cannot name"):
        library.add(name, parts())
    with pytest.raises(NotFound):
        library.delete(name)


def test_a_deleted_set_is_gone_and_a_typo_gets_the_nearest_name(library, parts):
    library.add("flowers", parts())
    with pytest.raises(NotFound, match="did you mean 'flowers'"):
        library.get("flower")
    library.delete("flowers")
    assert stored(library) == []
    with pytest.raises(Conflict, match="built in"):
        library.delete("two-gaussians")


def test_a_failed_upload_leaves_nothing_and_shows_no_server_path(library, parts, tmp_path):
    with pytest.raises(Invalid, match=r"mine\.npz: row 0, column 0") as error:
        library.add("mine", parts(np.inf))
    assert str(tmp_path) not in str(error.value)
    assert [path.name for path in library.root.rglob("*")] == [".scratch"]


def test_a_full_disk_is_reported_and_stores_nothing(library, parts, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(DiskFull):
        patch.setattr(os, "fsync", full)
        library.add("mine", parts())
    assert stored(library) == []


def test_clean_removes_what_a_killed_upload_left(library):
    (left := library.root / ".scratch" / "old").mkdir(parents=True)
    library.clean()
    assert not left.exists()


def test_built_in_sets_are_the_same_in_every_library(library, tmp_path):
    other = DatasetStore(tmp_path / "other")
    assert [m.name for m in library.list()] == ["mini-digits", "two-gaussians"]
    assert [m.fingerprint for m in library.list()] == [m.fingerprint for m in other.list()]


def test_mini_digits_are_real_digits_in_three_shifted_domains(library):
    dataset = library.open("mini-digits")
    assert (dataset.labels == load_digits().target).all()
    x, y = dataset.inputs.reshape(len(dataset.inputs), -1).astype("f4"), dataset.labels
    plain = dataset.rows("plain")
    model = KNeighborsClassifier(1).fit(x[plain[::2]], y[plain[::2]])
    scores = [model.score(x[r[1::2]], y[r[1::2]]) for r in map(dataset.rows, dataset.domains)]
    assert scores[0] > 0.9 > max(scores[1:]) and min(scores) > 0.4


def test_listing_and_planning_load_no_heavy_library(tmp_path):
    code = f"""
import sys, pathlib
from sweepd.data import store as library
from sweepd.data.splits import splits
library.DatasetStore(pathlib.Path({str(tmp_path)!r})).list()
print(*{{"torch", "ray", "pandas", "pyarrow", "scipy", "sklearn"}} & set(sys.modules))"""
    assert subprocess.check_output([sys.executable, "-c", code]).strip() == b""


@pytest.mark.parametrize(
    ("text", "domain", "split"),
    [
        ("a=b.csv", None, None),
        ("lab=a=b.csv", "lab", None),
        ("lab:val=a=b.csv", "lab", "val"),
        ("file=a=b.csv", "file", None),
        ("12:00:=a=b.csv", "12:00", None),
    ],
)
def test_parts_parse_and_survive_a_multipart_field(text, domain, split, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a=b.csv").touch()
    part = parse_part(text)
    assert (part.filename, part.domain, part.split) == ("a=b.csv", domain, split)
    assert Upload.from_field(part.field, part.path, part.filename) == part


@pytest.mark.parametrize(
    ("text", "message"),
    [("a:tset=.", "did you mean 'test'"), ("=.", "no domain"), ("a=gone", "no file or folder")],
)
def test_a_mistyped_part_says_how(text, message):
    with pytest.raises(Invalid, match=message):
        parse_part(text)


@pytest.mark.parametrize("file", ["manifest.json", "inputs.npy", "labels.npy", "ids.json"])
@pytest.mark.parametrize("kept", [None, 0, 20, -3])
def test_a_damaged_set_is_named_and_can_be_deleted_and_harms_no_other(
    library, tmp_path, file, kept
):
    np.savez(path := tmp_path / "a.npz", X=np.eye(9, 2), y=np.arange(9) % 2, ids=np.arange(9) * 99)
    for name in ("hurt", "sound"):
        library.add(name, [Upload(path, "a.npz")], submitted_by="ada")
    victim = library.root / "hurt" / file
    victim.unlink() if kept is None else victim.write_bytes(victim.read_bytes()[:kept])
    assert stored(library) == ["sound"]
    assert [(d.name, file in d.reason) for d in library.damaged()] == [("hurt", True)]
    with pytest.raises(Conflict, match=f"'hurt' is damaged: its {file}"):
        library.open("hurt")
    assert library.submitter("hurt") == (None if file == "manifest.json" else "ada")
    library.delete("hurt")
    assert library.damaged() == []


def test_a_damaged_set_is_mended_from_its_files_and_a_built_in_one_by_itself(library, parts):
    manifests = library.add("mine", parts()), library.get("two-gaussians")
    for manifest in manifests:
        (library.root / manifest.name / "inputs.npy").write_bytes(b"")
    assert library.add("mine", parts()) == manifests[0]
    assert library.get("two-gaussians").fingerprint == manifests[1].fingerprint


def test_all_that_is_stored_is_private(library, parts):
    previous = os.umask(0)
    try:
        library.add("mine", parts())
    finally:
        os.umask(previous)
    assert not any(path.stat().st_mode & 0o77 for path in [library.root, *library.root.rglob("*")])


def test_a_second_upload_may_give_the_credit(library, parts):
    library.add("mine", parts(), submitted_by="ada")
    library.add("mine", parts(), ReadOptions(credit="Our lab"), "ada")
    with pytest.raises(Conflict, match="credit"):
        library.add("mine", parts(), ReadOptions(credit="Mine"), "bob")
    manifest = library.add("mine", parts())
    assert (manifest.credit, manifest.submitted_by) == ("Our lab", "ada")

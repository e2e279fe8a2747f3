import gzip
import hashlib
import shutil
import threading
from dataclasses import replace
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from scipy.io import savemat

from sweepd.data.benchmarks import catalog as benchmarks
from sweepd.data.benchmarks.fetch import BENCHMARKS, fetch
from sweepd.errors import NotFound, Unavailable


@pytest.fixture
def serve(tmp_path, monkeypatch):
    """Points a benchmark at a local server of a folder, the working one unless told."""
    (tmp_path / "site").mkdir()
    monkeypatch.chdir(tmp_path / "site")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    servers = []

    def serve(name, folder=tmp_path / "site", real_checksums=False):
        server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder))
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        servers.append(server)
        sources = []
        for source in BENCHMARKS[name].sources:
            if not real_checksums:
                digest = hashlib.md5((folder / source.filename).read_bytes()).hexdigest()
                source = replace(source, checksum=f"md5:{digest}")
            url = f"http://127.0.0.1:{server.server_port}/{source.filename}"
            sources.append(replace(source, url=url))
        monkeypatch.setitem(BENCHMARKS, name, replace(BENCHMARKS[name], sources=tuple(sources)))

    yield serve
    for server in servers:
        server.shutdown()
        server.server_close()


def paint(path, shade=0):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Image.new("L", (32, 32), shade).save(path)


def test_a_download_reports_progress_and_is_repeated_only_if_damaged(serve, tmp_path):
    Path("MNIST_vs_USPS.mat").write_bytes(content := bytes(200_000))
    serve("mnist-usps")

    def download():
        calls = []
        [part] = fetch("mnist-usps", tmp_path / "cache", lambda *call: calls.append(call))
        assert part.path.read_bytes() == content
        return calls

    assert download()[-1] == ("MNIST_vs_USPS.mat", 200_000, 200_000)
    assert download() == []
    (tmp_path / "cache/MNIST_vs_USPS.mat").write_text("damaged")
    assert download()


def test_a_missing_or_altered_file_is_refused_and_not_kept(serve, tmp_path):
    serve("mnist-usps", real_checksums=True)
    with pytest.raises(Unavailable, match="404"):
        fetch("mnist-usps", tmp_path / "cache")
    Path("MNIST_vs_USPS.mat").write_text("altered")
    with pytest.raises(Unavailable, match="checksum"):
        fetch("mnist-usps", tmp_path / "cache")
    assert not any((tmp_path / "cache").iterdir())
    with pytest.raises(NotFound, match="did you mean 'office31'"):
        fetch("office-31", tmp_path)


@pytest.mark.parametrize(
    ("name", "folder", "rows"),
    [
        (
            "surf",
            "office_caltech_surf",
            {"amazon": 958, "caltech": 1123, "dslr": 157, "webcam": 295},
        ),
        ("mnist-usps", "mnist_usps", {"source": 2000, "target": 1800}),
    ],
)
def test_the_real_files_pass_their_checksums(
    serve, library, benchmark_data, tmp_path, name, folder, rows
):
    serve(name, benchmark_data / folder, real_checksums=True)
    manifest = library.add(name, fetch(name, tmp_path / "cache"))
    assert {domain.name: domain.rows for domain in manifest.domains} == rows


def test_digits_are_assembled_from_the_three_originals(serve, library, tmp_path, monkeypatch):
    monkeypatch.setattr(benchmarks, "DIGITS_ROWS", {"train": 3, "val": 1, "test": 2})
    y = np.arange(10, dtype=np.uint8)  # every image's shade is its digit
    for side, prefix in [("train", "train"), ("test", "t10k")]:
        images = gzip.compress(bytes(16) + y.repeat(28 * 28).tobytes())
        Path(f"{prefix}-images-idx3-ubyte.gz").write_bytes(images)
        Path(f"{prefix}-labels-idx1-ubyte.gz").write_bytes(gzip.compress(bytes(8) + y.tobytes()))
        svhn = {"X": np.tile(y, (32, 32, 3, 1)), "y": np.where(y, y, 10)[:, None]}
        savemat(f"{side}_32x32.mat", svhn)
        for digit in range(10):
            paint(f"mnist_m/mnist_m_{side}/{digit}.png", digit)
        Path(f"mnist_m/mnist_m_{side}_labels.txt").write_text("".join(f"{d}.png {d}\n" for d in y))
    shutil.make_archive("mnist_m", "gztar", base_dir="mnist_m")
    serve("digits")
    library.add("digits", fetch("digits", tmp_path / "cache"))
    dataset = library.open("digits")
    assert dataset.inputs.shape == (18, 28, 28, 3)
    assert (dataset.inputs[:, 9, 9, 0] == dataset.labels).all()
    assert dataset.labels[dataset.rows("mnist_m")].tolist() == [4, 5, 6, 7, 0, 1]


def test_office_caltech_keeps_the_classes_that_all_domains_have(serve, library, tmp_path):
    for domain in ("amazon", "caltech", "dslr", "webcam"):
        for label in ["bike", "mug"] + ["pen"] * (domain != "caltech"):
            paint(f"{domain}/{label}/1.jpg")
        shutil.make_archive(domain, "zip", base_dir=domain)
    serve("office-caltech")
    manifest = library.add("oc", fetch("office-caltech", tmp_path / "cache"))
    assert (manifest.classes, manifest.rows) == (["bike", "mug"], 8)

"""The public benchmarks: where their files are, who made them, and how they become parts."""

import gzip
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from sweepd.data.blocks import Reading
from sweepd.data.parts import ReadOptions, Split, Upload
from sweepd.data.readers.archives import Name, members
from sweepd.data.readers.images import is_image
from sweepd_trainers.contract import Array
from sweepd_trainers.inputs import as_pixels, decode_image, resized


@dataclass(frozen=True)
class Source:
    filename: str
    url: str
    checksum: str | None
    """`ALGORITHM:HEX`; None where none is known."""
    domain: str | None = None


@dataclass(frozen=True)
class Benchmark:
    summary: str
    credit: str
    sources: tuple[Source, ...]
    prepare: Callable[[list[Upload], Path], list[Upload]] | None = None
    """Makes the parts to upload, in a folder, where the downloads are not those already."""

    @property
    def unverified(self) -> list[str]:
        """The files that have no known checksum."""
        return [source.filename for source in self.sources if source.checksum is None]


DIGITS_ROWS: dict[Split, int] = {"train": 8_000, "val": 1_000, "test": 10_000}
_DIGIT = (28, 28, 3)


def _digits(downloads: list[Upload], folder: Path) -> list[Upload]:
    from scipy.io import loadmat

    files = {upload.filename: upload for upload in downloads}
    train, val, test = DIGITS_ROWS.values()
    slices: dict[Split, slice] = {
        "train": slice(train),
        "val": slice(train, train + val),
        "test": slice(test),
    }
    parts = []

    def save(domain: str, split: Split, x: Array, y: Array) -> None:
        path = folder / f"{domain}_{split}.npz"
        np.savez(path, X=resized(as_pixels(x), _DIGIT), y=y)
        parts.append(Upload(path, path.name, domain, split))

    def idx(name: str, offset: int) -> Array:
        return np.frombuffer(gzip.decompress(files[name].path.read_bytes())[offset:], np.uint8)

    with _unpacked(files["mnist_m.tar.gz"], folder) as unpacked:
        mnist_m = {name[-2:]: path for name, path in unpacked.items()}
        for split, rows in slices.items():
            side, prefix = ("test", "t10k") if split == "test" else ("train", "train")
            images = idx(f"{prefix}-images-idx3-ubyte.gz", 16).reshape(-1, 28, 28)
            save("mnist", split, images[rows], idx(f"{prefix}-labels-idx1-ubyte.gz", 8)[rows])

            text = mnist_m["mnist_m", f"mnist_m_{side}_labels.txt"].read_text()
            # Row i of MNIST-M is row i of MNIST recoloured: pass over those that MNIST uses.
            index = [line.split() for line in text.splitlines()]
            index = index[(train + val) * (side == "train") :][rows]
            coloured = [decode_image(mnist_m[f"mnist_m_{side}", name], _DIGIT) for name, _ in index]
            save("mnist_m", split, np.stack(coloured), np.array([int(y) for _, y in index]))

            svhn = loadmat(files[f"{side}_32x32.mat"].path)
            save("svhn", split, np.moveaxis(svhn["X"], -1, 0)[rows], svhn["y"][rows, 0] % 10)
    return parts


def _shared_classes(downloads: list[Upload], folder: Path) -> list[Upload]:
    """One folder of the classes that every domain has."""
    root = folder / "office-caltech"
    shutil.rmtree(root, ignore_errors=True)
    classes = []
    for upload in downloads:
        with _unpacked(upload, folder) as unpacked:
            files = {name[-2:]: path for name, path in unpacked.items() if is_image(name[-1])}
            for (label, name), path in files.items():
                (place := root / str(upload.domain) / label).mkdir(parents=True, exist_ok=True)
                path.replace(place / name)
            classes.append({label for label, _ in files})
    for place in list(root.glob("*/*")):
        if place.name not in set.intersection(*classes):
            shutil.rmtree(place)
    return [Upload(root, root.name)]


@contextmanager
def _unpacked(upload: Upload, folder: Path) -> Iterator[dict[Name, Path]]:
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        yield members(upload, Reading(ReadOptions(), Path(scratch)))


_GITHUB = "https://raw.githubusercontent.com"
_JDA = f"{_GITHUB}/AngryCarrot/JDA/12167daf32b01a07b85fdfa3db57a42b3be7eefe/data"
_DECAF = (
    f"{_GITHUB}/ChristophRaab/nso/686490ad64ddd8f1d020f6178f95764b0b8e92ca/data/OfficeCaltech/Decaf"
)
_PYKALE = "https://github.com/pykale/data/raw/main/images/office"
_BOX = "https://cornell.box.com/shared/static"
_MNIST = "https://ossci-datasets.s3.amazonaws.com/mnist"
_SVHN = "http://ufldl.stanford.edu/housenumbers"
_OFFICE_CALTECH = "Gong, Shi, Sha and Grauman 2012; Saenko et al. 2010; Griffin et al. 2007"
_SHA256 = {
    "amazon_SURF_L10.mat": "df32548b994e18d364c99e1f317e1fae100597259f0423a41b90f4f68187bb1f",
    "Caltech10_SURF_L10.mat": "4f9334c8ced489d5054de97a5fd51a61f017f3bcd1f38c9a85c6d78cb9d7bda5",
    "dslr_SURF_L10.mat": "44d673c68e1d07b837893aa74dba3b986e4a6cc3fd66f0dd357683bdef059216",
    "webcam_SURF_L10.mat": "a6a9c78b4b7181dfbb58bcfd351d4ebd737f171c31247b8884948aa156d3f700",
    "MNIST_vs_USPS.mat": "2b87e5a793e77826417e6c483e0850d6666c9746717bce2561db43f3f30efd4d",
}
_MD5 = {
    "train-images-idx3-ubyte.gz": "f68b3c2dcbeaaa9fbdd348bbdeb94873",
    "train-labels-idx1-ubyte.gz": "d53e105ee54ea40749a09fcbcd1e9432",
    "t10k-images-idx3-ubyte.gz": "9fb629c4189551a2d022fa330f9573f3",
    "t10k-labels-idx1-ubyte.gz": "ec29112dd5afa0611ce80d1b7f02629c",
    "train_32x32.mat": "e26dedcc434d2e4c54c9b2d4a06d8373",
    "test_32x32.mat": "eb5a983be6a315427106f1b164d9cef3",
    "mnist_m.tar.gz": "859df31c91afe82e80e5012ba928f279",
    "office31.tar.gz": "89818e596f3cdda1d56da0f077435faa",
    "officehome.tar.gz": "52d6039512434aa561d66de9c10828c3",
}
_CHECKSUMS = {file: f"sha256:{digest}" for file, digest in _SHA256.items()}
_CHECKSUMS |= {file: f"md5:{digest}" for file, digest in _MD5.items()}
_OFFICES = ("amazon", "caltech", "dslr", "webcam")


def _at(folder: str, filename: str, domain: str | None = None, remote: str = "") -> Source:
    return Source(filename, f"{folder}/{remote or filename}", _CHECKSUMS.get(filename), domain)


BENCHMARKS: dict[str, Benchmark] = {
    "surf": Benchmark(
        "Office-Caltech, 800 SURF counts",
        _OFFICE_CALTECH,
        tuple(_at(_JDA, f"{d.replace('caltech', 'Caltech10')}_SURF_L10.mat", d) for d in _OFFICES),
    ),
    "mnist-usps": Benchmark(
        "MNIST (source) and USPS (target), 256 pixels as features",
        "Long et al. 2013; LeCun et al. 1998; Hull 1994",
        (_at(_JDA, "MNIST_vs_USPS.mat"),),
    ),
    "decaf6": Benchmark(
        "Office-Caltech, 4,096 DeCAF6 features",
        f"Donahue et al. 2014; {_OFFICE_CALTECH}",
        tuple(_at(_DECAF, f"{domain}_decaf.mat", domain) for domain in _OFFICES),
    ),
    "digits": Benchmark(
        "MNIST, MNIST-M and SVHN at 28×28, with train, val and test splits",
        "LeCun et al. 1998; Ganin and Lempitsky 2015; Netzer et al. 2011 (SVHN is for "
        "non-commercial use only)",
        (
            *(_at(_MNIST, file) for file in _MD5 if file.endswith("ubyte.gz")),
            _at(_BOX, "mnist_m.tar.gz", remote="jado7quprg6hzzdubvwzh9umr75damwi"),
            *(_at(_SVHN, f"{side}_32x32.mat") for side in ("train", "test")),
        ),
        _digits,
    ),
    "office31": Benchmark(
        "Office-31 photographs",
        "Saenko et al. 2010",
        (_at(_BOX, "office31.tar.gz", remote="3v2ftdkdhpz1lbbr4uhu0135w7m79p7q"),),
    ),
    "office-caltech": Benchmark(
        "Office-Caltech photographs",
        _OFFICE_CALTECH,
        tuple(_at(_PYKALE, f"{domain}.zip", domain) for domain in _OFFICES),
        _shared_classes,
    ),
    "office-home": Benchmark(
        "Office-Home photographs and drawings",
        "Venkateswara et al. 2017",
        (_at(_BOX, "officehome.tar.gz", remote="xwsbubtcr8flqfuds5f6okqbr3z0w82t"),),
    ),
}

import shutil
import struct
import tarfile
import zipfile
import zlib
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from sweepd.data import limits
from sweepd.errors import Invalid, TooLarge

TREE = ["art/cat/1.png", "art/dog/1.png", "art/train/1.png", "real/cat/1.png", "real/train/1.png"]


def paint(root, names, size=(8, 6)):
    for i, name in enumerate(names):
        Path(root, name).parent.mkdir(parents=True, exist_ok=True)
        Image.new("RGB", size, (20 * i, 0, 0)).save(Path(root, name), "PNG")
    return root


def rows(dataset):
    classes = [*dataset.manifest.classes, None]
    return [
        (domain, split, classes[dataset.labels[row]])
        for domain in dataset.domains
        for split in dataset.domains[domain].splits
        for row in dataset.rows(domain, split)
    ]


def test_classes_match_by_name_when_a_domain_lacks_one(add):
    dataset = add(paint("photos", TREE))
    assert rows(dataset) == [(n.split("/")[0], "all", n.split("/")[1]) for n in TREE]
    assert dataset.names == TREE and dataset.inputs[:, 0, 0, 0].tolist() == [0, 20, 40, 60, 80]
    assert dataset.manifest.shape == (6, 8, 3)
    assert "Domain 'real' has no labelled row of 'dog'." in dataset.manifest.notes


@pytest.mark.parametrize("kind", ["zip", "tar", "gztar", "xztar"])
def test_an_archive_with_wrapping_and_clutter_is_the_clean_folder(add, kind):
    names = [name.replace("/", "/images/", 1).replace(".png", ".JPG") for name in TREE]
    paint("packed/My photos", names)
    for junk in (".DS_Store", "__MACOSX/x/._1.JPG", "My photos/art/Thumbs.db", "README.md"):
        Path("packed", junk).parent.mkdir(parents=True, exist_ok=True)
        Path("packed", junk).write_text("junk")
    archive = shutil.make_archive("upload", kind, "packed")
    assert add(archive).manifest.fingerprint == add(paint("photos", TREE)).manifest.fingerprint


def test_folders_give_splits_and_unlabelled_rows(add):
    paint("a", ["train/0/a.png", "train/1/a.png", "Valid/1/a.png", "test/a.png"])
    paint("b", ["1/a.png", "unlabeled/a.png", "z.png"])
    paint("c", ["images/a.png"])
    assert rows(add("a", "few=b", "none=c")) == [
        *[("a", "train", 0), ("a", "train", 1), ("a", "val", 1), ("a", "test", None)],
        *[("few", "all", 1), ("few", "all", None), ("few", "all", None), ("none", "all", None)],
    ]


def test_a_folder_of_one_known_class_keeps_its_label(add):
    dataset = add(paint("a", ["cat/1.png", "dog/1.png"]), "b=" + paint("b", ["dog/1.png"]))
    assert rows(dataset)[-1] == ("b", "all", "dog")


def test_folders_that_could_be_domains_or_classes_are_asked_about(add):
    paint("a", ["cat/tabby/1.png", "dog/collie/1.png"])
    with pytest.raises(Invalid, match="`layout"):
        add("a")
    assert add("a", layout="classes").manifest.classes == ["cat", "dog"]
    assert list(add("a", layout="domains").domains) == ["cat", "dog"]


def test_every_colour_mode_and_rotation_gives_the_same_picture(add):
    grey = np.full((16, 24), 255, np.uint8)
    grey[:8, :8] = 80
    image = Image.fromarray(grey)
    paint("a", ["x/0.png"], image.size)
    Path("a/y").mkdir()
    for mode, suffix in [("L", "png"), ("P", "gif"), ("CMYK", "jpg"), ("RGB", "bmp")]:
        image.convert(mode).save(f"a/y/{mode}.{suffix}", quality=100)
    clear = np.dstack([np.full_like(grey, 80)] * 3 + [(grey == 80) * np.uint8(255)])
    Image.fromarray(clear).save("a/y/clear.png")
    Image.fromarray(grey.astype("u2") * 257).save("a/y/deep.png")
    exif = Image.Exif()
    exif[0x0112] = 6
    for suffix in ("jpg", "png", "tif"):
        image.rotate(90, expand=True).save(f"a/y/turned.{suffix}", exif=exif)
    dataset = add("a")
    assert dataset.inputs.shape == (10, 16, 24, 3) and not dataset.manifest.notes
    assert np.abs(dataset.inputs[1:].astype(int) - grey[..., None]).max() <= 2


def test_photographs_become_256_pixels_square(add):
    assert add(paint("a", ["x/1.png", "y/1.png"], (400, 300))).manifest.shape == (256, 256, 3)


@pytest.mark.parametrize("kept", [0, 10, -40])
def test_a_truncated_image_is_named(add, library, kept):
    noise = np.random.default_rng(0).integers(0, 256, (32, 32, 3), np.uint8)
    Image.fromarray(noise).save(path := Path(paint("photos", TREE), "real/cat/2.jpg"))
    path.write_bytes(path.read_bytes()[:kept])
    with pytest.raises(Invalid, match=r"^real/cat/2\.jpg in up\.zip: ") as error:
        add(shutil.make_archive("up", "zip", "photos"))
    assert str(library.root) not in str(error.value)


def test_an_image_of_too_many_pixels_is_refused_from_its_header(add):
    path = Path(paint("photos", TREE), TREE[0])
    png = path.read_bytes()
    header = b"IHDR" + struct.pack(">II", 60_000, 60_000) + png[24:29]
    path.write_bytes(png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:])
    with pytest.raises(TooLarge, match=r"art/cat/1\.png .* pixels"):
        add("photos")


@pytest.mark.parametrize("name", ["../out.png", "/out.png", "a\\..\\..\\out.png", "C:\\out.png"])
def test_a_member_outside_the_archive_is_refused(add, name):
    with zipfile.ZipFile("a.zip", "w") as archive:
        archive.writestr(name, "x")
    with pytest.raises(Invalid, match="outside the archive"):
        add("a.zip")


def test_links_in_archives_are_refused(add):
    link = tarfile.TarInfo("cat/1.png")
    link.type, link.linkname = tarfile.SYMTYPE, "elsewhere.png"
    with tarfile.open("a.tar", "w") as archive:
        archive.addfile(link)
    zipped = zipfile.ZipInfo("cat/1.png")
    zipped.external_attr = 0o120777 << 16
    with zipfile.ZipFile("a.zip", "w") as archive:
        archive.writestr(zipped, "elsewhere.png")
    for file in ("a.tar", "a.zip"):
        with pytest.raises(Invalid, match="a link"):
            add(file)


@pytest.mark.parametrize("kind", ["zip", "gztar"])
def test_archives_past_a_limit_are_refused(add, monkeypatch, kind):
    Path(paint("photos", TREE), "zeros.png").write_bytes(bytes(2**22))
    archive = shutil.make_archive("up", kind, "photos")
    monkeypatch.setattr(limits, "FREE_EXPANSION_BYTES", 2**20)
    with pytest.raises(TooLarge, match="unpacks to too much"):
        add(archive)
    monkeypatch.setattr(limits, "MAX_ARCHIVE_MEMBERS", 3)
    with pytest.raises(TooLarge, match="members"):
        add(archive)


def test_a_huge_tar_header_is_refused_unread(add):
    header = tarfile.TarInfo("x")
    header.type, header.size = tarfile.XHDTYPE, 2**32
    Path("a.tar").write_bytes(header.tobuf(tarfile.GNU_FORMAT) + bytes(1024))
    with pytest.raises(TooLarge, match=r"a\.tar .* member names"):
        add("a.tar")

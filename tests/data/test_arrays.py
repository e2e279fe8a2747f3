import io
import zipfile
from pathlib import Path

import h5py
import numpy as np
import pytest
from scipy import sparse
from scipy.io import savemat
from sklearn.datasets import dump_svmlight_file

from sweepd.errors import Invalid, TooLarge

X = np.random.default_rng(0).integers(0, 4, (9, 5)).astype(float)
Y = np.array([1, 2, 3] * 3)


def save_mat_7_3(path, variables):
    with h5py.File(path, "w", userblock_size=512) as file:
        for name, value in variables.items():
            if sparse.issparse(value):
                value, node = value.tocsc(), file.create_group(name)
                node["data"], node["ir"], node["jc"] = value.data, value.indices, value.indptr
                node.attrs["MATLAB_sparse"] = np.uint64(value.shape[0])
            else:
                node = file.create_dataset(name, data=np.atleast_2d(value).T.astype(float))
            node.attrs["MATLAB_class"] = np.bytes_("double")
    with Path(path).open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")


def save_npz(path, variables):
    np.savez(path, **variables)


@pytest.mark.parametrize(
    ("suffix", "save", "variables"),
    [
        ("mat", savemat, {"fts": X.astype("u1"), "labels": Y[:, None]}),
        ("mat", savemat, {"feas": X, "label": Y.astype(float)}),
        ("mat", savemat, {"fts": X.T, "labels": Y}),
        ("mat", savemat, {"fts": sparse.csc_matrix(X), "labels": Y}),
        ("mat", savemat, {"fts": sparse.csc_matrix(X.T), "labels": Y}),
        ("mat", save_mat_7_3, {"fts": X, "labels": Y}),
        ("mat", save_mat_7_3, {"fts": X.T, "labels": Y[:, None]}),
        ("mat", save_mat_7_3, {"fts": sparse.csc_matrix(X), "labels": Y}),
        ("npz", save_npz, {"arr_0": np.asfortranarray(X), "arr_1": Y.astype(str)}),
        ("npz", save_npz, {"data": X.astype(">f4"), "target": Y, "classes": ["a", "b", "c"]}),
    ],
)
def test_every_form_of_a_matrix_gives_the_same_set(add, suffix, save, variables):
    save(f"a.{suffix}", variables)
    dataset = add(f"a.{suffix}")
    assert np.array_equal(dataset.inputs, X)
    assert dataset.manifest.classes == [1, 2, 3] and (dataset.labels == Y - 1).all()


@pytest.mark.parametrize("rows", [4, 5])
@pytest.mark.parametrize("save", [savemat, save_mat_7_3])
def test_a_pair_file_gives_source_and_target_even_without_target_labels(add, save, rows):
    save("pair.mat", {"X_tar": X[:rows].T, "X_src": X.T, "Y_src": Y})
    dataset = add("pair.mat")
    assert [(d.name, d.labelled) for d in dataset.manifest.domains] == [
        ("source", 9),
        ("target", 0),
    ]
    assert np.array_equal(dataset.inputs[9:], X[:rows])
    with pytest.raises(Invalid, match="no domain of its own"):
        add("a=pair.mat")


@pytest.mark.parametrize("save", [savemat, save_mat_7_3])
def test_a_single_feature_stays_a_column(add, save):
    save("a.mat", {"X": X[:, :1], "y": Y})
    assert np.array_equal(add("a.mat").inputs, X[:, :1])


@pytest.mark.parametrize("names", [["ab", "c", "def"], np.array(["ab", "c", "def"], object)])
def test_matlab_labels_may_be_names(add, names):
    savemat("a.mat", {"X": X, "y": np.tile(names, 3)})
    assert add("a.mat").manifest.classes == ["ab", "c", "def"]


def test_variables_name_splits_and_labels_may_be_one_hot(add):
    np.savez("a.npz", x_train=X, y_train=np.eye(3)[Y - 1], x_test=X[:4], y_test=Y[:4] - 1)
    dataset = add("a.npz")
    assert list(dataset.domains["a"].splits) == ["train", "test"]
    assert dataset.labels.tolist() == [*Y - 1, *Y[:4] - 1]


def test_images_in_any_layout_give_the_same_pixels(add):
    images = np.random.default_rng(0).integers(0, 256, (9, 6, 7, 3), np.uint8)
    for x in (images, images / 255, images.transpose(0, 3, 1, 2), np.moveaxis(images, 0, -1)):
        np.savez("a.npz", X=x, y=Y)
        np.save("grey.npy", images[..., 0])
        dataset = add("a.npz", "grey.npy")
        assert np.array_equal(dataset.inputs[:9], images)
        assert (dataset.inputs[9:] == images[..., :1]).all()


@pytest.mark.parametrize("zero_based", [True, False])
def test_svmlight_domains_share_one_width_and_one_first_index(add, zero_based):
    narrow = X * [0, 1, 1, 1, 0]
    dump_svmlight_file(X, Y, "a.svmlight", zero_based=zero_based)
    dump_svmlight_file(narrow, Y, "b.txt", zero_based=zero_based, comment="made for a test")
    assert np.array_equal(add("a.svmlight", "b.txt").inputs, np.vstack([X, narrow]))


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"X": X[:, :4], "y": Y}, r"b\.npz has 4 features .* a\.npz has 5"),
        ({"X": X, "y": Y[:8]}, r"'X' in b\.npz has 9 rows but 8 labels"),
        ({"X": np.where(np.eye(9, 5, 2), np.inf, X), "y": Y}, r"b\.npz: row 0, column 2"),
        ({"X": X * 1e300, "y": Y}, "no larger than 3e38"),
        ({"X": X * 1j, "y": Y}, "real numbers"),
        ({"X": X[:0], "y": Y[:0]}, "no rows"),
        ({"one": X, "two": X}, "`features"),
        ({"X": X, "one": Y, "two": Y}, "`label"),
        ({"X": X, "y": Y.astype(object)}, "pickled"),
        ({"X": np.zeros((9, 6, 6, 3), "u1"), "y": Y}, "of one kind"),
    ],
)
def test_a_faulty_array_is_refused_by_name(add, variables, message):
    np.savez("a.npz", X=X, y=Y)
    np.savez("b.npz", **variables)
    with pytest.raises(Invalid, match=message):
        add("a.npz", "b.npz")


def test_options_choose_among_variables(add):
    np.savez("a.npz", one=X, two=X + 1, coarse=Y > 1, fine=Y)
    dataset = add("a.npz", features="two", label="fine")
    assert np.array_equal(dataset.inputs, X + 1) and dataset.manifest.classes == [1, 2, 3]
    with pytest.raises(Invalid, match="did you mean 'fine'"):
        add("a.npz", features="two", label="fin")


def test_a_square_matlab_matrix_must_say_where_its_samples_are(add):
    savemat("a.mat", {"X": X[:5].T, "y": Y[:5]})
    with pytest.raises(Invalid, match="`samples"):
        add("a.mat")
    assert np.array_equal(add("a.mat", samples="columns").inputs, X[:5])


def test_small_files_that_would_be_huge_when_dense_are_refused(add):
    savemat("a.mat", {"X": sparse.csc_matrix((10**6, 10**5))}, do_compression=True)
    save_mat_7_3("b.mat", {"X": sparse.eye(10**6, 10**4, format="csc")})
    Path("a.svm").write_text("1 900000:1\n2 1:1\n" * 1000)
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(
        header, {"descr": "<f8", "fortran_order": False, "shape": (10**6, 10**6)}
    )
    with zipfile.ZipFile("a.npz", "w") as archive:
        archive.writestr("X.npy", header.getvalue())
    for file in ("a.mat", "b.mat", "a.svm", "a.npz"):
        with pytest.raises(TooLarge, match=file):
            add(file)


def test_a_matlab_file_that_crashes_its_parser_is_only_refused(add):
    savemat("sound.mat", {"X": X, "y": Y})
    content = bytearray(Path("sound.mat").read_bytes())
    content[176] = 200  # the type of the first variable's numbers
    Path("damaged.mat").write_bytes(content)
    with pytest.raises(Invalid, match=r"damaged\.mat cannot be read"):
        add("damaged.mat")
    assert np.array_equal(add("sound.mat").inputs, X)


@pytest.mark.parametrize("by_link", [True, False])
def test_a_matlab_file_cannot_draw_on_other_files(add, tmp_path, by_link):
    save_mat_7_3(other := str(tmp_path / "other.mat"), {"X": X})
    save_mat_7_3("a.mat", {"y": Y})
    with h5py.File("a.mat", "r+") as file:
        if by_link:
            file["X"] = h5py.ExternalLink(other, "X")
        else:
            file.create_dataset("X", (5, 9), "u1", external=[(other, 0, 45)])
    with pytest.raises(Invalid, match="points to data elsewhere"):
        add("a.mat")


def test_the_benchmark_arrays_load(add, benchmark_data):
    surf = add(str(benchmark_data / "office_caltech_surf"))
    assert sorted(domain.rows for domain in surf.manifest.domains) == [157, 295, 958, 1123]
    digits = add(str(benchmark_data / "mnist_usps/MNIST_vs_USPS.mat"))
    assert digits.inputs.shape == (3800, 256) and digits.manifest.classes == list(range(1, 11))

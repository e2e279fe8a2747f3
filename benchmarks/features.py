"""Frozen features, against timm's float32 used plainly. Photographs are in `SWEEPD_TEST_DATA`.

python -m benchmarks.features sweep      # a first default sweep, against the features alone
python -m benchmarks.features image      # CPU seconds an image, on one thread
python -m benchmarks.features accuracy --backbone resnet18.tv_in1k --images 3000
"""

import argparse
import json
import os
import tempfile
import time
from itertools import permutations
from pathlib import Path
from statistics import fmean

import numpy as np
import timm
import torch
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import normalize

from benchmarks.common import fresh_server, seconds, timed_run
from sweepd_spaces.backbones import DEFAULT_BACKBONE
from sweepd_trainers import Context
from sweepd_trainers.features import frozen_features, precision_used
from sweepd_trainers.inputs import decode_image

PRECISIONS = ("float32", "bfloat16")


def photographs(dataset, domain, count):
    """About as many of each class, and their labels."""
    files = sorted((Path(os.environ["SWEEPD_TEST_DATA"]) / dataset / domain).glob("*/*.jpg"))
    files = [files[i] for i in np.unique(np.linspace(0, len(files) - 1, count).astype(int))]
    x = np.stack([decode_image(file, (256, 256, 3)) for file in files])
    return x, np.array([file.parent.name for file in files])


def with_timm(backbone):
    options = {"img_size": 224} if "dinov2" in backbone else {}
    network = timm.create_model(backbone, pretrained=True, num_classes=0, **options).eval()

    @torch.inference_mode()
    def extract(images):
        middles = torch.tensor(images[:, 16:240, 16:240]).permute(0, 3, 1, 2) / 255
        return torch.cat([network(batch) for batch in middles.split(16)])

    return extract


def sweep(backbone, images):
    """Wall seconds on all cores. timm's side leaves out starting Python and loading the network."""
    domains = {
        name: photographs("office_caltech", name, images // 2) for name in ("amazon", "webcam")
    }
    torch.set_num_threads(os.cpu_count())
    extract = with_timm(backbone)
    plain = seconds(lambda: [extract(x) for x, _ in domains.values()])
    with tempfile.TemporaryDirectory() as folder, fresh_server() as server:
        files = {name: Path(folder) / f"{name}.npz" for name in domains}
        for name, (x, y) in domains.items():
            np.savez(files[name], X=x, y=y)
        server.upload("photographs", files)
        data = {"dataset": "photographs", "source": "amazon", "target": "webcam"}
        _, ours = timed_run(server, trainer="mtuda-rls", data=data, params={"backbone": backbone})
    return {"timm": plain, "sweepd": ours, "ratio": plain / ours}


def image(backbone, images):
    x, _ = photographs("office_caltech", "amazon", images)
    torch.set_num_threads(1)

    def each(extract):
        extract(x[:4])
        start = time.process_time()
        extract(x)
        return (time.process_time() - start) / len(x)

    result = {"timm": each(with_timm(backbone))}
    for wanted in PRECISIONS:
        used = precision_used(backbone, "cpu", wanted)
        ours = each(lambda x, p=used: frozen_features(x, backbone, Context(), precision=p))
        result |= {used: ours, f"{used} ratio": result["timm"] / ours}
    return result


def accuracy(backbone, images):
    """Of logistic regression from each Office-31 domain to each other; `images` of each."""
    domains = {name: photographs("office31", name, images) for name in ("amazon", "dslr", "webcam")}
    result, features = {}, []
    for precision in PRECISIONS:
        x = {
            name: normalize(frozen_features(rows, backbone, Context(), precision=precision))
            for name, (rows, _) in domains.items()
        }
        fits = {name: LogisticRegression(C=100).fit(x[name], domains[name][1]) for name in x}
        scores = [fits[a].score(x[b], domains[b][1]) for a, b in permutations(x, 2)]
        result[precision_used(backbone, "cpu", precision)] = 100 * fmean(scores)
        features.append(np.concatenate(list(x.values())))
    return result | {"least cosine": float(np.multiply(*features).sum(1).min())}


def main():
    commands = {"sweep": (sweep, 240), "image": (image, 16), "accuracy": (accuracy, 155)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", choices=commands)
    parser.add_argument("--backbone", default=DEFAULT_BACKBONE)
    parser.add_argument("--images", type=int)
    given = parser.parse_args()
    run, images = commands[given.command]
    print(json.dumps(run(given.backbone, given.images or images)))


if __name__ == "__main__":
    main()

import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest
import timm
from tqdm import tqdm

from sweepd_trainers import Context, features


@pytest.fixture
def site(weights_folder, tmp_path, monkeypatch):
    """`test_vit` comes from a server on loopback."""
    server = HTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=weights_folder)
    )
    threading.Thread(target=server.serve_forever, args=[0.01]).start()
    address = {"hf_hub_id": None, "url": f"http://127.0.0.1:{server.server_port}/test_vit.pth"}
    monkeypatch.setattr(
        timm, "create_model", partial(timm.create_model, pretrained_cfg_overlay=address)
    )
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("TORCH_HOME", str(tmp_path))
    yield
    features._extractor.cache_clear()
    server.shutdown()
    server.server_close()


@pytest.mark.parametrize("network", ["frozen", "finetune"])
def test_a_download_says_how_far_it_is(network, site, weights_folder, images, started):
    told, update = [], tqdm.update
    context = Context(progress=lambda *news: told.append(news))
    if network == "frozen":
        features.frozen_features(images.x[:2], "test_vit", context)
    else:
        started("mtl-uniform", images, context, network=network, backbone="test_vit")
    size = (weights_folder / "test_vit.pth").stat().st_size
    assert told[1:] and told == sorted(told) and told[-1] == ("weights", size, size)
    assert tqdm.update is update

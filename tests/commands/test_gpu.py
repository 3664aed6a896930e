"""The commands on a pretend GPU. `pytest --mock-gpu` puts all of the command tests on it."""

import numpy as np
import pytest
import torch

from vidseq.features.frozen import FrozenBackbone
from vidseq.training import examples


def test_the_mock_refuses_what_cuda_would(mock_gpu):
    layer = torch.nn.Linear(2, 2).to("cuda")
    with pytest.raises(RuntimeError, match="two devices"):
        layer(torch.ones(2))
    with pytest.raises(TypeError, match="numpy"):
        layer(torch.ones(2, device="cuda")).detach().numpy()


def test_a_store_on_the_device_trains_as_one_on_the_cpu(cli, mock_gpu, backbone, videos, monkeypatch):
    gathered, padded = [], examples._padded
    monkeypatch.setattr(examples, "_padded", lambda *given: gathered.append(padded(*given)) or gathered[-1])
    options = ["--backbone", backbone, "--every", 2, "--epochs", 2, "--model", "mean-pool", "--set", "dropout=0"]
    on_gpu = cli("train-action", videos, *options, "--json")
    assert "(cuda float32)" in on_gpu.err
    assert {batch.device.type for batch in gathered} == {"cuda"}
    scores = cli("predict", videos, "--json").json["predictions"]
    cli("train-action", videos, *options, "--device", "cpu")
    wanted = cli("predict", videos, "--device", "cpu", "--json").json["predictions"]
    assert [p["score"] for p in scores] == pytest.approx([p["score"] for p in wanted], abs=1e-4)


@pytest.mark.parametrize("command", ["train-caption", "train-describe"])
def test_writers_keep_their_tensors_on_one_device(cli, mock_gpu, backbone, videos, command):
    table = ["--annotations", videos.parent / "sentences.csv"]
    cli(command, videos, *table, "--backbone", backbone, "--every", 4, "--epochs", 1, "--set", "hidden=16")
    assert cli("eval", "--metric", "medr", "--metric", "cider", "--json").json["metrics"]["t2i_medr"] >= 1


def test_a_full_gpu_gets_smaller_batches(cli, mock_gpu, backbone, videos, monkeypatch, tmp_path):
    run = FrozenBackbone._run

    def cramped(self, pictures, size):
        if size > 20:
            raise torch.OutOfMemoryError
        return run(self, pictures, size)

    for name in ("roomy", "cramped"):
        said = cli("extract-features", videos, "--backbone", backbone, "--workdir", name).err
        cli("store", "export", "--out", f"{name}-out", "--workdir", name)
        monkeypatch.setattr(FrozenBackbone, "_run", cramped)
    assert "takes 16 pictures at a time" in said
    roomy, tight = (
        [np.load(path) for path in sorted(tmp_path.glob(f"{name}-out/**/*.npy"))] for name in ("roomy", "cramped")
    )
    assert len(roomy) == 32
    np.testing.assert_allclose(tight, roomy, rtol=0.01, atol=1e-3)

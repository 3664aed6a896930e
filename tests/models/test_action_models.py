import numpy as np
import pytest
import torch
from torch import nn

from vidseq.datasets.item import Item
from vidseq.features.devices import Placement
from vidseq.models.action.conv_gru import ConvGruLayer
from vidseq.models.action.conv_lstm import ConvLstmLayer
from vidseq.models.front import FrontPlan, Input
from vidseq.models.table import MODELS, model_class
from vidseq.store.spec import FeatureSpec
from vidseq.training.checkpoint import snapshot
from vidseq.training.examples import Example, Held
from vidseq.training.loop import Trainer
from vidseq.training.member import Member, MemberPlan, train_member
from vidseq.training.settings import ActionSettings, build
from vidseq.training.targets import learn_targets

CPU = Placement(torch.device("cpu"), torch.float32)
VARIANTS = [
    *((name, {}) for name in MODELS["action"]),
    ("lrcn", {"cell": "gru", "bidirectional": True, "layers": 2}),
    ("lrcn", {"cell": "rnn", "project": False, "split_scene": False}),
    ("conv-gru", {"split_scene": True, "learning_rate": 0.03}),
    *(("deep-lstm", {"aggregate": way}) for way in ("last", "max", "sum")),
]


def trained(name, options, clips, labels, encoder="backbone"):
    head = model_class("action", name)
    examples = [
        Example(Item(str(k), labels=(label,)), {"x": Held(clip)})
        for k, (clip, label) in enumerate(zip(clips, labels, strict=True))
    ]
    plan = MemberPlan(
        name="x",
        front=FrontPlan(inputs=[Input(spec=FeatureSpec(input="x", encoder=encoder), shape=clips[0].shape[1:])]),
        model=name,
        options=build(head.Options, {"hidden": 32, **options}).model_dump(),
        settings=build(ActionSettings, {"epochs": 8, "learning_rate": 5e-3, **options}, head.recipe),
    )
    targets = learn_targets([e.item for e in examples], [np.zeros(1)] * len(examples))
    return train_member(plan, targets, examples[:48], [], Trainer(CPU, 0)), examples[48:]


def accuracy(member, examples):
    scores = np.concatenate(member.scores(examples, CPU))
    return np.mean(
        [member.targets.classes[k] == e.item.labels[0] for k, e in zip(scores.argmax(1), examples, strict=True)]
    )


def check(member, examples):
    assert accuracy(member, examples) >= 0.85
    reloaded = Member(MemberPlan.model_validate_json(member.plan.model_dump_json()), member.targets).eval()
    reloaded.load_state_dict(snapshot(member))
    alone = [reloaded.scores([example], CPU)[0] for example in examples]
    np.testing.assert_allclose(alone, member.scores(examples, CPU), atol=1e-4)


@pytest.mark.parametrize(("name", "options"), VARIANTS)
def test_each_model_learns_reloads_and_ignores_padding(name, options):
    rng, shape = np.random.default_rng(0), (2, 2, 12) if model_class("action", name).grid else (12,)
    centres = rng.normal(size=(3, 12))
    clips = [
        (centres[k % 3] + 0.3 * rng.normal(size=(rng.choice([1, 3, 7, 21]), *shape))).astype("f") for k in range(66)
    ]
    check(*trained(name, options, clips, ["abc"[k % 3] for k in range(66)]))


@pytest.mark.parametrize(
    ("encoder", "shape"), [("series", (4, 3)), ("log-mel", (64,)), ("pixels", (32, 32, 3)), ("words", (1,))]
)
def test_each_small_encoder_learns_and_ignores_padding(encoder, shape):
    rng, clips = np.random.default_rng(0), []
    patterns = rng.normal(size=(2, *shape))
    for k in range(66):
        steps = rng.integers(1, 3) if encoder == "pixels" else rng.integers(9, 30)
        wave = (
            1
            if encoder == "pixels"
            else np.abs(np.sin(np.arange(steps) * (1.5 if k % 2 else 0.2))).reshape(-1, *[1] * len(shape))
        )
        clip = (wave * patterns[k % 2] + 0.1 * rng.normal(size=(steps, *shape))).astype("f")
        clips.append(
            rng.integers(5 * (k % 2), 5 * (k % 2) + 6, (steps, 1)).astype(np.uint16) if encoder == "words" else clip
        )
    check(*trained("temporal", {}, clips, ["ab"[k % 2] for k in range(66)], encoder))


@pytest.mark.parametrize(
    "name", ["lrcn", "deep-lstm", "temporal", "multi-lstm", "conv-lstm", "conv-gru", "visual-attention", "mean-pool"]
)
def test_only_sequence_models_tell_a_motion_from_its_reversal(name):
    rng, shape = np.random.default_rng(0), (1, 1, 8) if model_class("action", name).grid else (8,)
    clips = []
    for _ in range(36):
        forward = (np.eye(8) + 0.05 * rng.normal(size=(8, 8))).reshape(8, *shape).astype("f")
        clips += [forward, forward[::-1]]
    score = accuracy(*trained(name, {}, clips, ["forward", "back"] * 36))
    assert score == 0.5 if name == "mean-pool" else score == 1


def test_a_1x1_conv_lstm_without_peepholes_is_torchs_lstm():
    layer, lstm, values = (
        ConvLstmLayer(5, 4, 1, (1, 1), peepholes=False),
        nn.LSTM(5, 4, batch_first=True),
        torch.randn(2, 6, 5),
    )
    layer.input.weight.data, layer.state.weight.data = (
        lstm.weight_ih_l0[..., None, None],
        lstm.weight_hh_l0[..., None, None],
    )
    layer.input.bias.data = lstm.bias_ih_l0 + lstm.bias_hh_l0
    torch.testing.assert_close(layer(values[..., None, None]).flatten(2), lstm(values)[0])


@torch.no_grad()
def test_conv_gru_follows_the_papers_equations():
    layer, values = ConvGruLayer(5, 4, 1).double(), np.random.default_rng(0).normal(size=(6, 5))
    (w_z, w_r, w), (b_z, b_r, b) = layer.input.weight.numpy().reshape(3, 4, 5), layer.input.bias.numpy().reshape(3, 4)
    (u_z, u_r), u = layer.gates.weight.numpy().reshape(2, 4, 4), layer.candidate.weight.numpy().reshape(4, 4)
    h = np.zeros(4)
    for x in values:
        z, r = (1 / (1 + np.exp(-a)) for a in (w_z @ x + b_z + u_z @ h, w_r @ x + b_r + u_r @ h))
        h = (1 - z) * h + z * np.tanh(w @ x + b + u @ (r * h))
    np.testing.assert_allclose(layer(torch.tensor(values)[None, ..., None, None])[0, -1].flatten(), h)

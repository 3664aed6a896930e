import pytest
import timm
import torch

from vidseq.errors import VidseqError
from vidseq.features.backbone import Backbone, Tap
from vidseq.features.devices import Placement
from vidseq.features.frozen import FrozenBackbone
from vidseq.features.fusing import fuse
from vidseq.features.weights import backbone_weights
from vidseq.models.tuned import TunedBackbone, mirror
from vidseq.store.catalog import Catalog
from vidseq.store.spec import FeatureSpec

TAPS = [Tap("last", 0), Tap("last", 2), Tap("depth50", 0), Tap("depth50", 3)]


@pytest.fixture(scope="module", params=["test_resnet", "test_vit", "test_convnext", "test_efficientnet"])
def weights(request, make_backbone):
    options = {"dynamic_img_size": False} if request.param == "test_vit" else {}
    return backbone_weights(str(make_backbone(request.param, **options)), None, Catalog(None))


@torch.no_grad()
def test_the_rewritten_backbone_equals_timms(weights):
    backbone = Backbone(weights, TAPS)
    images = backbone.normalise(torch.randint(0, 256, (3, weights.size, weights.size, 3), dtype=torch.uint8))
    plain = backbone.features(images)
    reference = timm.create_model(f"local-dir:{weights.name}", pretrained=True, num_classes=0).eval()
    last = reference.forward_features(images)
    vector = torch.cat([last[:, 0], last[:, 1:].mean(1)], 1) if last.ndim == 3 else reference(images)
    torch.testing.assert_close(plain[0], vector, atol=1e-4, rtol=1e-3)
    assert [output.shape[1:-1] for output in plain] == [(), (2, 2), (), (3, 3)]
    for fused, wanted in zip(fuse(backbone, images[:1], 3, torch.float32)(images), plain, strict=True):
        torch.testing.assert_close(fused, wanted, atol=1e-4, rtol=1e-3)


@torch.no_grad()
def test_a_model_that_cannot_be_traced_runs_as_it_is(make_backbone):
    weights = backbone_weights(str(make_backbone("test_vit", dynamic_img_size=True)), None, Catalog(None))
    pictures = torch.randint(0, 256, (3, weights.size, weights.size, 3), dtype=torch.uint8)
    found = FrozenBackbone(weights, TAPS, Placement(torch.device("cpu"), torch.float32))(list(pictures))
    for output, wanted in zip(found.values(), Backbone(weights, TAPS)(pictures), strict=True):
        torch.testing.assert_close(torch.from_numpy(output), wanted, atol=1e-4, rtol=1e-3)


def test_only_the_last_stages_train(weights):
    tuned = TunedBackbone([FeatureSpec(input="rgb", weights=weights)], 1, flip=True).backbone
    trains = [all(p.requires_grad for p in tuned.model.get_submodule(name).parameters()) for name in tuned.stages[-2:]]
    assert trains == [False, True]
    assert not next(tuned.model.parameters()).requires_grad


def test_an_unknown_layer_lists_the_legal_ones(weights):
    with pytest.raises(VidseqError, match=r"no layer 'fc6'.*depth50"):
        Backbone(weights, [Tap("fc6", 0)])


def test_a_flip_negates_flow_in_x_only():
    clip = torch.tensor([[[[144.0, 100, 160], [128, 128, 128]]]])
    assert mirror(clip, is_flow=True).tolist() == [[[[128, 128, 128], [112, 100, 160]]]]
    assert mirror(clip, is_flow=False).tolist() == [[[[128, 128, 128], [144, 100, 160]]]]

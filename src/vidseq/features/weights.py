"""Finding a pretrained network's files, and what they say about its preprocessing. Needs no torch."""

import json
from pathlib import Path

from vidseq.errors import VidseqError, reading
from vidseq.progress import say
from vidseq.store.catalog import Catalog
from vidseq.store.spec import Weights

DEFAULT_BACKBONE = "vit_small_patch14_dinov2.lvd142m"
_FILES = ("config.json", "model.safetensors")


def locate(name: str, patterns: tuple[str, ...] = _FILES) -> Path:
    """The folder of a local model, or of a Hugging Face one, which is downloaded once."""
    if Path(name).is_dir():
        for file in _FILES:
            if not Path(name, file).is_file():
                raise VidseqError(f"{name} has no {file}. A weights folder holds {' and '.join(_FILES)}.")
        return Path(name)
    import huggingface_hub as hub

    repository = _repository(name)
    try:
        cached = [hub.try_to_load_from_cache(repository, file) for file in _FILES]
        if all(isinstance(path, str) for path in cached):
            return Path(str(cached[0])).parent
        say(f"Downloading {repository}")
        return locate(str(hub.snapshot_download(repository, allow_patterns=list(patterns))))
    except Exception as error:  # the client raises its own errors and those of its HTTP library
        raise VidseqError(
            f"Cannot get {name} ({type(error).__name__}). Check the name or, without a network, copy "
            f"{' and '.join(_FILES)} from huggingface.co/{repository} into a folder and name that folder instead."
        ) from error


def _repository(name: str) -> str:
    name = name.removeprefix("hf-hub:").removeprefix("hf_hub:")
    if "/" in name:
        return name
    if "." not in name:
        import timm

        config = timm.get_pretrained_cfg(name) if timm.is_model(name) else None
        if config is None or not config.hf_hub_id:
            raise VidseqError(f"{name!r} is neither a pretrained timm model nor a folder. Try {DEFAULT_BACKBONE}.")
        return config.hf_hub_id
    return f"timm/{name}"


def backbone_weights(name: str, size: int | None, catalog: Catalog) -> Weights:
    folder = locate(name)
    with reading(folder / "config.json"):
        config = json.loads((folder / "config.json").read_bytes())
        preprocessing = config["pretrained_cfg"]
        trained_size = preprocessing["input_size"][-1]
        return Weights(
            name=_lasting(name),
            architecture=config["architecture"],
            sha256=catalog.fingerprint(folder / "model.safetensors"),
            size=size or (trained_size if trained_size <= 448 else 224),
            mean=preprocessing["mean"],
            std=preprocessing["std"],
        )


def language_weights(name: str, catalog: Catalog) -> Weights:
    folder = locate(name, (*_FILES, "tokenizer*", "vocab.*", "merges.txt", "special_tokens_map.json"))
    return Weights(name=_lasting(name), architecture="transformers", sha256=catalog.fingerprint(folder / _FILES[1]))


def verified_folder(weights: Weights) -> Path:
    folder = locate(weights.name)
    if Catalog(None).fingerprint(folder / "model.safetensors") != weights.sha256:
        raise VidseqError(
            f"The weights in {folder} have changed since this run was trained. Restore them, or train again."
        )
    return folder


def _lasting(name: str) -> str:
    return str(Path(name).resolve()) if Path(name).is_dir() else name

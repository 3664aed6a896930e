"""What `train-action` makes of a request: which networks, on which features, fused how."""

from collections.abc import Mapping
from typing import Any, Literal

import numpy as np
from safetensors.numpy import save

from vidseq import atomic
from vidseq.datasets.item import Dataset
from vidseq.errors import VidseqError
from vidseq.features.options import DEPTHS
from vidseq.models.front import FrontPlan
from vidseq.models.table import model_class
from vidseq.store.spec import FeatureSpec
from vidseq.training.classifier import ActionPlan, fixed_weights, train_classifier
from vidseq.training.loop import Trainer
from vidseq.training.member import MemberPlan
from vidseq.training.run import Request, Run
from vidseq.training.searched import SearchPlan
from vidseq.training.settings import ActionSettings, FusionSettings, MfasSettings, build, check_names
from vidseq.training.targets import learn_targets
from vidseq.workflows.examples import Examples
from vidseq.workflows.inputs import specs_for, tapped

DEFAULT_MODEL = "temporal"


class ActionRecipe:
    def __init__(self, request: Request, dataset: Dataset, bases: Mapping[str, FeatureSpec]) -> None:
        self.request, given = request, request.settings
        if request.fusion == "mfas" and len(bases) != 2:
            raise VidseqError("--fusion mfas joins two inputs. Name them as --input A+B.")
        in_time = any(item.intervals for item in dataset.items)
        if in_time and (
            request.fusion == "mfas" or all(s.encoder not in ("backbone", "pixels", "log-mel") for s in bases.values())
        ):
            raise VidseqError("Labels in time need video or sound, and any fusion but mfas. Or add --intervals clips.")
        # Pictures go first, since clips count the rows of the first input.
        joined = sorted(bases, key=lambda name: not bases[name].shows_pictures)
        streams = [joined] if request.fusion in ("concat", "add") else [[name] for name in bases]
        models = (request.model or DEFAULT_MODEL).split("+")
        if len(models) not in (1, len(streams)):
            raise VidseqError(
                f"--model {request.model}: name one model, or one for each of the {len(streams)} streams."
            )
        self.fusion, self.search = build(FusionSettings, given), build(MfasSettings, given)
        if self.fusion.refit is None:
            carved = not any(item.split == "val" for item in dataset.items)
            self.fusion = self.fusion.model_copy(update={"refit": carved and not request.finetune})

        self.members: list[tuple[str, list[FeatureSpec], dict[str, Any]]] = []
        heads: list[Any] = []
        prefixed: set[str] = set()
        for names, model in zip(streams, models * len(streams), strict=False):
            name, head = "+".join(names), model_class("action", model)
            if in_time and not head.per_step:
                raise VidseqError(
                    f"{model} gives one answer a clip, and the labels are in time. Choose another --model."
                )
            own = {key.removeprefix(f"{name}."): value for key, value in given.items() if key.startswith(f"{name}.")}
            check_names(own, ActionSettings, head.Options)
            heads, prefixed = [*heads, head.Options], prefixed | {f"{name}.{key}" for key in own}
            specs = [spec for n in names for spec in specs_for(bases[n], head, model, request.features)]
            settings = build(ActionSettings, given | own, head.recipe)
            self.members.append(
                (
                    name,
                    specs,
                    {"model": model, "options": build(head.Options, given | own).model_dump(), "settings": settings},
                )
            )
        shared = {key: value for key, value in given.items() if key not in prefixed}
        check_names(shared, ActionSettings, FusionSettings, *heads, *[MfasSettings] * (request.fusion == "mfas"))
        if self.fusion.weights:
            fixed_weights(
                self.fusion.weights, [name for name, _, _ in self.members] + ["mfas"] * (request.fusion == "mfas")
            )

        self.taps = []
        if request.fusion == "mfas":
            self.taps = [
                [s for s in tapped(bases[name], list(DEPTHS)) if s not in specs] for name, specs, _ in self.members
            ]
        self.specs = list(
            dict.fromkeys(spec for specs in (*(specs for _, specs, _ in self.members), *self.taps) for spec in specs)
        )

    def train(self, run: Run, examples: Examples, trainer: Trainer) -> None:
        train, val = examples.split("train"), examples.split("val")
        join: Literal["add", "concat"] = "add" if self.request.fusion == "add" else "concat"
        if self.taps and not val:
            raise VidseqError("--fusion mfas compares designs on validation data, and there is none. Add recordings.")
        members = []
        for name, specs, fields in self.members:
            front = FrontPlan(
                inputs=examples.inputs(specs), join=join, finetune=self.request.finetune, flip=fields["settings"].flip
            )
            if model_class("action", fields["model"]).grid and len(front.inputs[0].shape) < 3:
                raise VidseqError(
                    f"{fields['model']} needs a spatial grid, and the imported {name} has none. Choose another --model."
                )
            members.append(MemberPlan(name=name, front=front, **fields))
        learners = [*train, *val] if self.fusion.refit else train
        targets = learn_targets([e.item for e in learners], [next(iter(e.tracks.values())).times for e in learners])
        search = (
            SearchPlan(settings=self.search, stored_taps=[examples.inputs(specs) for specs in self.taps])
            if self.taps
            else None
        )
        plan = ActionPlan(targets=targets, members=members, search=search)
        model, streams, truth = train_classifier(plan, self.fusion, train, val, trainer)

        record = run.record
        record.model = "+".join(dict.fromkeys(member.model for member in members))
        record.refitted, record.plan = bool(self.fusion.refit and val), plan.model_dump(mode="json")
        record.architecture = plan.search.spelled() if plan.search else []
        record.validation = plan.summary(streams, truth)
        run.save_weights(model)
        # `fuse` fits its weights on these, since a refitted run has since seen the validation data.
        held_out = {"scores": plan.fuse(streams), "truth": truth}
        ids = {"items": "\n".join(example.item.id for example in val).encode(errors="replace").decode()}
        atomic.write_bytes(
            run.folder / "validation.safetensors", save({k: np.ascontiguousarray(v) for k, v in held_out.items()}, ids)
        )

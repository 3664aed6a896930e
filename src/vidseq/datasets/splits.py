"""Training, validation and test sets that share no file, content or group."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from vidseq.datasets.item import Dataset, Item, Split
from vidseq.datasets.tree import digest
from vidseq.errors import VidseqError
from vidseq.progress import examples

MAX_HELD_OUT = 5000  # more would only make every epoch's validation slower

Unit = list[Item]  # items that must stay on one side
Links = dict[tuple[str, str], list[Item]]  # (kind, value) -> the items that share it


def assign_splits(
    dataset: Dataset, contents: Mapping[str, str], seed: int, val_share: float = 0.15, test_share: float = 0.2
) -> Dataset:
    """Check the split that the data gives, and make the parts that it lacks.

    `contents` maps an item's id to a fingerprint of its source.
    """
    if not (val_share >= 0 and test_share >= 0 and val_share + test_share < 1):
        raise VidseqError(f"Shares of {val_share} and {test_share} leave no training data. Lower them.")
    items, absent, notes = list(dataset.items), dataset.absent, list(dataset.notes)
    given = {item.split for item in items if item.split}
    official = dataset.official_split and bool(given - {"train"})
    make_test = not given or (dataset.official_split and not official)
    if make_test:
        items = _moved(items, {item.id for item in items}, "train")
    elif blank := [item.id for item in items if not item.split]:
        notes.append(f"Left out {len(blank):,} items that are in no split: {examples(blank)}.")
        items = [item for item in items if item.split]
    if not any(item.split == "train" for item in items):
        raise VidseqError(
            f"{dataset.root}: no item is in the training split. "
            "Add the training files and their annotations, or remove the split to have one made."
        )
    if official and "test" not in given:
        items = _moved(items, {item.id for item in items if item.split == "val"}, "test")
        absent = {name: "test" if split == "val" else split for name, split in absent.items()}
        notes.append("There are no test annotations, so the published validation set is the test set.")

    links = _links(items, contents)
    if overlaps := list(_overlaps(links)):
        if not official:
            raise VidseqError(
                f"{dataset.root}: the split leaks, which would flatter the scores: {examples(overlaps)}. "
                "Move each to one side, or remove the split to have one made."
            )
        notes.append(f"The official split is used as published, although {examples(overlaps)}.")
    units = [unit for unit in _units(items, links) if all(item.split == "train" for item in unit)]
    units.sort(key=lambda unit: digest(f"{seed}/{min(item.id for item in unit)}"))
    kinds = " and ".join(sorted({kind for kind, _ in links}))
    grouping = f"keeping together items with the same {kinds}" if kinds else "item by item, as none share a group"

    if make_test:
        test, rest = _carve(units, test_share, spare_for_val=val_share > 0)
        if not test and test_share:
            raise VidseqError(
                f"{dataset.root}: {len(items):,} items in {len(units):,} independent groups are too few for "
                "a test set that leaves every class some training data. Add recordings, use a finer "
                "`group`, or give a `split` column."
            )
        items, units, val_share = _moved(items, test, "test"), rest, val_share / (1 - test_share)
        notes.append(f"Made a split with seed {seed}, {grouping}. It is not an official one.")
    if not any(item.split == "val" for item in items):
        val, _ = _carve(units, val_share)
        items = _moved(items, val, "val")
        if not val:
            notes.append("There is no validation set: no training items could be spared.")
        elif not make_test:
            notes.append(f"Took {len(val):,} training items for validation, {grouping}.")
    notes += _gaps(items)
    return replace(dataset, items=tuple(items), official_split=official, absent=absent, notes=tuple(notes))


def _moved(items: Sequence[Item], ids: set[str], split: Split) -> list[Item]:
    return [replace(item, split=split) if item.id in ids else item for item in items]


def _classes(item: Item) -> set[str]:
    """What to stratify by. Items without a class make up the class ""."""
    return {*item.labels, *(interval.label for interval in item.intervals if interval.label)} or {""}


def _links(items: Sequence[Item], contents: Mapping[str, str]) -> Links:
    links: Links = defaultdict(list)
    for item in items:
        # A segment's id names its video even where the video itself is not there.
        source = item.path or (item.id.rpartition("@")[0] if item.start_seconds is not None else None)
        for file in {source, *item.files.values()} - {None, ""}:
            links["file", str(file)].append(item)
        if item.group:
            links["group", item.group].append(item)
        if item.id in contents:
            links["content", contents[item.id]].append(item)
    return {key: linked for key, linked in links.items() if len(linked) > 1}


def _overlaps(links: Links) -> Iterator[str]:
    for (kind, value), linked in sorted(links.items()):
        sides = {item.split: item.id for item in sorted(linked, key=lambda item: item.id)}
        if len(sides) > 1:
            shared = {"group": f"the group {value}", "file": "one file", "content": "identical content"}[kind]
            yield f"{' and '.join(f'{name} ({split})' for split, name in sides.items())} share {shared}"


def _units(items: Sequence[Item], links: Links) -> list[Unit]:
    parent = {item.id: item.id for item in items}

    def root(name: str) -> str:
        while parent[name] != name:
            parent[name] = parent[parent[name]]
            name = parent[name]
        return name

    for first, *others in links.values():
        for other in others:
            parent[root(other.id)] = root(first.id)
    units = defaultdict(list)
    for item in items:
        units[root(item.id)].append(item)
    return list(units.values())


def _carve(units: list[Unit], share: float, spare_for_val: bool = False) -> tuple[set[str], list[Unit]]:
    """Hold out about `share` of each class from shuffled `units`: the ids taken, and the units left."""
    if not units or not share:
        return set(), units
    counts = [Counter(name for item in unit for name in _classes(item)) for unit in units]
    holders = defaultdict(list)
    for index, count in enumerate(counts):
        for name in count:
            holders[name].append(index)
    share = min(share, MAX_HELD_OUT / sum(map(len, units)))
    wanted = {name: share * sum(counts[i][name] for i in indices) for name, indices in holders.items()}
    spare = {name: len(held) - (2 if spare_for_val and len(held) > 2 else 1) for name, held in holders.items()}
    taken: set[int] = set()
    ids: set[str] = set()
    covered: set[str] = set()

    def can_take(index: int) -> bool:
        fits = not ids or len(ids) + len(units[index]) <= MAX_HELD_OUT
        return fits and index not in taken and all(spare[name] > 0 for name in counts[index])

    def take(index: int) -> None:
        taken.add(index)
        ids.update(item.id for item in units[index])
        covered.update(counts[index])
        for name, count in counts[index].items():
            wanted[name] -= count
            spare[name] -= 1

    # One unit for each class, rarest first; then any unit that brings the classes nearer to their shares.
    for name in sorted(holders, key=lambda name: (len(holders[name]), name)):
        if name not in covered and (free := [index for index in holders[name] if can_take(index)]):
            take(min(free, key=lambda index: max(counts[index][name], 2 * wanted[name])))
    for index, count in enumerate(counts):
        if sum(n * (2 * wanted[name] - n) for name, n in sorted(count.items())) > 0 and can_take(index):
            take(index)
    return ids, [unit for index, unit in enumerate(units) if index not in taken]


def _gaps(items: Sequence[Item]) -> Iterator[str]:
    classes: dict[Split | None, set[str]] = defaultdict(set)
    for item in items:
        classes[item.split] |= _classes(item)
    if "test" not in classes:
        yield "There is no test set; `eval --split val` scores the validation set."
    for split in ("val", "test"):
        if unseen := sorted(classes[split] - classes["train"] - {""}):
            yield f"Classes in {split} with no training items, which cannot be learned: {examples(unseen)}."

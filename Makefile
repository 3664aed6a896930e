PYTHON ?= python3
BIN := .venv/bin
VIDSEQ := $(BIN)/vidseq
DEMO := --workdir demo/work
need-data = $(if $(DATA),,$(error Name the data folder: make $@ DATA=path))

.PHONY: install test check demo demo-describe ucf101 flickr8k avmnist paper bench gpu tables soak

install: .venv/installed

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	$(BIN)/python -c "import numpy; from vidseq.flow.solver import solve; solve(*numpy.zeros((2, 16, 16)))"
	touch $@

test: install
	$(BIN)/pytest

check: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

demo/sentences.csv: | install
	$(BIN)/python examples/drawn.py demo

demo: demo/sentences.csv
	$(VIDSEQ) extract-flow demo/videos $(DEMO)
	$(VIDSEQ) train-action --input rgb+flow --every 3 $(DEMO)
	$(VIDSEQ) eval $(DEMO)
	$(VIDSEQ) predict demo/unseen.mp4 $(DEMO)
	$(VIDSEQ) report --out demo/report.html $(DEMO)

demo-describe: demo/sentences.csv
	$(VIDSEQ) train-describe demo/videos --annotations demo/sentences.csv --input rgb+flow --every 3 $(DEMO)
	$(VIDSEQ) eval $(DEMO)
	$(VIDSEQ) predict demo/unseen.mp4 $(DEMO)

ucf101: install
	$(need-data)
	$(VIDSEQ) extract-flow "$(DATA)" --every 4
	$(VIDSEQ) train-action --input rgb+flow --every 4 $(OPTIONS)
	$(VIDSEQ) eval

flickr8k: install
	$(need-data)
	$(VIDSEQ) train-caption "$(DATA)" $(OPTIONS)
	$(VIDSEQ) eval
	$(VIDSEQ) eval --metric medr

avmnist: install
	$(need-data)
	$(BIN)/python examples/avmnist.py "$(DATA)" vidseq-work/avmnist
	$(VIDSEQ) train-action vidseq-work/avmnist --input image+audio --backbone none --fusion mfas --epochs 8 $(OPTIONS)
	$(VIDSEQ) eval

# One of the papers' settings: make paper CONFIG=lrcn-fc6 DATA=ucf101
paper: install
	$(need-data)
	$(VIDSEQ) train-$(if $(filter lrcn-fc%,$(CONFIG)),action,caption) "$(DATA)" --config configs/$(CONFIG).toml $(OPTIONS)
	$(VIDSEQ) eval

bench: install
	$(need-data)
	$(BIN)/python benchmarks/flow.py "$(DATA)/ucf-original" "$(DATA)/middlebury"
	$(BIN)/python benchmarks/features.py "$(DATA)/ucf-original"
	$(BIN)/python benchmarks/caption_scores.py "$(DATA)/flickr8k"
	$(BIN)/python benchmarks/networks.py "$(DATA)/flickr8k/Flickr8k.token.txt"
	$(BIN)/python benchmarks/backbones.py "$(DATA)/ucf-original"
	$(BIN)/python benchmarks/commands.py vidseq-work/bench

# Checks the CUDA paths against the CPU's, then times them: make gpu DATA=videos
gpu: install
	$(need-data)
	$(BIN)/python benchmarks/gpu.py "$(DATA)"
	$(BIN)/python benchmarks/backbones.py "$(DATA)" --device cuda
	$(BIN)/pytest tests/flow tests/features tests/commands

# A table of docs/results.md: make tables TABLE=actions DATA=ucf10
tables: install
	$(need-data)
	$(BIN)/python benchmarks/tables.py $(TABLE) "$(DATA)" $(OPTIONS)

soak: install
	$(BIN)/python benchmarks/soak.py

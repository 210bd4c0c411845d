PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed

.PHONY: demo test test-bounds lint

demo: $(INSTALLED)
	$(BIN)/hybridmt smt build --pair de-en --out demo/tuned
	printf 'Die Suppe ist zu heiß.\nSchneiden Sie die Zwiebeln in dünne Ringe.\n' | $(BIN)/hybridmt translate demo/tuned
	$(BIN)/hybridmt --quiet smt build --pair de-en --max-phrase-length 1 --lm-order 2 --out demo/word-by-word >/dev/null
	$(BIN)/hybridmt compare demo/word-by-word demo/tuned --test sample:test --test challenge --html demo/report.html

test: $(INSTALLED)
	$(BIN)/pytest

# Kernels do not check their indices, unless they are compiled like this.
test-bounds: $(INSTALLED)
	NUMBA_BOUNDSCHECK=1 $(BIN)/pytest tests/align tests/lm tests/selection tests/smt tests/tuning tests/faults/test_damaged_systems.py

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	$(BIN)/pip install --quiet --constraint constraints.txt kenlm || echo "kenlm needs a C++ compiler. Its tests will skip."
	touch $@

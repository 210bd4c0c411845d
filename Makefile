PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed

.PHONY: demo test test-bounds lint platforms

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

# Every requirement must have a wheel for macOS and Windows. pip would judge the markers by this machine.
platforms: $(INSTALLED)
	$(BIN)/pip install --quiet uv
	for platform in aarch64-apple-darwin x86_64-pc-windows-msvc; do \
	  MACOSX_DEPLOYMENT_TARGET=14.0 $(BIN)/uv pip compile --quiet pyproject.toml --only-binary :all: \
	    --extra cluster --extra pretrained --extra serve --python-platform $$platform >/dev/null || exit 1; \
	done

$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	$(BIN)/pip install --quiet --constraint constraints.txt kenlm || echo "kenlm needs a C++ compiler. Its tests will skip."
	touch $@

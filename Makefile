INTEROP_DIR ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/rollsift-interop
export INTEROP_DIR

LINTER_VERSION := v2.15.0
LINTER := $(INTEROP_DIR)/bin/golangci-lint
PYTHON_TOOLS := $(INTEROP_DIR)/venv/bin
FUZZTIME ?= 5m

.PHONY: build test test-python race vet lint lint-python interop-setup interop fuzz bench dist generate

build: ## The rollsift binary
	CGO_ENABLED=0 go build -trimpath -o rollsift ./cmd/rollsift

test: ## The tests that need only Go
	go test ./...

test-python: interop-setup build ## The Python package, with rollsift.load on three releases of datasets
	PATH="$(CURDIR):$$PATH" $(PYTHON_TOOLS)/pytest -q
	set -e; for version in 3.6.0 4.0.0; do \
		PATH="$(CURDIR):$$PATH" PYTHONPATH="$(INTEROP_DIR)/datasets-$$version" DATASETS_VERSION=$$version \
			$(PYTHON_TOOLS)/pytest -q python/tests/test_load.py; \
	done

race: ## The same under the race detector
	go test -race ./...

vet:
	go vet -tags interop ./...

lint: ## golangci-lint, with the rule that imports run one way
	$(LINTER) version --short 2>/dev/null | grep -qx '$(LINTER_VERSION:v%=%)' || \
		GOBIN=$(dir $(LINTER)) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(LINTER_VERSION)
	$(LINTER) run --timeout 20m

lint-python: interop-setup
	$(PYTHON_TOOLS)/ruff check .
	$(PYTHON_TOOLS)/ruff format --check --exclude '*.md' .
	$(PYTHON_TOOLS)/mypy $$(find internal -name '*.py') python/hatch_build.py
	$(PYTHON_TOOLS)/mypy --strict --python-version 3.10 python/rollsift

interop-setup: ## Install the pinned oracles into INTEROP_DIR
	internal/dev/interop/setup/install.sh
	internal/dev/interop/setup/python.sh
	internal/dev/interop/setup/formats.sh
	internal/dev/interop/setup/trainers.sh
	internal/dev/interop/setup/system.sh
	internal/dev/interop/setup/browser.sh

interop: interop-setup ## Check against the real Python packages, Chromium and Slurm
	go test -tags interop -count=1 -timeout 25m ./internal/dev/interop/...

fuzz: ## Each fuzz target for FUZZTIME
	@set -e; for file in $$(git grep -l '^func Fuzz' -- '*_test.go'); do \
		for target in $$(sed -n 's/^func \(Fuzz[A-Za-z0-9_]*\).*/\1/p' $$file); do \
			go test ./$$(dirname $$file) -run '^$$' -fuzz "^$$target$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 20x; \
		done; \
	done

generate: ## The reference pages and the JSON Schema
	go test ./internal/command/reference -run Generated -update

PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64 windows/arm64
DIST ?= dist

dist: ## Release archives, wheels and their checksums
	go run ./internal/dev/dist -out '$(DIST)' $(PLATFORMS)

bench: interop-setup ## The figures in docs/reference/performance.md; run it on a quiet machine
	internal/dev/interop/setup/bench.sh
	go run ./internal/dev/bench/build
	go run ./internal/dev/bench/tokenizer
	go run ./internal/dev/bench/leakage
	GOGC=40 go test ./pipeline -run '^$$' -bench Choose -benchtime 1x -summaries 10000000

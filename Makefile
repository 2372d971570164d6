# build, run and test need only Go.

# The folder that `make run` shares, and any further flags for it.
DIR ?= testdata/sample
FLAGS ?=

GO ?= go
OPA ?= $(GO) tool opa

.PHONY: build run test lint lint-go lint-rego test-rego mutate dist

build:
	$(GO) build -o bin/ ./cmd/postern

run: build
	bin/postern share "$(DIR)" $(FLAGS)

test:
	$(GO) test ./...

lint: lint-go lint-rego

lint-go:
	$(GO) vet ./...
	golangci-lint run ./...

lint-rego:
	$(OPA) fmt --list --fail rego
	$(OPA) check --strict --schema rego/schemas rego
	$(OPA) check --capabilities rego/capabilities.json --ignore '*_test.rego' rego
	regal lint rego

test-rego:
	$(OPA) test --fail-on-empty rego
	$(OPA) test --coverage --threshold 100 rego >/dev/null

mutate:
	$(GO) run ./testdata/mutate rego

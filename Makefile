# build, run and test need only Go.

# The folder that `make run` shares, and any further flags for it.
DIR ?= testdata/sample
FLAGS ?=

GO ?= go
OPA ?= $(GO) tool opa
OPA_SCHEMAS = $(if $(wildcard rego/schemas),--schema rego/schemas)

.PHONY: build run test lint lint-go lint-rego test-rego dist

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
	$(OPA) check --strict $(OPA_SCHEMAS) rego
	regal lint rego

test-rego:
	$(OPA) test --fail-on-empty rego
	$(OPA) test --coverage --threshold 100 rego >/dev/null

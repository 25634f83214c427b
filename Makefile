MODULES := . redlockotel examples bench
GOLANGCI_LINT := v2.15.0
APIDIFF := v0.0.0-20261121134650-e1094eeca1b5
BIN := $(CURDIR)/bin

# Most tests wait for servers, so more run at once than there are cores.
TESTFLAGS ?= -race -count=1 -parallel 4 -timeout 15m

each = @set -e; for module in $(MODULES); do echo "== $$module: $(1)"; (cd $$module && $(1)); done

.PHONY: test servers lint check bench mutants fuzz compat dist

# Every module's tests, on real servers.
test: servers
	@scripts/test.sh "$(MODULES)" $(TESTFLAGS)

# Installs what the tests run against, where it is missing.
servers:
	@scripts/install-servers.sh

lint: $(BIN)/golangci-lint-$(GOLANGCI_LINT)
	$(call each,$< run ./...)

$(BIN)/golangci-lint-$(GOLANGCI_LINT):
	GOBIN=$(BIN) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(GOLANGCI_LINT)
	mv $(BIN)/golangci-lint $@

check:
	$(call each,go vet ./... && go build ./... && go mod tidy -diff)
	GOOS=darwin go build ./...
	GOOS=windows go build ./...

# ARGS=-h lists the benchmark's flags.
bench: servers
	go -C bench run . $(ARGS)

# Takes each safety rule out in turn, and checks that its test fails.
mutants: servers
	go run ./internal/mutants $(ARGS)

FUZZTIME ?= 1m
fuzz:
	@grep -rHo --include='*_test.go' '^func Fuzz[A-Za-z]*' . | while IFS=': ' read -r file _ target; do \
		go -C $$(dirname $$file) test -run '^$$' -fuzz "^$$target$$" -fuzztime $(FUZZTIME) || exit 1; \
	done

# Fails if the API breaks a program written against the commit BASE.
compat:
	GOBIN=$(BIN) go install golang.org/x/exp/cmd/apidiff@$(APIDIFF)
	@scripts/compat.sh $(BIN)/apidiff "$(BASE)"

dist:
	@scripts/dist.sh

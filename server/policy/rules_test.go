package policy_test

import (
	"encoding/json"
	"flag"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/loader"
	"github.com/open-policy-agent/opa/v1/tester"

	"github.com/postern-mcp/postern/rego"
)

var update = flag.Bool("update", false, "rewrite rego/capabilities.json")

const regoFolder = "../../rego"

func TestRegoTestsPass(t *testing.T) {
	for _, folder := range append(must(filepath.Glob("../../docs/policies/*")), regoFolder) {
		results := must(tester.Run(t.Context(), folder))
		if len(results) == 0 {
			t.Errorf("%s has no tests", folder)
		}
		for _, result := range results {
			if !result.Pass() {
				t.Error(result)
			}
		}
	}
}

func TestEveryRuleIsEmbedded(t *testing.T) {
	onDisk := slices.DeleteFunc(must(fs.Glob(os.DirFS(regoFolder), "postern/*/*.rego")), func(name string) bool {
		return strings.HasSuffix(name, "_test.rego")
	})
	equal(t, must(fs.Glob(rego.Rules, "postern/*/*.rego")), onDisk)
}

func TestCapabilitiesListJustTheBuiltinsInUse(t *testing.T) {
	shipped := must(loader.NewFileLoader().WithFS(rego.Rules).All([]string{"postern"}))
	compiler := ast.NewCompiler()
	compiler.Compile(shipped.ParsedModules())
	required := compiler.Required
	var lines []string
	for _, builtin := range required.Builtins {
		lines = append(lines, "    "+string(must(json.Marshal(builtin.Minimal()))))
	}
	want := "{\n  \"allow_net\": [],\n  \"features\": " + string(must(json.Marshal(required.Features))) +
		",\n  \"builtins\": [\n" + strings.Join(lines, ",\n") + "\n  ]\n}\n"
	file := regoFolder + "/capabilities.json"
	if *update {
		equal(t, os.WriteFile(file, []byte(want), 0o644), nil)
	}
	equal(t, string(must(os.ReadFile(file))), want)
}

package policy

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/bundle"
	"github.com/open-policy-agent/opa/v1/loader"
)

// operatorRules are an operator's own modules and data. They live wholly under
// data.operator, of which the shipped rules read only the set `deny`.
type operatorRules struct {
	modules []bundle.ModuleFile
	data    ast.Object
}

const operatorRoot = "operator"

var operatorPackage = ast.MustParseRef("data." + operatorRoot)

// These reach the clock or the network, although OPA counts them as deterministic.
var impureBuiltins = []string{
	"crypto.x509.parse_and_verify_certificates", "crypto.x509.parse_and_verify_certificates_with_options",
	"json.match_schema", "json.verify_schema",
}

// capabilities leaves out every built-in whose result is not fixed by its arguments.
var capabilities = sync.OnceValue(func() *ast.Capabilities {
	c := ast.CapabilitiesForThisVersion()
	c.AllowNet = []string{}
	c.Builtins = slices.DeleteFunc(c.Builtins, func(b *ast.Builtin) bool {
		return b.Nondeterministic || slices.Contains(impureBuiltins, b.Name)
	})
	return c
})

func readOperatorRules(path string) (*operatorRules, error) {
	found, err := readBundle(path)
	if err != nil {
		return nil, err
	}
	rules := &operatorRules{data: ast.NewObject()}
	denies := false
	for _, module := range found.Modules {
		if strings.HasSuffix(module.Path, "_test.rego") {
			continue
		}
		defines, err := checkOperatorModule(module.Parsed)
		if err != nil {
			return nil, err
		}
		denies = denies || defines
		// The prefix keeps a file name from displacing a shipped module.
		module.Path = operatorRoot + "/" + strings.TrimLeft(filepath.ToSlash(module.Path), "/")
		module.URL = module.Path
		rules.modules = append(rules.modules, module)
	}
	if !denies {
		return nil, errors.New("it has no `deny contains message if …` rule in `package operator`, so it would deny nothing")
	}
	for key, document := range found.Data {
		value, err := ast.InterfaceToValue(document)
		if err != nil {
			return nil, err
		}
		if object, ok := value.(ast.Object); key != operatorRoot || !ok || object.Get(text("deny")) != nil {
			return nil, fmt.Errorf("data.%s is not allowed: put data in an object under data.operator, beside `deny`", key)
		}
		rules.data.Insert(text(key), ast.NewTerm(value))
	}
	return rules, nil
}

func readBundle(path string) (*bundle.Bundle, error) {
	if filepath.Ext(path) != bundle.RegoExt {
		// Mounted configuration volumes hold their files behind links.
		return loader.NewFileLoader().WithFollowSymlinks(true).WithProcessAnnotation(true).AsBundle(path)
	}
	file, err := loader.RegoWithOpts(path, ast.ParserOptions{ProcessAnnotation: true})
	if err != nil {
		return nil, err
	}
	return &bundle.Bundle{Modules: []bundle.ModuleFile{{Path: filepath.Base(path), Raw: file.Raw, Parsed: file.Parsed}}}, nil
}

// checkOperatorModule reports whether a module adds to `deny`. A `deny` of any
// other shape or place would be ignored in silence, so it is an error.
func checkOperatorModule(module *ast.Module) (denies bool, err error) {
	if !module.Package.Path.HasPrefix(operatorPackage) {
		return false, fmt.Errorf("%s: %s is not allowed: use `package operator` or a package below it",
			module.Package.Location, module.Package)
	}
	for _, rule := range module.Rules {
		name := rule.Head.Ref()
		if !name[0].Equal(ast.VarTerm("deny")) {
			continue
		}
		if !module.Package.Path.Equal(operatorPackage) || len(name) != 1 || rule.Head.RuleKind() != ast.MultiValue {
			return false, fmt.Errorf("%s: write this as `deny contains message if …`, in `package operator`", rule.Location)
		}
		denies = true
	}
	return denies, nil
}

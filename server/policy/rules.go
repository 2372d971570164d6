package policy

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io/fs"
	"sync"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/bundle"

	"github.com/postern-mcp/postern/rego"
)

// ruleSet is one compiled version of the policy.
type ruleSet struct {
	compiler *ast.Compiler
	modules  []bundle.ModuleFile
	operator *operatorRules // nil without any
	data     dataset
	version  string

	standing, call, listed, visibility, action, door, position ast.Body
}

var shippedRules = sync.OnceValues(func() (*ruleSet, error) { return compileRules(nil) })

func loadRules(operatorPolicy string) (*ruleSet, error) {
	if operatorPolicy == "" {
		return shippedRules()
	}
	operator, err := readOperatorRules(operatorPolicy)
	if err != nil {
		return nil, fmt.Errorf("load the policy in %s: %w", operatorPolicy, err)
	}
	rules, err := compileRules(operator)
	if err != nil {
		return nil, fmt.Errorf("compile the policy in %s: %w", operatorPolicy, err)
	}
	return rules, nil
}

func compileRules(operator *operatorRules) (*ruleSet, error) {
	modules, err := shippedModules()
	if err != nil {
		return nil, err
	}
	data := ast.NewObject()
	if operator != nil {
		modules = append(modules, operator.modules...)
		data = operator.data
	}

	version := sha256.New()
	parsed := make(map[string]*ast.Module, len(modules))
	for _, module := range modules {
		parsed[module.Path] = module.Parsed
		version.Write(fmt.Appendf(nil, "%d:%s", len(module.Raw), module.Raw))
	}
	version.Write([]byte(data.String()))

	r := &ruleSet{
		compiler: ast.NewCompiler().WithCapabilities(capabilities()),
		modules:  modules,
		operator: operator,
		data:     newDataset(data),
		version:  hex.EncodeToString(version.Sum(nil)[:8]),
	}
	if r.compiler.Compile(parsed); r.compiler.Failed() {
		return nil, r.compiler.Errors
	}
	for rule, query := range map[string]*ast.Body{
		"standing.summary": &r.standing,
		"call.decision":    &r.call,
		"call.listed":      &r.listed,
		"call.visibility":  &r.visibility,
		"action.decision":  &r.action,
		"door.decision":    &r.door,
		"entry.position":   &r.position,
	} {
		if *query, err = r.prepare("data.postern." + rule); err != nil {
			return nil, err
		}
	}
	return r, nil
}

func shippedModules() ([]bundle.ModuleFile, error) {
	names, err := fs.Glob(rego.Rules, "postern/*/*.rego")
	if err != nil {
		return nil, err
	}
	modules := make([]bundle.ModuleFile, len(names))
	for i, name := range names {
		source, err := rego.Rules.ReadFile(name)
		if err != nil {
			return nil, err
		}
		name = "rego/" + name
		parsed, err := ast.ParseModuleWithOpts(name, string(source), ast.ParserOptions{ProcessAnnotation: true})
		if err != nil {
			return nil, err
		}
		modules[i] = bundle.ModuleFile{URL: name, Path: name, Raw: source, Parsed: parsed}
	}
	return modules, nil
}

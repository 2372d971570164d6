// Package policy runs the rules in rego/. It takes facts and bytes, asks OPA
// and reports the answer. It holds no rule of its own and never reads the store.
package policy

import (
	"sync/atomic"

	"github.com/open-policy-agent/opa/v1/ast"
)

// Options configure an Engine.
type Options struct {
	// GlobalTools is the global door's allow-list. Nil allows every tool, and
	// an empty list none.
	GlobalTools []string
	// OperatorPolicy is a folder, a bundle or a .rego file that adds denials.
	OperatorPolicy string
}

// Engine decides. It is safe for concurrent use.
type Engine struct {
	operatorPolicy string
	server         *ast.Term
	rules          atomic.Pointer[ruleSet]
}

// New compiles the rules. It fails if the operator's do not compile.
func New(options Options) (*Engine, error) {
	e := &Engine{
		operatorPolicy: options.OperatorPolicy,
		server: object(
			field("has_allow_list", ast.InternedTerm(options.GlobalTools != nil)),
			field("allow_list", texts(options.GlobalTools)),
		),
	}
	if err := e.Reload(); err != nil {
		return nil, err
	}
	return e, nil
}

// Reload reads the operator's rules again. If it fails, the old ones stay.
// Standings remain valid, since the operator's rules have no part in them.
func (e *Engine) Reload() error {
	rules, err := loadRules(e.operatorPolicy)
	if err != nil {
		return err
	}
	e.rules.Store(rules)
	return nil
}

// Version identifies the rules in force, the operator's included.
func (e *Engine) Version() string { return e.rules.Load().version }

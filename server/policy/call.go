package policy

import (
	"time"

	"github.com/open-policy-agent/opa/v1/ast"
)

// What decides one tools/call.
func (e *Engine) What(s *Standing, call Call) Decision {
	return e.WhatAt(s, call, time.Time{})
}

// WhatAt decides a call as if it were made at the given time, which only an
// operator's rules can see. The zero time is now.
func (e *Engine) WhatAt(s *Standing, call Call, at time.Time) Decision {
	rules := e.rules.Load()
	return rules.decide(rules.call, rules.callInput(s, call, at)).worded(s, call)
}

// Tools answers tools/list: the names to offer, in order.
func (e *Engine) Tools(s *Standing) []string {
	rules := e.rules.Load()
	listed, err := rules.eval(rules.listed, rules.data, rules.callInput(s, Call{}, time.Time{}), nil)
	if err != nil {
		rules.failed(err)
		return []string{}
	}
	return stringsOf(listed)
}

// MaySee decides whether a listing or a search may show the document at a
// canonical path. Ask it when a folder argument turns out to name a document.
func (e *Engine) MaySee(s *Standing, path string) Decision {
	rules := e.rules.Load()
	call := documentCall("doc_read", path)
	return rules.decide(rules.visibility, rules.callInput(s, call, time.Time{})).worded(s, call)
}

// Visible returns the test that every document must pass to appear in a
// listing or a search of a folder that What allowed. It is nil when no rule
// could hide one. The test is safe for concurrent use.
func (e *Engine) Visible(s *Standing) func(path string) bool {
	if e.rules.Load().operator == nil {
		return nil
	}
	return func(path string) bool { return e.MaySee(s, path).Allowed }
}

func documentCall(tool, path string) Call {
	return Call{Tool: tool, Paths: []Path{{Argument: "path", Value: path}}}
}

func (r *ruleSet) callInput(s *Standing, call Call, at time.Time) *ast.Term {
	if r.operator == nil {
		return object(field("standing", s.summary), field("call", call.term()))
	}
	return object(
		field("standing", s.summary),
		field("call", call.term()),
		field("caller", s.caller),
		field("time", timeTerm(at)),
	)
}

func timeTerm(at time.Time) *ast.Term {
	if at.IsZero() {
		at = time.Now()
	}
	return ast.StringTerm(at.UTC().Format(time.RFC3339))
}

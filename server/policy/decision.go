package policy

import (
	"log/slog"

	"github.com/open-policy-agent/opa/v1/ast"

	"github.com/postern-mcp/postern/server/fault"
)

// The codes of policy denials that package fault does not name.
const (
	NoAccessEntry   fault.Code = "no_access_entry"
	ToolNotAllowed  fault.Code = "tool_not_allowed"
	IDAddressing    fault.Code = "id_addressing"
	ProjectMismatch fault.Code = "project_mismatch"
	ReservedPath    fault.Code = "reserved_path"
	ScopeRequired   fault.Code = "scope_required"
	PathNotAllowed  fault.Code = "path_not_allowed"
	PolicyDenied    fault.Code = "policy_denied"
)

// Decision is the rules' answer. Its zero value denies.
type Decision struct {
	Allowed bool
	// Code and Message explain a denial, in words that the caller may see.
	Code    fault.Code
	Message string
	// Version identifies the rules that decided.
	Version string
}

// Err returns nil if the decision allows, and a *fault.Error if not.
func (d Decision) Err() error {
	if d.Allowed {
		return nil
	}
	return &fault.Error{Code: d.Code, Message: d.Message}
}

// verdict is a decision and the argument that it blames, if any.
type verdict struct {
	Decision
	argument string
}

func (r *ruleSet) decide(query ast.Body, input *ast.Term) verdict {
	result, err := r.eval(query, r.data, input, nil)
	if err != nil {
		return verdict{Decision: r.failed(err)}
	}
	return r.verdictOf(result)
}

func (r *ruleSet) verdictOf(result *ast.Term) verdict {
	if ast.InternedTerm(true).Equal(result.Get(text("allow"))) {
		return verdict{Decision: Decision{Allowed: true, Version: r.version}}
	}
	return verdict{
		Decision: Decision{
			Code:    fault.Code(stringAt(result, "code")),
			Message: stringAt(result, "message"),
			Version: r.version,
		},
		argument: stringAt(result, "argument"),
	}
}

// failed denies a request whose rules ran into an error or the time limit.
func (r *ruleSet) failed(err error) Decision {
	slog.Error("the policy could not be evaluated", "policy", r.version, "error", err)
	return Decision{
		Code:    PolicyDenied,
		Message: "The server's policy could not be evaluated, so the request is refused. Tell the operator.",
		Version: r.version,
	}
}

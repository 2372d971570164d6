package policy

import (
	"encoding/json"
	"strings"
	"time"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/topdown"

	"github.com/postern-mcp/postern/server/fault"
)

// Question is one call to explain.
type Question struct {
	Caller *Caller
	Route  Route
	File   *File
	// Call has no Tool for tools/list.
	Call Call
	// At is the time of the call. The zero time is now.
	At time.Time
	// Trace asks for OPA's raw trace as well.
	Trace bool
}

// Explanation says how the rules decide a call. It reveals the access file, so
// it is for admins and never for an agent.
type Explanation struct {
	Allowed bool       `json:"allowed"`
	Code    fault.Code `json:"code,omitempty"`
	// Message is what the caller is told.
	Message string `json:"message,omitempty"`
	// Steps tell the whole of it in sentences.
	Steps      []string     `json:"steps"`
	PassedOver []PassedOver `json:"passedOver,omitempty"`
	Entry      string       `json:"entry,omitempty"`
	// Tools are those that tools/list offers the caller.
	Tools []string `json:"tools"`
	// Rules are those that denied. An operator's rule comes before the shipped
	// one that honours it.
	Rules  []Rule `json:"rules,omitempty"`
	Policy string `json:"policy"`
	// Input is what a stock OPA needs to decide the call from the bundle.
	Input json.RawMessage `json:"input"`
	Trace string          `json:"trace,omitempty"`
}

// PassedOver is an entry that did not match, and the filters that failed.
type PassedOver struct {
	Entry   string   `json:"entry"`
	Line    int      `json:"line"`
	Filters []string `json:"filters"`
}

// Rule is a place in the Rego, with the guarantee from its METADATA.
type Rule struct {
	File      string `json:"file"`
	Line      int    `json:"line"`
	Guarantee string `json:"guarantee,omitempty"`
}

// Explain decides a call under OPA's tracer.
func (e *Engine) Explain(q Question) (*Explanation, error) {
	rules := e.rules.Load()
	standing := e.Who(q.Caller, q.Route, q.File)
	input := object(
		field("caller", standing.caller),
		field("route", q.Route.term()),
		field("server", e.server),
		field("call", q.Call.term()),
		field("time", timeTerm(q.At)),
	)
	tracer := topdown.NewBufferTracer()
	result, err := rules.eval(rules.door, newDataset(rules.dataWith(q.File)), input, tracer)
	if err != nil {
		return nil, fault.New(PolicyDenied, "the rules cannot be evaluated for this call, which denies it: %v", err)
	}
	decided := rules.verdictOf(result)
	if standing.Gate.Allowed {
		decided.Decision = decided.worded(standing, q.Call)
	}
	if q.Call.Tool == "" {
		decided.Decision = standing.Gate
	}
	x := &Explanation{
		Allowed: decided.Allowed, Code: decided.Code, Message: decided.Message,
		Entry: standing.Entry, Tools: e.Tools(standing), Policy: rules.version,
	}
	if !x.Allowed {
		x.Rules = denyingRules(*tracer, x.Code, standing.Gate.Allowed)
	}
	if standing.Gate.Allowed && q.Route.Door == ProjectDoor && q.File != nil {
		if x.PassedOver, err = rules.passedOver(q.File, standing); err != nil {
			return nil, err
		}
	}
	if q.Trace {
		var trace strings.Builder
		topdown.PrettyTraceWithLocation(&trace, *tracer)
		x.Trace = trace.String()
	}
	document, err := ast.JSON(input.Value)
	if err != nil {
		return nil, err
	}
	x.Steps = x.narrate(q, standing, rules.obstacleAtGate(q, input))
	x.Input, err = json.Marshal(document)
	return x, err
}

// passedOver asks about every earlier entry, even those that the index skips.
func (r *ruleSet) passedOver(file *File, s *Standing) ([]PassedOver, error) {
	query, err := r.prepare("sort(data.postern.entry.failed_filters(data.access.entries[input.position]))")
	if err != nil {
		return nil, err
	}
	var passed []PassedOver
	for i, entry := range file.Entries {
		if entry.Name == s.Entry {
			break
		}
		input := object(field("caller", s.caller), field("position", ast.InternedTerm(i)))
		failed, err := r.eval(query, file.data, input, nil)
		if err != nil {
			return nil, err
		}
		passed = append(passed, PassedOver{entry.Name, entry.At.Line, stringsOf(failed)})
	}
	return passed, nil
}

// denyingRules finds in a trace the rules that gave the reported denial.
func denyingRules(trace []*topdown.Event, code fault.Code, pastGate bool) []Rule {
	var operators []Rule
	for _, event := range trace {
		rule, ok := event.Node.(*ast.Rule)
		if !ok || event.Op != topdown.ExitOp {
			continue
		}
		switch rule.Module.Package.Path.String() + "." + rule.Head.Ref().String() {
		case "data.postern.gate.decision":
			if !pastGate {
				return []Rule{placeOf(rule)}
			}
		case "data.operator.deny":
			if code == PolicyDenied {
				operators = []Rule{placeOf(rule)}
			}
		case "data.postern.call.deny", "data.postern.call.withheld":
			if stringAt(rule.Head.Key, "code") == string(code) {
				return append(operators, placeOf(rule))
			}
		}
	}
	return nil
}

func placeOf(rule *ast.Rule) Rule {
	place := Rule{File: rule.Location.File, Line: rule.Location.Row}
	for _, annotation := range rule.Annotations {
		place.Guarantee = strings.Join(strings.Fields(annotation.Description), " ")
	}
	return place
}

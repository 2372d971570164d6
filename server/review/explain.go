package review

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/postern-mcp/postern/compiler"
	"github.com/postern-mcp/postern/server/admin"
	"github.com/postern-mcp/postern/server/audit"
	"github.com/postern-mcp/postern/server/auth"
	"github.com/postern-mcp/postern/server/fault"
	"github.com/postern-mcp/postern/server/mcp"
	"github.com/postern-mcp/postern/server/policy"
	"github.com/postern-mcp/postern/server/tools"
	"github.com/postern-mcp/postern/store"
)

// Question is a caller and a call to explain.
type Question struct {
	Token     string            `json:"token,omitzero" jsonschema:"The id of a token or an OAuth grant."`
	User      string            `json:"user,omitzero" jsonschema:"Without token: this user, with a credential that no entry names."`
	OAuth     bool              `json:"oauth,omitzero" jsonschema:"Without token: that credential is an OAuth grant."`
	Role      policy.Role       `json:"role,omitzero" jsonschema:"Suppose this role, in place of the user's grants."`
	Door      policy.Door       `json:"door,omitzero" jsonschema:"project (the default) or global."`
	Tool      string            `json:"tool,omitzero" jsonschema:"Leave it out for tools/list."`
	Arguments map[string]string `json:"arguments,omitempty"`
	Proposal  *Proposal         `json:"proposal,omitzero" jsonschema:"A file to use in place of the one in force."`
	Trace     bool              `json:"trace,omitzero"`
}

// Suppose turns a question into the policy's terms without looking anything
// up: the caller is as described, with the writer role unless Role is set.
func (q Question) Suppose(project string, file *policy.File) (policy.Question, error) {
	route := policy.Route{Door: cmp.Or(q.Door, policy.ProjectDoor), Project: project, Exists: true}
	caller := &policy.Caller{
		User: strings.ToLower(q.User), Kind: policy.Human, TenantRole: cmp.Or(q.Role, policy.Writer),
		Credential: policy.Credential{ID: q.Token, Profile: policy.ProfileProject, Project: project, OAuth: q.OAuth},
	}
	if route.Door == policy.GlobalDoor && !q.OAuth {
		caller.Credential.Profile, caller.Credential.Project = policy.ProfileGlobal, ""
	}
	call, err := q.call()
	return policy.Question{Caller: caller, Route: route, File: file, Call: call, Trace: q.Trace}, cmp.Or(q.check(), err)
}

func (q Question) check() error {
	known, err := policy.AllTools()
	switch {
	case err != nil:
		return err
	case q.Tool != "" && !slices.Contains(known, q.Tool):
		return fault.New(fault.InvalidArgument, "%s is no tool. The tools are: %s.", compiler.Quote(q.Tool), strings.Join(known, ", "))
	case !slices.Contains([]policy.Door{"", policy.ProjectDoor, policy.GlobalDoor}, q.Door):
		return fault.New(fault.InvalidArgument, "door must be project or global.")
	case !slices.Contains([]policy.Role{"", policy.Reader, policy.Writer, policy.Admin}, q.Role):
		return fault.New(fault.InvalidArgument, "role must be reader, writer or admin.")
	}
	return admin.CheckTokenID(q.Token)
}

// call reads the arguments with the doors' own code.
func (q Question) call() (policy.Call, error) {
	encoded, err := json.Marshal(q.Arguments, json.Deterministic(true))
	var arguments []mcp.Argument
	if err == nil {
		arguments, err = mcp.ParseArguments(encoded)
	}
	if err != nil {
		return policy.Call{}, fault.New(fault.InvalidArgument, "The arguments cannot be read: %v.", err)
	}
	return tools.Facts(&mcp.Call{Name: q.Tool, Arguments: arguments}), nil
}

// Explain says how a call would be decided now. With neither a token nor a
// user, the caller is one whom the file does not name.
func (s *Service) Explain(ctx context.Context, caller *auth.Caller, project string, question Question) (*policy.Explanation, error) {
	q, err := s.open(ctx, caller, project)
	if err != nil {
		return nil, err
	}
	file, _, err := q.governing(ctx)
	if err != nil {
		return nil, err
	}
	if question.Proposal != nil {
		file = s.load(*question.Proposal)
	}
	asked, err := question.Suppose(q.project, file)
	if err != nil {
		return nil, err
	}
	status, err := q.identify(ctx, question, asked.Caller)
	if err != nil {
		return nil, err
	}
	return s.explainFor(status, asked)
}

// explainFor explains a call by a credential with the given status.
func (s *Service) explainFor(status Status, asked policy.Question) (*policy.Explanation, error) {
	x, err := s.policy.Explain(asked)
	if err == nil && status != Active {
		x.Allowed, x.Code, x.Message = false, auth.ErrUnauthenticated.Code, auth.ErrUnauthenticated.Message
		x.Steps = append(x.Steps, fmt.Sprintf("But the credential's status is %s, so it is refused with 401 before any rule runs.", status))
	}
	return x, err
}

// identify replaces a supposed caller with the real one that the question names.
func (q *inquiry) identify(ctx context.Context, question Question, supposed *policy.Caller) (Status, error) {
	if question.Token == "" && question.User == "" {
		return Active, nil
	}
	r, err := q.roster(ctx)
	if err != nil {
		return "", err
	}
	h := r.byID[question.Token]
	switch {
	case question.Token == "" && r.accounts[supposed.User] == nil:
		return "", fault.New(fault.NotFound, "There is no user %s.", compiler.Quote(question.User))
	case question.Token == "":
		h = r.add(Credential{User: supposed.User, Status: Active}, supposed.Credential)
	case !q.concerns(h):
		return "", fault.New(fault.NotFound, "No credential with the id %s can use this project.", compiler.Quote(question.Token))
	case question.User != "" && h.User != supposed.User:
		return "", fault.New(fault.InvalidArgument, "That credential belongs to %s. Give the credential or the user, not both.", h.User)
	}
	*supposed = h.facts
	if question.Role != "" {
		supposed.TenantRole, supposed.ProjectRoles = question.Role, nil
	}
	return h.Status, nil
}

// ExplainRecord says why a recorded request was decided as it was, under the
// access file and the role of its time.
func (s *Service) ExplainRecord(ctx context.Context, caller *auth.Caller, seq int64, trace bool) (*policy.Explanation, error) {
	record, err := s.activity.Record(ctx, caller, seq)
	if err == nil {
		err = s.auth.Require(caller, policy.Action{Verb: policy.ReviewPolicy, Project: record.Project})
	}
	if err != nil {
		return nil, err
	}
	if !decidedByPolicy(&record) {
		return nil, fault.New(fault.InvalidArgument,
			"Record %d (%s) is not one decision of the rules at a door, so there is nothing to explain.", seq, strings.TrimSpace(record.Action+" "+record.Code))
	}
	question, err := s.inquire(caller, record.Project).recordedQuestion(ctx, &record)
	if err != nil {
		return nil, err
	}
	question.Trace = trace
	x, err := s.policy.Explain(question)
	if err != nil {
		return nil, err
	}
	x.Steps = slices.Insert(x.Steps, 0, fmt.Sprintf("Record %d is of %s.", seq, record.Time.UTC().Format(time.RFC3339)))
	if record.Allowed && record.Code != "" {
		x.Steps = append(x.Steps, fmt.Sprintf("The tool then ran, and failed with %s.", record.Code))
	}
	if record.Policy != "" && record.Policy != x.Policy {
		x.Steps = append(x.Steps, fmt.Sprintf("The rules have changed since: this is version %s, and %s gave allowed=%t.", x.Policy, record.Policy, record.Allowed))
	}
	return x, nil
}

func (q *inquiry) recordedQuestion(ctx context.Context, record *audit.Record) (policy.Question, error) {
	account, err := auth.LoadAccount(ctx, q.caller.Tenant, record.User)
	question := policy.Question{Caller: recordedCaller(record, account), Route: recordedRoute(record), Call: recordedCall(record), At: record.Time}
	if err != nil || record.AccessHash == "" {
		return question, err
	}
	question.File, err = q.pastFile(ctx, cmp.Or(record.AccessFrom, record.Project), func(v store.Version) bool { return v.Hash == record.AccessHash })
	if err == nil && question.File == nil {
		err = fault.New(fault.NotFound, "The access file that decided record %d is no longer in the history.", record.Seq)
	}
	return question, err
}

package policy

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/open-policy-agent/opa/v1/ast"

	"github.com/postern-mcp/postern/compiler"
)

// String gives the steps, one to a line, and then the raw trace if there is one.
func (x *Explanation) String() string {
	text := strings.Join(x.Steps, "\n") + "\n"
	if x.Trace != "" {
		text += "\n" + x.Trace
	}
	return text
}

func (x *Explanation) narrate(q Question, s *Standing, atGate string) []string {
	var steps []string
	say := func(format string, args ...any) { steps = append(steps, printable(fmt.Sprintf(format, args...))) }

	say("%s calls %s on the %s door.", describeCaller(q.Caller), describeCall(q.Call), q.Route.Door)
	if !s.Gate.Allowed {
		say("The gate turns the caller away: %s.", atGate)
	} else {
		say("The gate lets the caller in, with the role %s.", cmp.Or(s.Role, "none"))
		x.narrateFile(q, s, say)
	}
	if x.Allowed && q.Call.Tool == "" {
		say("The tools offered are: %s.", cmp.Or(strings.Join(x.Tools, ", "), "none"))
		return steps
	}
	if x.Allowed {
		say("Allowed: no rule stands against the call.")
		return steps
	}
	for _, rule := range x.Rules {
		say("%s", strings.TrimSpace(fmt.Sprintf("The rule at %s:%d denies it. %s", rule.File, rule.Line, rule.Guarantee)))
	}
	say("Denied, %s: %s", x.Code, x.Message)
	return steps
}

// obstacleAtGate tells apart the refusals that a caller gets one answer for.
func (r *ruleSet) obstacleAtGate(q Question, input *ast.Term) string {
	holds := func(condition string) bool {
		query, err := r.prepare("data.postern.gate." + condition)
		if err == nil {
			_, err = r.eval(query, r.data, input, nil)
		}
		return err == nil
	}
	switch credential := q.Caller.Credential; {
	case !holds("reaches(input.route.door)"):
		return fmt.Sprintf("the profile %s does not reach this door", credential.Profile)
	case !holds("pin_allows(input.route.project)"):
		return fmt.Sprintf("the credential is pinned to %s, not %s", credential.Project, q.Route.Project)
	}
	return "the user has no role on the project, or it does not exist"
}

func (x *Explanation) narrateFile(q Question, s *Standing, say func(string, ...any)) {
	switch {
	case q.Route.Door != ProjectDoor:
		say("This door ignores the access file.")
		return
	case q.File == nil:
		say("Neither the project nor _tenant has an access file.")
		return
	case len(q.File.Defects) > 0:
		say("The access file is defective, so it matches nobody: %s", q.File.Defects[0])
		return
	}
	for i, passed := range x.PassedOver {
		reasons := make([]string, len(passed.Filters))
		for j, filter := range passed.Filters {
			reasons[j] = describeFilter(filter, q.File.Entries[i])
		}
		say("Entry %q (line %d) is passed over: %s.", passed.Entry, passed.Line, strings.Join(reasons, ", and "))
	}
	if s.Entry == "" {
		say("No entry matches.")
		return
	}
	say("Entry %q (line %d) matches, and gives %s on %s.", s.Entry, q.File.Entries[len(x.PassedOver)].At.Line,
		s.Mode, cmp.Or(abridge(s.Prefixes, maxPrefixesShown), "the whole project"))
}

func describeFilter(filter string, entry compiler.Entry) string {
	switch {
	case filter == "token":
		return "its token filter wants " + entry.Token
	case filter == "users":
		return "its users filter wants " + abridge(entry.Users, 5)
	case *entry.OAuth:
		return "its oauth filter wants an OAuth grant"
	}
	return "its oauth filter excludes OAuth grants"
}

func describeCaller(c *Caller) string {
	user := "An unnamed user"
	if c.User != "" {
		user = "User " + c.User
	}
	switch {
	case c.Credential.OAuth:
		return user + ", with an OAuth grant,"
	case c.Credential.ID != "":
		return user + ", with token " + c.Credential.ID + ","
	}
	return user + ", without OAuth,"
}

func describeCall(call Call) string {
	if call.Tool == "" {
		return "tools/list"
	}
	arguments := make([]string, len(call.Paths))
	for i, path := range call.Paths {
		arguments[i] = fmt.Sprintf("%s=%q", path.Argument, path)
	}
	return call.Tool + "(" + strings.Join(arguments, ", ") + ")"
}

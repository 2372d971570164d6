package oauth

import (
	"context"
	"slices"
	"strings"

	"github.com/postern-mcp/postern/server/auth"
	"github.com/postern-mcp/postern/server/fault"
	"github.com/postern-mcp/postern/server/policy"
	"github.com/postern-mcp/postern/server/replica"
	"github.com/postern-mcp/postern/store"
)

// offer is what a person's agent would get on a project's door at this moment.
type offer struct {
	Writes bool
	// Paths is empty for the whole project.
	Paths []string
	// Narrowed says that the operator's rules may withhold documents within the paths.
	Narrowed bool
}

// noAccessError says that a grant would open nothing.
type noAccessError struct {
	Project string
	// Code is the one that the door would answer with.
	Code fault.Code
}

func (n *noAccessError) Error() string { return string(n.Code) + " on " + n.Project }

// offerTo asks whether the person may consent, and what their agent would get.
func (s *Service) offerTo(ctx context.Context, person *auth.Caller, project string) (offer, error) {
	self := policy.Account{Name: person.User, Kind: person.Kind}
	if err := s.auth.Require(person, policy.Action{Verb: policy.Consent, User: self, Project: project}); err != nil {
		return offer{}, err
	}
	return s.offer(ctx, person.Tenant, person.User, project)
}

// offer puts to the policy the questions that the door will, about a grant that does not exist yet.
func (s *Service) offer(ctx context.Context, tenant *replica.Tenant, user, project string) (offer, error) {
	agent, err := auth.Identify(ctx, tenant, func(context.Context, *replica.Tenant) (*auth.Credential, error) {
		return &auth.Credential{Credential: auth.GrantFacts(store.OAuthGrant{Consent: store.Consent{Project: project}}), User: user}, nil
	}, auth.Origin{})
	if err != nil {
		return offer{}, err
	}
	standing, err := s.auth.Standing(ctx, agent, policy.ProjectDoor, project)
	switch {
	case err != nil:
		return offer{}, err
	case !standing.Gate.Allowed:
		return offer{}, &noAccessError{project, standing.Gate.Code}
	case standing.Mode == policy.NoAccess:
		return offer{}, &noAccessError{project, policy.NoAccessEntry}
	}
	engine := s.auth.Policy
	tools := engine.Tools(standing.Standing)
	if len(tools) == 0 {
		return offer{}, &noAccessError{project, policy.PolicyDenied}
	}
	o := offer{Writes: slices.ContainsFunc(tools, writes), Paths: standing.Prefixes, Narrowed: engine.Visible(standing.Standing) != nil}
	// Paths are left out only while some remain, as none would read as the whole project.
	if open := slices.DeleteFunc(slices.Clone(o.Paths), func(prefix string) bool { return !s.opens(standing.Standing, tools, prefix) }); len(open) > 0 {
		o.Paths = open
	} else if len(o.Paths) > 0 {
		return offer{}, &noAccessError{project, policy.PolicyDenied}
	}
	return o, nil
}

func writes(tool string) bool {
	return tool == "doc_write" || tool == "doc_edit" || tool == "doc_replace_lines"
}

// opens reports whether any of the tools may be used on a prefix.
func (s *Service) opens(standing *policy.Standing, tools []string, prefix string) bool {
	folder := policy.Path{Argument: "pathPrefix", Value: prefix, Folder: true}
	document := policy.Path{Argument: "path", Value: prefix}
	if strings.HasSuffix(prefix, "/") {
		document.Value += "document"
	}
	return slices.ContainsFunc(tools, func(tool string) bool {
		path := document
		if strings.HasPrefix(tool, "doc_list") || tool == "doc_grep_path" {
			path = folder
		}
		return s.auth.Policy.What(standing, policy.Call{Tool: tool, Paths: []policy.Path{path}}).Allowed
	})
}

package policy

import (
	"slices"

	"github.com/open-policy-agent/opa/v1/ast"
)

// Input is built as AST values, because going through JSON would cost more
// than the decision. rego/schemas/input.json describes the result.

var object = ast.ObjectTerm

func field(name string, value *ast.Term) [2]*ast.Term {
	return [2]*ast.Term{ast.InternedTerm(name), value}
}

func text[S ~string](s S) *ast.Term { return ast.InternedTerm(string(s)) }

func texts[S ~string](items []S) *ast.Term {
	terms := make([]*ast.Term, len(items))
	for i, item := range items {
		terms[i] = text(item)
	}
	return ast.ArrayTerm(terms...)
}

func (r Role) term() *ast.Term {
	if r == "" {
		return text("none")
	}
	return text(r)
}

func (c Credential) term() *ast.Term {
	return object(
		field("id", text(c.ID)),
		field("profile", text(c.Profile)),
		field("project", text(c.Project)),
		field("oauth", ast.InternedTerm(c.OAuth)),
		field("allowed_tools", texts(c.AllowedTools)),
	)
}

// term carries only the grants on the given projects: a caller may hold thousands.
func (c *Caller) term(projects ...string) *ast.Term {
	grants := ast.NewObject()
	for _, project := range projects {
		if role, ok := c.ProjectRoles[project]; ok && project != "" {
			grants.Insert(text(project), role.term())
		}
	}
	return object(
		field("user", text(c.User)),
		field("kind", text(c.Kind)),
		field("home", text(c.Home)),
		field("tenant_role", c.TenantRole.term()),
		field("project_roles", ast.NewTerm(grants)),
		field("credential", c.Credential.term()),
	)
}

// termOn adds, for a route with no project, which roles the caller holds anywhere.
func (c *Caller) termOn(route Route) *ast.Term {
	term := c.term(route.Project)
	if route.Project != "" {
		return term
	}
	held := []Role{c.TenantRole}
	for _, role := range c.ProjectRoles {
		if !slices.Contains(held, role) {
			held = append(held, role)
		}
	}
	roles := make([]*ast.Term, len(held))
	for i, role := range held {
		roles[i] = role.term()
	}
	term.Value.(ast.Object).Insert(text("roles_held"), ast.ArrayTerm(roles...))
	return term
}

func (r Route) term() *ast.Term {
	return object(
		field("door", text(r.Door)),
		field("project", text(r.Project)),
		field("exists", ast.InternedTerm(r.Exists)),
	)
}

// term leaves out what is absent, which lets OPA's index skip the rules about it.
func (c Call) term() *ast.Term {
	paths := ast.NewObject()
	var invalid []string
	for _, path := range c.Paths {
		if path.Invalid != "" {
			invalid = append(invalid, path.Argument)
		} else {
			paths.Insert(text(path.Argument), ast.StringTerm(path.String()))
		}
	}
	call := ast.NewObject(field("tool", text(c.Tool)), field("paths", ast.NewTerm(paths)))
	if c.HasID {
		call.Insert(text("has_id"), ast.InternedTerm(true))
	}
	if c.ProjectID != "" {
		call.Insert(text("project_id"), text(c.ProjectID))
	}
	if invalid != nil {
		call.Insert(text("invalid_paths"), texts(invalid))
	}
	return ast.NewTerm(call)
}

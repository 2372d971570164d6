package console

import (
	"slices"
	"strings"

	"github.com/postern-mcp/postern/compiler/names"
	"github.com/postern-mcp/postern/server/admin"
	"github.com/postern-mcp/postern/server/fault"
	"github.com/postern-mcp/postern/server/policy"
)

const switcherRows = 12

// projects lists those that the person may read, with the system project last.
func (v *visit) projects() ([]admin.Project, error) {
	all, err := v.Admin.Projects(v.ctx, v.caller)
	if i := slices.IndexFunc(all, func(p admin.Project) bool { return p.Name == names.SystemProject }); i >= 0 {
		all = slices.Concat(all[:i], all[i+1:], all[i:i+1])
	}
	return all, err
}

// home goes straight to a person's project if they have only one.
func home(v *visit) error {
	all, err := v.projects()
	if err != nil {
		return err
	}
	all = slices.DeleteFunc(all, func(p admin.Project) bool { return p.Name == names.SystemProject })
	if len(all) == 1 {
		return v.redirect(v.In(all[0].Name, "docs", ""))
	}
	return v.redirect(v.Root("projects"))
}

var projectsPage = newPage[paged[admin.Project]]("projects")

func showSwitcher(v *visit) error {
	all, err := v.projects()
	if err != nil {
		return err
	}
	return projectsPage.part(v, "switcher", paged[admin.Project]{Items: abridge(all, switcherRows).Items})
}

func showProjects(v *visit) error {
	all, err := v.projects()
	if err != nil {
		return err
	}
	return projectsPage.show(v, paginate(v, slices.DeleteFunc(all, func(p admin.Project) bool { return !v.sought(p.Name) })))
}

// sought reports whether a list's filter lets a row through.
func (v *visit) sought(text string) bool {
	return strings.Contains(strings.ToLower(text), strings.ToLower(v.Field("q")))
}

// MayDeleteProject asks the policy.
func (v *visit) MayDeleteProject(name string) bool {
	return v.may(policy.Action{Verb: policy.DeleteProject, Project: name})
}

func addProject(v *visit) error {
	project, err := v.Admin.PutProject(v.ctx, v.caller, v.Field("name"))
	if err != nil {
		return err
	}
	return v.redirect(v.In(project.Name, "docs", ""))
}

func deleteProject(v *visit) error {
	name := v.param("name")
	if !strings.EqualFold(v.Field("confirm"), name) {
		return fault.New(fault.InvalidArgument, "Nothing was deleted, as the name that you typed is not %.100q.", name)
	}
	if err := v.Admin.DeleteProject(v.ctx, v.caller, name); err != nil {
		return err
	}
	return v.done(v.Root("projects"), "Deleted the project "+name+".")
}

var membersPage = newPage[paged[admin.Grant]]("members", "role")

func showMembers(v *visit) error {
	if err := v.Auth.Require(v.caller, policy.Action{Verb: policy.ReadGrant, Project: v.Project}); err != nil {
		return err
	}
	grants, err := v.Admin.Grants(v.ctx, v.caller, admin.Filter{Project: v.Project})
	if err != nil {
		return err
	}
	return membersPage.show(v, paginate(v, slices.DeleteFunc(grants, func(g admin.Grant) bool { return !v.sought(g.User) })))
}

// roleForm changes one grant.
type roleForm struct {
	admin.Grant
	Action, FormToken string
}

// RoleForm describes the form that posts a change of a grant to an address.
func (v *visit) RoleForm(action string, grant admin.Grant) roleForm {
	return roleForm{grant, action, v.FormToken}
}

func setRole(v *visit) (err error) {
	grant := admin.Grant{User: v.Field("user"), Project: v.Project, Role: policy.Role(v.Field("role"))}
	back := v.To("members")
	if v.Project == "" {
		grant.User, back = v.param("user"), v.Root("people", v.param("user"))
		// An empty field must not mean the whole tenant.
		if grant.Project = v.Field("project"); grant.Project == "" {
			return fault.New(fault.InvalidArgument, "Choose a project, or the whole tenant.")
		} else if grant.Project == admin.WholeTenant {
			grant.Project = ""
		}
	}
	if v.Field("remove") != "" {
		if err := v.Admin.RemoveGrant(v.ctx, v.caller, grant.User, grant.Project); err != nil {
			return err
		}
		return v.done(back, "Removed the role of "+grant.User+".")
	}
	if grant, err = v.Admin.SetGrant(v.ctx, v.caller, grant); err != nil {
		return err
	}
	return v.done(back, grant.User+" now has the "+string(grant.Role)+" role.")
}

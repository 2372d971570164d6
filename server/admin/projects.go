package admin

import (
	"context"
	"errors"
	"time"

	"github.com/postern-mcp/postern/server/auth"
	"github.com/postern-mcp/postern/server/policy"
	"github.com/postern-mcp/postern/store"
)

// Project is a set of documents.
type Project struct {
	Name      string    `json:"name"`
	ID        string    `json:"id" jsonschema:"Tells the project from an earlier one of the same name."`
	Documents int64     `json:"documents"`
	CreatedAt time.Time `json:"createdAt"`
}

// Projects lists the projects that the caller may read.
func (s *Service) Projects(ctx context.Context, caller *auth.Caller) ([]Project, error) {
	return reading(s, caller, func(t *turn) ([]Project, error) {
		all, err := t.rows.Projects(ctx, t.tenant)
		var projects []Project
		for _, stored := range all {
			if !t.may(policy.Action{Verb: policy.ReadProject, Project: stored.Name}) {
				continue
			}
			project, err := t.showProject(ctx, stored)
			if err != nil {
				return nil, err
			}
			projects = append(projects, project)
		}
		return projects, err
	})
}

// Project returns one project.
func (s *Service) Project(ctx context.Context, caller *auth.Caller, name string) (Project, error) {
	return reading(s, caller, func(t *turn) (Project, error) {
		stored, err := t.openProject(ctx, policy.ReadProject, name)
		if err != nil {
			return Project{}, err
		}
		return t.showProject(ctx, stored)
	})
}

// PutProject creates a project, unless it exists.
func (s *Service) PutProject(ctx context.Context, caller *auth.Caller, name string) (Project, error) {
	name, err := projectName(name)
	if err != nil {
		return Project{}, err
	}
	return changing(ctx, s, caller, func(t *turn) (Project, error) {
		action := policy.Action{Verb: policy.CreateProject, Project: name}
		if err := t.require(action); err != nil {
			return Project{}, err
		}
		if err := t.change.CreateProject(ctx, name); err == nil {
			t.record(action, "")
		} else if !errors.Is(err, store.ErrExists) {
			return Project{}, err
		}
		stored, err := t.project(ctx, name)
		if err != nil {
			return Project{}, err
		}
		return t.showProject(ctx, stored)
	})
}

// DeleteProject removes a project with its documents, history, grants and
// service accounts, and revokes the tokens pinned to it.
func (s *Service) DeleteProject(ctx context.Context, caller *auth.Caller, name string) error {
	return s.change(ctx, caller, func(t *turn) error {
		project, err := t.openProject(ctx, policy.DeleteProject, name)
		if err != nil {
			return err
		}
		users, err := t.rows.Users(ctx, t.tenant)
		if err != nil {
			return err
		}
		// Each is decided on its own, as one may be the last tenant admin.
		for _, user := range users {
			if user.Project != project.Name {
				continue
			}
			if err := t.deleteUser(ctx, user.Name); err != nil {
				return err
			}
		}
		t.record(policy.Action{Verb: policy.DeleteProject, Project: project.Name}, "")
		return t.change.DeleteProject(ctx, project.Name)
	})
}

// openProject asks before it looks, so that a refusal does not tell whether the project exists.
func (t *turn) openProject(ctx context.Context, verb policy.Verb, name string) (store.Project, error) {
	name, err := projectName(name)
	if err == nil {
		err = t.require(policy.Action{Verb: verb, Project: name})
	}
	if err != nil {
		return store.Project{}, err
	}
	return t.project(ctx, name)
}

func (t *turn) project(ctx context.Context, name string) (store.Project, error) {
	project, err := t.rows.Project(ctx, t.tenant, name)
	return project, orNotFound(err, "There is no project %q.", name)
}

// projectExists passes for "", which is the whole tenant.
func (t *turn) projectExists(ctx context.Context, name string) (err error) {
	if name != "" {
		_, err = t.project(ctx, name)
	}
	return err
}

func (t *turn) showProject(ctx context.Context, p store.Project) (Project, error) {
	documents, err := t.rows.CountDocuments(ctx, t.tenant, p.Name, "")
	return Project{Name: p.Name, ID: p.ID, Documents: documents, CreatedAt: p.Created}, err
}

package admin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/postern-mcp/postern/server/auth"
	"github.com/postern-mcp/postern/server/fault"
	"github.com/postern-mcp/postern/server/policy"
)

const (
	// MaxImportRows bounds how long an import keeps the tenant's other changes waiting.
	MaxImportRows = 10_000
	// WholeTenant stands for a tenant-wide grant in an import, so that a
	// forgotten project never means it.
	WholeTenant = "*"

	maxImportFaults = 20
)

// Import creates, changes and grants to many users, all or none.
type Import struct {
	Rows   []ImportRow `json:"rows"`
	DryRun bool        `json:"dryRun,omitzero" jsonschema:"Report what would change, and change nothing."`
}

// ImportRow is one user, and at most one grant. A user may have several rows.
type ImportRow struct {
	Line     int         `json:"line,omitzero" jsonschema:"What errors call the row. The default is its position."`
	Name     string      `json:"name"`
	Kind     policy.Kind `json:"kind,omitzero"`
	Email    string      `json:"email,omitzero"`
	Disabled *bool       `json:"disabled,omitzero"`
	Project  string      `json:"project,omitzero" jsonschema:"Where the role applies: a project, or * for the whole tenant."`
	Role     policy.Role `json:"role,omitzero"`
}

// Imported names the users and grants that an import changed.
type Imported struct {
	Created []User  `json:"created"`
	Changed []User  `json:"changed"`
	Granted []Grant `json:"granted"`
}

// ImportUsers applies the rows in order, each as its own request would be decided.
func (s *Service) ImportUsers(ctx context.Context, caller *auth.Caller, request Import) (Imported, error) {
	if len(request.Rows) > MaxImportRows {
		return Imported{}, fault.New(fault.TooLarge, "An import has at most 10,000 rows. Split it.")
	}
	return changing(ctx, s, caller, func(t *turn) (Imported, error) {
		run := importRun{turn: t, said: map[[2]string]statement{}}
		var first fault.Code
		var faults []string
		for i, row := range request.Rows {
			row.Line = cmp.Or(row.Line, i+1)
			err := run.apply(ctx, row)
			if failure, ok := errors.AsType[*fault.Error](err); ok {
				first, faults = cmp.Or(first, failure.Code), append(faults, fmt.Sprintf("line %d: %s", row.Line, failure.Message))
			} else if err != nil {
				return Imported{}, err
			}
			if len(faults) == maxImportFaults {
				faults = append(faults, "Later lines were not checked.")
				break
			}
		}
		switch {
		case first != "":
			return Imported{}, fault.New(first, "Nothing was imported.\n%s", strings.Join(faults, "\n"))
		case request.DryRun:
			return run.done, errDryRun
		}
		return run.done, nil
	})
}

type importRun struct {
	*turn
	done Imported
	// said holds what the rows so far gave, by user and field.
	said map[[2]string]statement
}

type statement struct {
	value string
	line  int
}

func (r *importRun) apply(ctx context.Context, row ImportRow) error {
	name, err := userName(row.Name)
	if err == nil {
		err = r.checkRow(name, row)
	}
	if err == nil {
		err = r.applyUser(ctx, name, row)
	}
	if err != nil || row.Role == "" {
		return err
	}
	grant := Grant{User: name, Project: row.Project, Role: row.Role}
	if grant.Project == WholeTenant {
		grant.Project = ""
	}
	changed, err := r.setGrant(ctx, &grant)
	if changed {
		r.done.Granted = append(r.done.Granted, grant)
	}
	return err
}

// checkRow refuses half a grant, and a row that contradicts an earlier one.
func (r *importRun) checkRow(name string, row ImportRow) error {
	if (row.Role == "") != (row.Project == "") {
		return invalid("A grant needs both a role and a project; the project %s is the whole tenant.", WholeTenant)
	}
	disabled := ""
	if row.Disabled != nil {
		disabled = fmt.Sprint(*row.Disabled)
	}
	for _, given := range [][2]string{{"kind", string(row.Kind)}, {"email", row.Email}, {"disabled", disabled}, {"role on " + strings.ToLower(row.Project), string(row.Role)}} {
		key, value := [2]string{name, given[0]}, given[1]
		if earlier, ok := r.said[key]; ok && value != "" && !strings.EqualFold(earlier.value, value) {
			return invalid("Line %d gives %s another value for %.120s.", earlier.line, name, given[0])
		} else if !ok && value != "" {
			r.said[key] = statement{value, row.Line}
		}
	}
	return nil
}

func (r *importRun) applyUser(ctx context.Context, name string, row ImportRow) error {
	change := UserChange{Kind: row.Kind, Disabled: row.Disabled}
	if row.Email != "" {
		change.Email = &row.Email
	}
	// A row that only grants is no change to a user who exists.
	if change == (UserChange{}) {
		if account, err := r.account(ctx, name); err != nil || account != nil {
			return err
		}
	}
	user, done, err := r.putUser(ctx, name, change)
	switch done {
	case policy.CreateUser:
		r.done.Created = append(r.done.Created, user)
	case policy.UpdateUser:
		r.done.Changed = append(r.done.Changed, user)
	}
	return err
}

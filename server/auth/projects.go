package auth

import (
	"context"
	"errors"

	"github.com/postern-mcp/postern/compiler/docpath"
	"github.com/postern-mcp/postern/compiler/names"
	"github.com/postern-mcp/postern/server/policy"
	"github.com/postern-mcp/postern/server/replica"
	"github.com/postern-mcp/postern/store"
)

// LoadProject returns the named project, or nil if there is none.
func LoadProject(ctx context.Context, tenant *replica.Tenant, name string) (*store.Project, error) {
	return replica.Load(tenant, store.Key{Kind: store.KindProject, Project: name}, func() (*store.Project, int, error) {
		project, err := tenant.Store().Project(ctx, tenant.Name, name)
		if errors.Is(err, store.ErrNotFound) {
			return nil, len(name), nil
		}
		return &project, 128, err
	})
}

// AccessFile returns the file that governs a project's door and the project
// that holds it: its own, or else the tenant's. It is nil if there is neither.
func (s *Service) AccessFile(ctx context.Context, tenant *replica.Tenant, project string) (file *policy.File, from string, err error) {
	for _, from := range [...]string{project, names.SystemProject} {
		if file, err := s.ownAccessFile(ctx, tenant, from); file != nil || err != nil {
			return file, from, err
		}
	}
	return nil, "", nil
}

// AccessFileKey is the key under which a project's own compiled file is cached.
func AccessFileKey(project string) store.Key {
	return store.Key{Kind: store.KindAccessFile, Project: project}
}

// AccessFileBytes estimates the memory of a compiled file.
func AccessFileBytes(source []byte) int { return 16 * len(source) }

func (s *Service) ownAccessFile(ctx context.Context, tenant *replica.Tenant, project string) (*policy.File, error) {
	return replica.Load(tenant, AccessFileKey(project), func() (*policy.File, int, error) {
		source, err := tenant.Store().Document(ctx, tenant.Name, project, docpath.AccessFile)
		if errors.Is(err, store.ErrNotFound) {
			return nil, 0, nil
		}
		if err != nil {
			return nil, 0, err
		}
		// Keyed by content, so sharing the work cannot share a stale answer.
		compiled, _, _ := s.compiling.Do(source.Hash, func() (any, error) {
			return s.Policy.Load(docpath.AccessFile, source.Content), nil
		})
		file, _ := compiled.(*policy.File)
		return file, AccessFileBytes(source.Content), nil
	})
}

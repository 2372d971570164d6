// Package host is the server's side of push, pull and share.
package host

import (
	"context"
	"errors"
	"slices"

	"github.com/postern-mcp/postern/compiler/docpath"
	"github.com/postern-mcp/postern/server/auth"
	"github.com/postern-mcp/postern/server/document"
	"github.com/postern-mcp/postern/server/fault"
	"github.com/postern-mcp/postern/server/folder"
	"github.com/postern-mcp/postern/server/intake"
	"github.com/postern-mcp/postern/store"
)

// loadedBytes bounds the stored content that one request holds at a time.
const loadedBytes = 8 << 20

// Service gives folders access to projects.
type Service struct {
	auth      *auth.Service
	documents *document.Service
	stopping  <-chan struct{}
}

// New returns the service. Closing stopping ends the requests that are only waiting.
func New(a *auth.Service, documents *document.Service, stopping <-chan struct{}) *Service {
	return &Service{auth: a, documents: documents, stopping: stopping}
}

var errStopping = fault.New(fault.Unavailable, "The server is stopping. Try again shortly.")

// Project is a [folder.Project] as one caller may use it, for one request.
type Project struct {
	documents *document.Project
	service   *Service
}

// Open asks the policy whether the caller may read the project.
func (s *Service) Open(ctx context.Context, caller *auth.Caller, project string) (*Project, error) {
	documents, err := s.documents.Open(ctx, caller, project)
	return &Project{documents, s}, err
}

func (p *Project) store() *store.Store { return p.documents.Caller.Tenant.Store() }

func (p *Project) tenant() string { return p.documents.Caller.Tenant.Name }

func entryOf(path string, v store.Version) folder.Entry {
	return folder.Entry{Path: path, Hash: v.Hash, Size: v.Size, Version: v.Number}
}

// entries returns the state of each path, in order.
func (p *Project) entries(ctx context.Context, paths []string) ([]folder.Entry, error) {
	entries := make([]folder.Entry, 0, len(paths))
	for some := range slices.Chunk(paths, folder.MaxBatch) {
		versions, err := p.store().CurrentVersions(ctx, p.tenant(), p.documents.Name, some)
		if err != nil {
			return nil, err
		}
		found := make(map[string]store.Version, len(versions))
		for _, v := range versions {
			found[v.Path] = v
		}
		for _, path := range some {
			entries = append(entries, entryOf(path, found[path]))
		}
	}
	return entries, nil
}

// makeRoom waits until the first entries may be in memory together, and returns how many.
func makeRoom(ctx context.Context, entries []folder.Entry) (n int, err error) {
	var bytes int64
	for ; n < len(entries) && (n == 0 || bytes+entries[n].Size <= loadedBytes); n++ {
		bytes += entries[n].Size
	}
	intake.Release(ctx)
	return n, intake.Hold(ctx, bytes)
}

func checkPaths(paths []string) error {
	if len(paths) > folder.MaxBatch {
		return fault.New(fault.TooLarge, "One request names at most %d paths.", folder.MaxBatch)
	}
	seen := make(map[string]bool, len(paths))
	for _, path := range paths {
		if canonical, err := docpath.Document(path); err != nil || canonical != path {
			return fault.New(fault.InvalidPath, "%.200q is not a canonical path.", path)
		}
		if seen[path] {
			return fault.New(fault.InvalidArgument, "The path %q is named twice.", path)
		}
		seen[path] = true
	}
	return nil
}

// Upload implements [folder.Project]. The files' contents must not change afterwards.
func (p *Project) Upload(ctx context.Context, files []folder.File) ([]folder.Outcome, error) {
	paths, writes := make([]string, len(files)), make([]document.Write, len(files))
	for i, file := range files {
		if paths[i], writes[i] = file.Path, document.Put(file.Path, file.Content, file.IfMatch); file.Delete {
			writes[i] = document.Remove(file.Path, file.IfMatch)
		}
	}
	if err := checkPaths(paths); err != nil {
		return nil, err
	}
	replaced, err := p.entries(ctx, paths)
	if err != nil {
		return nil, err
	}
	outcomes := make([]folder.Outcome, 0, len(files))
	for len(writes) > 0 {
		n, err := makeRoom(ctx, replaced)
		if err != nil {
			return nil, err
		}
		results, err := p.documents.Write(ctx, document.Request{Writes: writes[:n], Independent: true})
		if err != nil {
			return nil, err
		}
		for _, result := range results {
			outcome, err := outcomeOf(result)
			if err != nil {
				return nil, err
			}
			outcomes = append(outcomes, outcome)
		}
		writes, replaced = writes[n:], replaced[n:]
	}
	return outcomes, nil
}

func outcomeOf(result document.Result) (folder.Outcome, error) {
	if refusal, ok := errors.AsType[*fault.Error](result.Err); ok {
		return folder.Outcome{Code: refusal.Code, Message: refusal.Message}, nil
	}
	if result.After == nil {
		return folder.Outcome{}, result.Err
	}
	return folder.Outcome{Hash: result.After.Hash, Version: result.After.Number}, result.Err
}

// Download implements [folder.Project].
func (p *Project) Download(ctx context.Context, paths []string) ([]folder.File, error) {
	if err := checkPaths(paths); err != nil {
		return nil, err
	}
	entries, err := p.entries(ctx, paths)
	if err != nil {
		return nil, err
	}
	n, err := makeRoom(ctx, entries)
	if err != nil {
		return nil, err
	}
	found, err := p.documents.FindAll(ctx, paths[:n])
	if err != nil {
		return nil, err
	}
	var files []folder.File
	var versions []store.Version
	for _, d := range found {
		if d != nil {
			files, versions = append(files, folder.File{Path: d.Path, Content: d.Content}), append(versions, d.Version)
		}
	}
	return files, p.documents.NoteRead(versions...)
}

// Unknown implements [folder.Project].
func (p *Project) Unknown(ctx context.Context, versions []folder.Entry) ([]string, error) {
	paths := make([]string, len(versions))
	for i, v := range versions {
		paths[i] = v.Path
	}
	if err := checkPaths(paths); err != nil {
		return nil, err
	}
	var unknown []string
	for _, v := range versions {
		since, err := p.store().VersionsFrom(ctx, p.tenant(), p.documents.Name, v.Path, v.Version)
		if err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(since, func(had store.Version) bool { return had.Hash == v.Hash }) {
			unknown = append(unknown, v.Path)
		}
	}
	return unknown, nil
}

// Package history holds what people do with documents' past: look at it,
// restore from it, undo one credential's part in it, and remove it.
package history

import (
	"context"
	"strconv"
	"time"

	"github.com/postern-mcp/postern/compiler/docpath"
	"github.com/postern-mcp/postern/server/auth"
	"github.com/postern-mcp/postern/server/document"
	"github.com/postern-mcp/postern/server/fault"
	"github.com/postern-mcp/postern/server/text"
	"github.com/postern-mcp/postern/store"
)

const (
	defaultPage = 200
	largestPage = 1000
)

// Service holds the operations. Each takes paths as people write them.
type Service struct {
	auth      *auth.Service
	documents *document.Service
}

// New returns the service.
func New(a *auth.Service, documents *document.Service) *Service {
	return &Service{auth: a, documents: documents}
}

// Version is one state of a document, and who wrote it.
type Version struct {
	Path        string    `json:"path"`
	Version     int64     `json:"version"`
	ContentHash string    `json:"contentHash,omitempty"`
	Size        int64     `json:"size"`
	Deleted     bool      `json:"deleted,omitzero"`
	User        string    `json:"user"`
	Credential  string    `json:"credential" jsonschema:"The id of the token, OAuth grant or sign-in that wrote it."`
	Time        time.Time `json:"time"`
}

func describe(v store.Version) Version {
	return Version{v.Path, v.Number, v.Hash, v.Size, v.Deleted(), v.User, v.Credential, v.Modified}
}

func describeAll(versions []store.Version, err error) ([]Version, error) {
	described := make([]Version, len(versions))
	for i, v := range versions {
		described[i] = describe(v)
	}
	return described, err
}

func pageSize(limit int) int {
	if limit <= 0 {
		return defaultPage
	}
	return min(limit, largestPage)
}

func invalidPath(err error) error {
	return fault.New(fault.InvalidPath, "The path is not valid: %v.", err)
}

// open returns the project and the canonical path, if the caller may read there.
func (s *Service) open(ctx context.Context, caller *auth.Caller, project, path string) (*document.Project, string, error) {
	p, err := s.documents.Open(ctx, caller, project)
	if err != nil {
		return nil, "", err
	}
	if path, err = docpath.Document(path); err != nil {
		return nil, "", invalidPath(err)
	}
	return p, path, nil
}

// Log returns a document's versions, newest first, from below a number or from the newest for 0.
func (s *Service) Log(ctx context.Context, caller *auth.Caller, project, path string, below int64, limit int) ([]Version, error) {
	p, path, err := s.open(ctx, caller, project, path)
	if err != nil {
		return nil, err
	}
	return describeAll(p.Versions(ctx, path, below, pageSize(limit)))
}

// Deleted returns the deletions under a folder that nothing has followed, by path.
func (s *Service) Deleted(ctx context.Context, caller *auth.Caller, project, folder, after string, limit int) ([]Version, error) {
	p, err := s.documents.Open(ctx, caller, project)
	if err != nil {
		return nil, err
	}
	if folder, err = docpath.Folder(folder); err != nil {
		return nil, invalidPath(err)
	}
	page := store.Page{Folder: folder, After: after, Limit: pageSize(limit)}
	return describeAll(caller.Tenant.Store().ListDeleted(ctx, caller.Tenant.Name, p.Name, page))
}

// Content returns a document's bytes at one version.
func (s *Service) Content(ctx context.Context, caller *auth.Caller, project, path string, version int64) (*document.Document, error) {
	p, path, err := s.open(ctx, caller, project, path)
	if err != nil {
		return nil, err
	}
	d, err := p.ContentAt(ctx, path, version)
	if err != nil {
		return nil, err
	}
	return d, p.NoteRead(d.Version)
}

// Difference is the change between two versions.
type Difference struct {
	Path string `json:"path"`
	From int64  `json:"from" jsonschema:"0 is the time before the first version."`
	To   int64  `json:"to"`
	// Diff has no file header.
	Diff string `json:"diff" jsonschema:"The hunks of a unified diff."`
	Note string `json:"note,omitempty" jsonschema:"How the versions differ, if no line shows it."`
}

// Diff compares two versions. to defaults to the newest, and from to the one before to.
func (s *Service) Diff(ctx context.Context, caller *auth.Caller, project, path string, from, to int64) (Difference, error) {
	p, path, err := s.open(ctx, caller, project, path)
	if err != nil {
		return Difference{}, err
	}
	if to == 0 {
		newest, err := p.Versions(ctx, path, 0, 1)
		if err != nil {
			return Difference{}, err
		}
		to = newest[0].Number
	}
	if from == 0 {
		from = to - 1
	}
	sides := [2]*document.Document{{}, {}}
	var read []store.Version
	for i, number := range [2]int64{from, to} {
		if number == 0 {
			continue
		}
		if sides[i], err = p.At(ctx, path, number); err != nil {
			return Difference{}, err
		}
		read = append(read, sides[i].Version)
	}
	d := Difference{Path: path, From: from, To: to}
	d.Diff, d.Note = compare(sides[0].Content, sides[1].Content, text.Diff)
	return d, p.NoteRead(read...)
}

func compare(before, after []byte, diff func(before, after string) string) (hunks, note string) {
	a, b := text.Decode(before), text.Decode(after)
	switch {
	case string(before) == string(after):
		return "", ""
	case a == nil || b == nil:
		return "", "The contents differ, and are not both text."
	case a.Body == b.Body:
		return "", "Only the encoding differs."
	}
	return diff(a.Body, b.Body), ""
}

// Restore writes an earlier version's content as the newest. Version 0 is the
// last one before the newest that has content. hash is the current document's,
// or "" if it is deleted.
func (s *Service) Restore(ctx context.Context, caller *auth.Caller, project, path string, version int64, hash string) (Version, error) {
	p, path, err := s.open(ctx, caller, project, path)
	if err != nil {
		return Version{}, err
	}
	if version == 0 {
		if version, err = previousContent(ctx, p, path); err != nil {
			return Version{}, err
		}
	}
	old, err := p.ContentAt(ctx, path, version)
	if err != nil {
		return Version{}, err
	}
	record := caller.Record("document.restore", p.Name)
	record.Paths, record.Detail = []string{path}, "version="+strconv.FormatInt(version, 10)
	results, err := p.Write(ctx, document.Request{Writes: []document.Write{document.Put(path, old.Content, hash)}, Record: record})
	if err != nil {
		return Version{}, err
	}
	return describe(results[0].After.Version), nil
}

func previousContent(ctx context.Context, p *document.Project, path string) (int64, error) {
	// No deletion follows another, so three versions are enough.
	latest, err := p.Versions(ctx, path, 0, 3)
	if err != nil {
		return 0, err
	}
	for _, v := range latest[1:] {
		if !v.Deleted() {
			return v.Number, nil
		}
	}
	return 0, fault.New(fault.NotFound, "The document %q has no earlier version to restore.", path)
}

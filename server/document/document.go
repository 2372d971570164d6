// Package document reads documents through the replica's cache, and holds the
// one path by which any interface writes them.
package document

import (
	"context"
	"strings"
	"sync"

	"github.com/postern-mcp/postern/server/audit"
	"github.com/postern-mcp/postern/server/auth"
	"github.com/postern-mcp/postern/server/fault"
	"github.com/postern-mcp/postern/server/policy"
	"github.com/postern-mcp/postern/server/text"
	"github.com/postern-mcp/postern/store"
)

// MaxBytes is the size limit of a document.
const MaxBytes = text.MaxBytes

// Document is one version of a document. It is shared, and must not be modified.
type Document struct {
	store.Document

	decoding sync.Once
	text     *text.Text
	answer   keptAnswer
}

// Text returns the decoded content, or nil if it is not text.
func (d *Document) Text() *text.Text {
	d.decoding.Do(func() { d.text = text.Decode(d.Content) })
	return d.text
}

// bytes estimates the memory that the document holds. nil is a cached absence.
func (d *Document) bytes() int {
	if d == nil {
		return 0
	}
	return 384 + len(d.Path) + cap(d.Content) + d.Text().ExtraBytes() + d.answerBytes()
}

// Service gives access to the documents of every project.
type Service struct {
	auth *auth.Service
	log  *audit.Log

	queues sync.Map // *replica.Tenant -> *queue
}

// New returns the service.
func New(a *auth.Service, log *audit.Log) *Service {
	return &Service{auth: a, log: log}
}

// Project is one project's documents as one caller may use them, for one
// request. Every path given to its methods must be canonical.
type Project struct {
	Name   string
	Caller *auth.Caller
	// Visible, if set, says which documents a listing may show.
	Visible func(path string) bool

	service *Service
}

// Open asks the policy whether the caller may read the project's documents.
func (s *Service) Open(ctx context.Context, caller *auth.Caller, project string) (*Project, error) {
	p := s.Admitted(caller, strings.ToLower(project))
	if err := s.auth.Require(caller, policy.Action{Verb: policy.ReadDocument, Project: p.Name}); err != nil {
		return nil, err
	}
	return p, p.requireExists(ctx)
}

// Admitted is Open for a door, where the policy has decided the call already.
func (s *Service) Admitted(caller *auth.Caller, project string) *Project {
	return &Project{Name: project, Caller: caller, service: s}
}

func (p *Project) requireExists(ctx context.Context) error {
	found, err := auth.LoadProject(ctx, p.Caller.Tenant, p.Name)
	if err == nil && found == nil {
		return fault.New(fault.NotFound, "There is no project %q.", p.Name)
	}
	return err
}

func (p *Project) store() *store.Store { return p.Caller.Tenant.Store() }

func (p *Project) tenant() string { return p.Caller.Tenant.Name }

func (p *Project) key(path string) store.Key {
	return store.Key{Kind: store.KindDocument, Project: p.Name, Name: path}
}

// NotFound is the error for a document that does not exist.
func NotFound(path string) error {
	return fault.New(fault.NotFound, "There is no document %q. List its folder to see what is there.", path)
}

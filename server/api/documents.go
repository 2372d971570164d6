package api

import (
	"cmp"
	"context"
	"io"
	"mime"
	"net/http"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/postern-mcp/postern/compiler"
	"github.com/postern-mcp/postern/compiler/docpath"
	"github.com/postern-mcp/postern/server/auth"
	"github.com/postern-mcp/postern/server/document"
	"github.com/postern-mcp/postern/server/fault"
	"github.com/postern-mcp/postern/store"
)

const (
	rawBytes    = "application/octet-stream"
	defaultPage = 1000
	largestPage = 10_000
)

// AtDocument is embedded in the input of each route that ends in {path...}.
type AtDocument struct {
	InProject
	Path string `path:"path" doc:"The document's path. Its slashes may be escaped or not."`
}

// Open returns the project as the caller may use it, and the canonical path.
func (at AtDocument) Open(ctx context.Context, s *document.Service, caller *auth.Caller) (*document.Project, string, error) {
	project, err := s.Open(ctx, caller, at.Project)
	if err != nil {
		return nil, "", err
	}
	canonical, err := docpath.Document(at.Path)
	return project, canonical, invalidPath(at.Path, err)
}

func invalidPath(raw string, err error) error {
	if err == nil {
		return nil
	}
	return fault.New(fault.InvalidPath, "%s is not valid: %v.", compiler.Quote(raw), err)
}

// Document describes a document without its content.
type Document struct {
	Path       string    `json:"path"`
	Hash       string    `json:"contentHash"`
	Size       int64     `json:"size"`
	Version    int64     `json:"version"`
	LockedFor  []string  `json:"lockedFor"`
	ModifiedBy string    `json:"modifiedBy"`
	ModifiedAt time.Time `json:"modifiedAt"`
	Note       string    `json:"note,omitempty" jsonschema:"After a write, anything more that the writer should know."`
}

func showDocument(d *store.Document) Document {
	return Document{Path: d.Path, Hash: d.Hash, Size: d.Size, Version: d.Number, LockedFor: d.LockedFor, ModifiedBy: d.User, ModifiedAt: d.Modified}
}

// DocumentPage is part of a listing, in byte order of the paths.
type DocumentPage struct {
	Documents []Document `json:"documents"`
	Next      string     `json:"next,omitempty" jsonschema:"If there are more, the value of after that gets them."`
}

// Lock says whom a document is locked for.
type Lock struct {
	LockedFor []string `json:"lockedFor" jsonschema:"AI stops the doors, and USER the API and the console. Empty clears the lock."`
}

type (
	listDocuments struct {
		InProject
		Prefix string `query:"prefix" doc:"Only the documents under this folder."`
		After  string `query:"after" doc:"Only the paths that sort after this one."`
		Limit  int    `query:"limit" doc:"1,000 by default, and at most 10,000."`
	}
	getDocument struct {
		AtDocument
		IfNoneMatch string `header:"If-None-Match" doc:"Answer 304 if the document has this ETag."`
	}
	changeDocument struct {
		AtDocument
		IfMatch     string `header:"If-Match" doc:"The ETag of the version being replaced, or *. Without it, an existing document answers 428."`
		IfNoneMatch string `header:"If-None-Match" doc:"With *, an existing document answers 412."`
	}
	setLock struct {
		AtDocument
		Body Lock
	}
)

type documentRoutes struct{ *document.Service }

// AddDocuments adds the routes of documents and their locks.
func (a *API) AddDocuments(s *document.Service) {
	const one, lock = "/projects/{project}/docs/{path...}", "/projects/{project}/locks/{path...}"
	r := documentRoutes{s}
	Handle(a, Route{ID: "listDocuments", Method: http.MethodGet, Path: "/projects/{project}/docs", Summary: "List a project's documents."}, r.list)
	HandleRaw(a, Route{ID: "getDocument", Method: http.MethodGet, Path: one, Produces: rawBytes, Summary: "Get a document's bytes. Its ETag is their SHA-256."}, r.get)
	HandleRaw(a, Route{ID: "putDocument", Method: http.MethodPut, Path: one, Consumes: rawBytes, Produces: "application/json", Summary: "Create (201) or replace (200) a document."}, r.put)
	Handle(a, Route{ID: "deleteDocument", Method: http.MethodDelete, Path: one, Summary: "Delete a document. Its history is kept."}, r.delete)
	Handle(a, Route{ID: "getLock", Method: http.MethodGet, Path: lock, Summary: "Say whom a document is locked for."}, r.getLock)
	Handle(a, Route{ID: "setLock", Method: http.MethodPut, Path: lock, Summary: "Set whom a document is locked for."}, r.setLock)
	Handle(a, Route{ID: "clearLock", Method: http.MethodDelete, Path: lock, Summary: "Clear a document's lock."},
		func(ctx context.Context, c *auth.Caller, in AtDocument) (Lock, error) {
			return r.setLock(ctx, c, setLock{in, Lock{LockedFor: []string{}}})
		})
}

func (r documentRoutes) list(ctx context.Context, caller *auth.Caller, in listDocuments) (page DocumentPage, _ error) {
	project, err := r.Open(ctx, caller, in.Project)
	if err != nil {
		return page, err
	}
	folder, err := docpath.Folder(in.Prefix)
	if err != nil {
		return page, invalidPath(in.Prefix, err)
	}
	limit := min(cmp.Or(in.Limit, defaultPage), largestPage)
	for d, err := range project.Documents(ctx, store.Page{Folder: folder, Recursive: true, After: in.After, Limit: limit + 1}) {
		if err != nil {
			return page, err
		}
		if len(page.Documents) == limit {
			page.Next = page.Documents[limit-1].Path
			break
		}
		page.Documents = append(page.Documents, showDocument(&d))
	}
	return page, nil
}

func (r documentRoutes) get(x Exchange, in getDocument) error {
	project, path, err := in.Open(x.Context(), r.Service, x.Caller)
	if err != nil {
		return err
	}
	d, err := project.Get(x.Context(), path)
	if err == nil {
		err = project.NoteRead(d.Version)
	}
	if err != nil {
		return err
	}
	if listsTag(in.IfNoneMatch, d.Hash) {
		x.Writer.Header().Set("ETag", strconv.Quote(d.Hash))
		x.Writer.WriteHeader(http.StatusNotModified)
		return nil
	}
	return x.Download(&d.Document)
}

// Download answers with a document's bytes as a file to save, whatever its
// name says, so that a browser never shows or runs it.
func (x Exchange) Download(d *store.Document) error {
	header := x.Writer.Header()
	header.Set("ETag", strconv.Quote(d.Hash))
	header.Set("Content-Type", rawBytes)
	header.Set("Content-Length", strconv.Itoa(len(d.Content)))
	header.Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": path.Base(d.Path)}))
	_, err := x.Writer.Write(d.Content)
	return err
}

func (r documentRoutes) put(x Exchange, in changeDocument) error {
	project, path, err := in.Open(x.Context(), r.Service, x.Caller)
	if err != nil {
		return err
	}
	content, err := readDocument(x.Request)
	if err != nil {
		return err
	}
	result, err := project.WriteOne(x.Context(), document.Write{Path: path, Make: func(current *document.Document) ([]byte, error) {
		return content, in.expect(current, path)
	}})
	if err != nil {
		return err
	}
	x.Writer.Header().Set("ETag", strconv.Quote(result.After.Hash))
	shown, status := showDocument(&result.After.Document), http.StatusOK
	if shown.Note = result.Note; result.Before == nil {
		status = http.StatusCreated
	}
	return x.JSON(status, shown)
}

func readDocument(r *http.Request) ([]byte, error) {
	// The bytes are stored as they come, so these would store something other than the document.
	if r.Header.Get("Content-Range") != "" || cmp.Or(r.Header.Get("Content-Encoding"), "identity") != "identity" {
		return nil, invalid("Send the whole document as it is, without Content-Range or Content-Encoding.")
	}
	var content []byte
	var err error
	if r.ContentLength <= document.MaxBytes {
		content, err = io.ReadAll(io.LimitReader(r.Body, document.MaxBytes+1))
	}
	if max(r.ContentLength, int64(len(content))) > document.MaxBytes {
		return nil, fault.New(fault.TooLarge, "The document is larger than the limit of 8 MiB. Split it into several documents.")
	}
	return content, err
}

func (r documentRoutes) delete(ctx context.Context, caller *auth.Caller, in changeDocument) (None, error) {
	project, path, err := in.Open(ctx, r.Service, caller)
	if err != nil {
		return None{}, err
	}
	_, err = project.WriteOne(ctx, document.Write{Path: path, Make: func(current *document.Document) ([]byte, error) {
		if current == nil {
			return nil, document.NotFound(path)
		}
		return nil, cmp.Or(in.expect(current, path), document.Delete)
	}})
	return None{}, err
}

// expect holds the request's conditions against the current document.
func (in changeDocument) expect(current *document.Document, path string) error {
	switch {
	case current == nil:
		return document.Expect(nil, path, in.IfMatch)
	case listsTag(in.IfNoneMatch, current.Hash):
		return fault.New(fault.Conflict, "The document %q exists already.", path)
	case in.IfMatch == "":
		return fault.New(fault.PreconditionRequired, "The document %q exists. Send its ETag as If-Match, or * to change whatever is there.", path)
	case listsTag(in.IfMatch, current.Hash):
		return nil
	}
	return document.Expect(current, path, in.IfMatch)
}

// listsTag reports whether a conditional header names the hash. A proxy that
// compresses an answer marks its tag as weak, and it is the same hash still.
func listsTag(header, hash string) bool {
	for tag := range strings.SplitSeq(header, ",") {
		if tag = strings.TrimSpace(tag); tag == "*" || strings.Trim(strings.TrimPrefix(tag, "W/"), `"`) == hash {
			return true
		}
	}
	return false
}

func (r documentRoutes) getLock(ctx context.Context, caller *auth.Caller, in AtDocument) (Lock, error) {
	project, path, err := in.Open(ctx, r.Service, caller)
	if err != nil {
		return Lock{}, err
	}
	d, err := project.Get(ctx, path)
	if err != nil {
		return Lock{}, err
	}
	return Lock{d.LockedFor}, nil
}

func (r documentRoutes) setLock(ctx context.Context, caller *auth.Caller, in setLock) (Lock, error) {
	project, path, err := in.Open(ctx, r.Service, caller)
	if err != nil {
		return Lock{}, err
	}
	if in.Body.LockedFor == nil {
		return Lock{}, invalid(`The body needs lockedFor, such as {"lockedFor": ["AI"]}. An empty list clears the lock.`)
	}
	lockedFor, err := project.SetLock(ctx, path, in.Body.LockedFor)
	return Lock{lockedFor}, err
}

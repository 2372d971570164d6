// Package folder keeps a folder on disk and a project in step: it is push, pull
// and share.
//
// For each path it remembers the hash on which the two sides last agreed. A side
// that differs from that hash has changed, and when both have, the disk's version
// keeps the name and the other becomes a conflict copy. Every write to either
// side names the version that it expects to replace, so none replaces a change
// that it has not seen.
package folder

import (
	"context"

	"github.com/postern-mcp/postern/server/fault"
	"github.com/postern-mcp/postern/server/folder/carry"
)

// Project is the documents of one project.
type Project interface {
	// Changes lists the documents that changed after a cursor. It lists them all
	// if the cursor is empty or cannot be followed. With wait, it holds back an
	// empty answer for a while.
	Changes(ctx context.Context, cursor string, wait bool) (Listing, error)
	// Upload applies the files in order, each on its own terms, and returns an
	// outcome for each.
	Upload(ctx context.Context, files []File) ([]Outcome, error)
	// Download returns those of the documents that exist, or as many as fit in
	// one answer.
	Download(ctx context.Context, paths []string) ([]File, error)
	// Unknown returns the paths whose history does not have the given hash, at
	// the given version or a later one.
	Unknown(ctx context.Context, versions []Entry) ([]string, error)
}

// Entry is a document without its content. Its Hash is "" if it is deleted.
type Entry struct {
	Path    string `json:"path"`
	Hash    string `json:"hash,omitempty"`
	Size    int64  `json:"size,omitzero"`
	Version int64  `json:"version,omitzero"`
}

// Listing is the state of some or all of a project's documents.
type Listing struct {
	// ProjectID tells the project from any other, in any store.
	ProjectID string `json:"projectId"`
	Cursor    string `json:"cursor"`
	// Complete says that any document that is not listed does not exist.
	Complete  bool    `json:"complete"`
	Documents []Entry `json:"documents"`
}

// File is a document on its way in either direction.
type File struct {
	Path string `json:"path"`
	// IfMatch is the hash that an upload replaces. Without one, it only creates.
	IfMatch string `json:"ifMatch,omitempty"`
	Delete  bool   `json:"delete,omitzero"`
	Content []byte `json:"-"`
}

// Share is what a project is told of the folder that it is kept in step with.
type Share struct {
	// Holder tells one folder's share from another's.
	Holder string      `json:"holder"`
	Rules  carry.Rules `json:"rules"`
}

// Outcome is the hash and version that an uploaded file now has, or why it was refused.
type Outcome struct {
	Hash    string     `json:"hash,omitempty"`
	Version int64      `json:"version,omitzero"`
	Code    fault.Code `json:"code,omitempty"`
	Message string     `json:"message,omitempty"`
}

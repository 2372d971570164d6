package api

import (
	"context"
	"net/http"
	"time"

	"github.com/postern-mcp/postern/server/auth"
	"github.com/postern-mcp/postern/server/history"
)

// Restoring names the version to bring back.
type Restoring struct {
	Version int64  `json:"version,omitzero" jsonschema:"By default, the last one before the newest."`
	Hash    string `json:"expectedContentHash,omitempty" jsonschema:"The current document's hash. Leave it out if the document is deleted."`
}

// Pruning says which versions to remove.
type Pruning struct {
	Before time.Time `json:"before" jsonschema:"Versions that were replaced before this time are removed."`
	DryRun bool      `json:"dryRun,omitzero" jsonschema:"Only count them."`
}

// RollingBack says how much of a credential's work to undo.
type RollingBack struct {
	Since  time.Time `json:"since,omitzero" jsonschema:"Only what it wrote from this time on."`
	DryRun bool      `json:"dryRun,omitzero" jsonschema:"Only show what would be done."`
}

type (
	listVersions struct {
		AtDocument
		Below int64 `query:"below" doc:"Only the versions with a lower number."`
		Limit int   `query:"limit" doc:"200 by default, and at most 1,000."`
	}
	listDeleted struct {
		InProject
		Prefix string `query:"prefix" doc:"Only the documents under this folder."`
		After  string `query:"after" doc:"Only the paths that sort after this one."`
		Limit  int    `query:"limit" doc:"200 by default, and at most 1,000."`
	}
	getVersion struct {
		AtDocument
		Version int64 `path:"version"`
	}
	getDiff struct {
		AtDocument
		From int64 `query:"from" doc:"By default, the version before to."`
		To   int64 `query:"to" doc:"By default, the newest version."`
	}
	restore struct {
		AtDocument
		Body Restoring
	}
	prune struct {
		InProject
		Body Pruning
	}
	rollBack struct {
		ID   string `path:"id" doc:"The id of a token or an OAuth grant."`
		Body RollingBack
	}
)

// AddHistory adds the routes of documents' earlier versions.
func (a *API) AddHistory(s *history.Service) {
	const project = "/projects/{project}"
	Handle(a, Route{ID: "listVersions", Method: http.MethodGet, Path: project + "/history/{path...}", Summary: "List a document's versions, newest first."},
		func(ctx context.Context, c *auth.Caller, in listVersions) ([]history.Version, error) {
			return s.Log(ctx, c, in.Project, in.Path, in.Below, in.Limit)
		})
	Handle(a, Route{ID: "listDeleted", Method: http.MethodGet, Path: project + "/deleted", Summary: "List the deleted documents that can be restored."},
		func(ctx context.Context, c *auth.Caller, in listDeleted) ([]history.Version, error) {
			return s.Deleted(ctx, c, in.Project, in.Prefix, in.After, in.Limit)
		})
	HandleRaw(a, Route{ID: "getVersion", Method: http.MethodGet, Path: project + "/versions/{version}/{path...}", Produces: rawBytes, Summary: "Get a document's bytes at one version."},
		func(x Exchange, in getVersion) error {
			d, err := s.Content(x.Context(), x.Caller, in.Project, in.Path, in.Version)
			if err != nil {
				return err
			}
			return x.Download(&d.Document)
		})
	Handle(a, Route{ID: "diffVersions", Method: http.MethodGet, Path: project + "/diff/{path...}", Summary: "Compare two versions of a document."},
		func(ctx context.Context, c *auth.Caller, in getDiff) (history.Difference, error) {
			return s.Diff(ctx, c, in.Project, in.Path, in.From, in.To)
		})
	Handle(a, Route{ID: "restoreVersion", Method: http.MethodPost, Path: project + "/restore/{path...}", Summary: "Write an earlier version as the newest."},
		func(ctx context.Context, c *auth.Caller, in restore) (history.Version, error) {
			return s.Restore(ctx, c, in.Project, in.Path, in.Body.Version, in.Body.Hash)
		})
	Handle(a, Route{ID: "purgeDocument", Method: http.MethodDelete, Path: project + "/history/{path...}", Summary: "Remove a document and all its history for good."},
		func(ctx context.Context, c *auth.Caller, in AtDocument) (history.Removed, error) {
			return s.Purge(ctx, c, in.Project, in.Path)
		})
	Handle(a, Route{ID: "pruneHistory", Method: http.MethodPost, Path: project + "/prune", Summary: "Remove old versions for good."},
		func(ctx context.Context, c *auth.Caller, in prune) (history.Removed, error) {
			if in.Body.Before.IsZero() {
				return history.Removed{}, invalid(`The body needs before, such as {"before": "2027-01-31T09:00:00Z"}.`)
			}
			return s.Prune(ctx, c, in.Project, in.Body.Before, in.Body.DryRun)
		})
	Handle(a, Route{ID: "rollBack", Method: http.MethodPost, Path: "/tokens/{id}/rollback", Summary: "Undo what a token or an OAuth grant wrote."},
		func(ctx context.Context, c *auth.Caller, in rollBack) (history.Rollback, error) {
			return s.RollBack(ctx, c, in.ID, in.Body.Since, in.Body.DryRun)
		})
}

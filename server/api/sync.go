package api

import (
	"context"
	"io"
	"net/http"
	"strconv"

	"github.com/postern-mcp/postern/server/auth"
	"github.com/postern-mcp/postern/server/folder"
	"github.com/postern-mcp/postern/server/folder/host"
)

type (
	listChanges struct {
		InProject
		Cursor string `query:"cursor" doc:"The cursor of the last answer. Without one, every document is listed."`
		Wait   bool   `query:"wait" doc:"Wait up to 20 seconds for a change."`
	}
	projectBody[T any] struct {
		InProject
		Body T
	}
	ofHolder struct {
		InProject
		Holder string `path:"holder" doc:"The holder that the share was set with."`
	}
)

func (in InProject) projectName() string { return in.Project }

// hosted opens the input's project for a route.
func hosted[In interface{ projectName() string }, Out any](
	s *host.Service, do func(context.Context, *host.Project, In) (Out, error),
) func(context.Context, *auth.Caller, In) (Out, error) {
	return func(ctx context.Context, caller *auth.Caller, in In) (none Out, _ error) {
		project, err := s.Open(ctx, caller, in.projectName())
		if err != nil {
			return none, err
		}
		return do(ctx, project, in)
	}
}

// AddSync adds the routes of push, pull and share.
func (a *API) AddSync(s *host.Service) {
	const (
		sync, share = "/projects/{project}/sync", "/projects/{project}/share"
		bundle      = " A bundle is one line with a JSON array of {path, size, ifMatch, delete}, then the contents end to end."
	)
	Handle(a, Route{ID: "listChanges", Method: http.MethodGet, Path: sync + "/changes", Summary: "List the hashes of the documents that changed after a cursor."},
		hosted(s, func(ctx context.Context, p *host.Project, in listChanges) (folder.Listing, error) {
			return p.Changes(ctx, in.Cursor, in.Wait)
		}))
	HandleRaw(a, Route{
		ID: "uploadDocuments", Method: http.MethodPost, Path: sync + "/upload", Consumes: folder.BundleType, Produces: "application/json",
		Summary: "Write or delete up to 1,000 documents, and get {hash, version} or {code, message} for each." + bundle,
	}, func(x Exchange, in InProject) error { return upload(s, x, in) })
	HandleRaw(a, Route{
		ID: "downloadDocuments", Method: http.MethodPost, Path: sync + "/download", Produces: folder.BundleType,
		Summary: "Get up to 1,000 documents, or the first 8 MiB of them." + bundle,
	}, func(x Exchange, in projectBody[[]string]) error { return download(s, x, in) })
	Handle(a, Route{ID: "findUnknownVersions", Method: http.MethodPost, Path: sync + "/unknown", Summary: "List the paths whose history lacks the given hash from the given version on."},
		hosted(s, func(ctx context.Context, p *host.Project, in projectBody[[]folder.Entry]) ([]string, error) {
			return p.Unknown(ctx, in.Body)
		}))

	Handle(a, Route{ID: "setShare", Method: http.MethodPut, Path: share, Summary: "Tie a project to a folder. The doors then refuse writes that the folder would not carry."},
		hosted(s, func(ctx context.Context, p *host.Project, in projectBody[folder.Share]) (None, error) {
			return None{}, p.SetShare(ctx, in.Body)
		}))
	Handle(a, Route{ID: "deleteShare", Method: http.MethodDelete, Path: share, Summary: "Untie a project from its folder."},
		hosted(s, func(ctx context.Context, p *host.Project, _ InProject) (None, error) {
			return None{}, p.DeleteShare(ctx)
		}))
	Handle(a, Route{ID: "renewShare", Method: http.MethodPut, Path: share + "/running/{holder}", Summary: "Say that a share is running. The answer comes when it is time to say so again."},
		hosted(s, func(ctx context.Context, p *host.Project, in ofHolder) (None, error) {
			return None{}, p.Heartbeat(ctx, in.Holder)
		}))
	Handle(a, Route{ID: "stopShare", Method: http.MethodDelete, Path: share + "/running/{holder}", Summary: "Say that a share has stopped."},
		hosted(s, func(ctx context.Context, p *host.Project, in ofHolder) (None, error) {
			return None{}, p.StopShare(ctx, in.Holder)
		}))
}

func upload(s *host.Service, x Exchange, in InProject) error {
	project, err := s.Open(x.Context(), x.Caller, in.Project)
	if err != nil {
		return err
	}
	files, err := folder.ReadBundle(x.Body, x.ContentLength)
	if err != nil {
		return err
	}
	outcomes, err := project.Upload(x.Context(), files)
	if err != nil {
		return err
	}
	return x.JSON(http.StatusOK, outcomes)
}

func download(s *host.Service, x Exchange, in projectBody[[]string]) error {
	project, err := s.Open(x.Context(), x.Caller, in.Project)
	if err != nil {
		return err
	}
	files, err := project.Download(x.Context(), in.Body)
	if err != nil {
		return err
	}
	bundle, length, err := folder.EncodeBundle(files)
	if err != nil {
		return err
	}
	x.Writer.Header().Set("Content-Type", folder.BundleType)
	x.Writer.Header().Set("Content-Length", strconv.FormatInt(length, 10))
	_, err = io.Copy(x.Writer, bundle)
	return err
}

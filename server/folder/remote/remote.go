// Package remote reaches a project's documents through a server's API.
package remote

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"strconv"

	"github.com/go-json-experiment/json"

	"github.com/postern-mcp/postern/server/client"
	"github.com/postern-mcp/postern/server/fault"
	"github.com/postern-mcp/postern/server/folder"
)

// Project is a [folder.Project] on a server.
type Project struct {
	Client *client.Client
	Name   string
}

// OutageError is a failure that says nothing about the request, which may
// succeed later.
type OutageError struct{ error }

func (e OutageError) Unwrap() error { return e.error }

// Classify marks the error of an API call as an [OutageError] if it is one.
func Classify(err error) error {
	code := fault.CodeOf(err)
	if err != nil && (code == "" || code == fault.Unavailable || code == fault.RateLimited) {
		return OutageError{err}
	}
	return err
}

func (p Project) route(segments ...string) string {
	return client.Path(append([]string{"projects", p.Name}, segments...)...)
}

// Changes implements [folder.Project].
func (p Project) Changes(ctx context.Context, cursor string, wait bool) (folder.Listing, error) {
	query := client.Query("cursor", cursor, "wait", strconv.FormatBool(wait))
	listing, err := client.Get[folder.Listing](ctx, p.Client, p.route("sync", "changes")+query)
	return listing, Classify(err)
}

// Upload implements [folder.Project].
func (p Project) Upload(ctx context.Context, files []folder.File) (outcomes []folder.Outcome, err error) {
	body, length, err := folder.EncodeBundle(files)
	if err != nil {
		return nil, err
	}
	header := http.Header{"Content-Type": {folder.BundleType}, "Content-Length": {strconv.FormatInt(length, 10)}}
	response, err := p.Client.Do(ctx, http.MethodPost, p.route("sync", "upload"), header, body)
	if err == nil {
		err = errors.Join(json.UnmarshalRead(response.Body, &outcomes), response.Body.Close())
	}
	return outcomes, Classify(err)
}

// Download implements [folder.Project].
func (p Project) Download(ctx context.Context, paths []string) ([]folder.File, error) {
	request, err := json.Marshal(paths)
	if err != nil {
		return nil, err
	}
	header := http.Header{"Content-Type": {"application/json"}}
	response, err := p.Client.Do(ctx, http.MethodPost, p.route("sync", "download"), header, bytes.NewReader(request))
	if err != nil {
		return nil, Classify(err)
	}
	defer response.Body.Close()
	files, err := folder.ReadBundle(response.Body, response.ContentLength)
	return files, Classify(err)
}

// Unknown implements [folder.Project].
func (p Project) Unknown(ctx context.Context, versions []folder.Entry) ([]string, error) {
	paths, err := client.Call[[]string](ctx, p.Client, http.MethodPost, p.route("sync", "unknown"), versions)
	return paths, Classify(err)
}

// SetShare ties the project to a folder.
func (p Project) SetShare(ctx context.Context, share folder.Share) error {
	return Classify(p.Client.Send(ctx, http.MethodPut, p.route("share"), share))
}

// Heartbeat says that the share is running, and returns when the next is due.
func (p Project) Heartbeat(ctx context.Context, holder string) error {
	return Classify(p.Client.Send(ctx, http.MethodPut, p.route("share", "running", holder), nil))
}

// StopShare says that the share is no longer running.
func (p Project) StopShare(ctx context.Context, holder string) error {
	return p.Client.Send(ctx, http.MethodDelete, p.route("share", "running", holder), nil)
}

// DeleteShare unties the project from its folder.
func (p Project) DeleteShare(ctx context.Context) error {
	return p.Client.Send(ctx, http.MethodDelete, p.route("share"), nil)
}

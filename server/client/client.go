// Package client calls Postern's API. A refusal comes back as a *fault.Error
// with the server's code and message.
package client

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/postern-mcp/postern/compiler"
	"github.com/postern-mcp/postern/server/fault"
)

// Client speaks to one tenant of one server with one credential.
type Client struct {
	// URL is the server's, without a trailing slash.
	URL    string
	Tenant string

	token string
	http  *http.Client
}

// New returns a client for the server at serverURL.
func New(serverURL, tenant, token string) *Client {
	// A redirect would turn a write into a GET that seems to succeed.
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &Client{URL: strings.TrimRight(serverURL, "/"), Tenant: tenant, token: token, http: &http.Client{CheckRedirect: stay}}
}

// Path joins segments into a route below the API's root. Each is escaped
// whole, so a document's path is one segment.
func Path(segments ...string) string {
	var path strings.Builder
	for _, segment := range segments {
		path.WriteString("/" + url.PathEscape(segment))
	}
	return path.String()
}

// Query returns a query string, with its "?", from names and values in turn.
// Empty values are left out.
func Query(namesAndValues ...string) string {
	values := url.Values{}
	for i := 0; i+1 < len(namesAndValues); i += 2 {
		if value := namesAndValues[i+1]; value != "" {
			values.Add(namesAndValues[i], value)
		}
	}
	if len(values) == 0 {
		return ""
	}
	return "?" + values.Encode()
}

// Do sends any bytes to a route made by Path and Query. If the status is 2xx
// the caller must close the response's body.
func (c *Client) Do(ctx context.Context, method, route string, header http.Header, body io.Reader) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, c.URL+Path("brain", c.Tenant, "api")+route, body)
	if err != nil {
		return nil, err
	}
	if header != nil {
		request.Header = header.Clone()
		if length, err := strconv.ParseInt(header.Get("Content-Length"), 10, 64); err == nil {
			request.ContentLength = length
		}
	}
	request.Header.Set("Authorization", "Bearer "+c.token)
	response, err := c.http.Do(request)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return nil, fmt.Errorf("cannot reach the server at %s: %w", c.URL, failure.Err)
	}
	if err != nil || response.StatusCode/100 == 2 {
		return response, err
	}
	defer response.Body.Close()
	return nil, c.refusal(response)
}

func (c *Client) refusal(response *http.Response) error {
	var problem struct {
		Code    fault.Code       `json:"code"`
		Detail  string           `json:"detail"`
		Defects compiler.Defects `json:"defects"`
	}
	if json.UnmarshalRead(response.Body, &problem) != nil || problem.Code == "" {
		return fmt.Errorf("%s answered %s, and not as Postern's API does; check the URL", c.URL, response.Status)
	}
	refusal := &fault.Error{Code: problem.Code, Message: problem.Detail}
	if len(problem.Defects) > 0 {
		refusal.Cause = problem.Defects
	}
	return refusal
}

// Call sends body, unless it is nil, as JSON and decodes the answer.
func Call[Out any](ctx context.Context, c *Client, method, route string, body any) (Out, error) {
	var out Out
	var encoded []byte
	header := http.Header{}
	if body != nil {
		var err error
		if encoded, err = json.Marshal(body); err != nil {
			return out, err
		}
		header.Set("Content-Type", "application/json")
	}
	response, err := c.Do(ctx, method, route, header, bytes.NewReader(encoded))
	if err != nil {
		return out, err
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusNoContent {
		return out, nil
	}
	if err := json.UnmarshalRead(response.Body, &out); err != nil {
		return out, fmt.Errorf("read the answer of %s: %w", c.URL, err)
	}
	return out, nil
}

// Get is Call for a GET.
func Get[Out any](ctx context.Context, c *Client, route string) (Out, error) {
	return Call[Out](ctx, c, http.MethodGet, route, nil)
}

// Send is Call for a request whose answer does not matter.
func (c *Client) Send(ctx context.Context, method, route string, body any) error {
	_, err := Call[struct{}](ctx, c, method, route, body)
	return err
}

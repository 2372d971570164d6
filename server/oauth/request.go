package oauth

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"

	"github.com/postern-mcp/postern/server/oauth/registration"
	"github.com/postern-mcp/postern/server/replica"
	"github.com/postern-mcp/postern/server/web"
	"github.com/postern-mcp/postern/store"
)

// request is an authorization request whose client may be answered at its redirect.
type request struct {
	query  url.Values
	client store.OAuthClient
	// publisher is the host of the client's metadata document, if it has one.
	publisher string
	redirect  registration.Redirect
}

func badRequest(title, quote, format string, args ...any) *web.Notice {
	return &web.Notice{Status: http.StatusBadRequest, Title: title, Text: fmt.Sprintf(format, args...), Quote: fmt.Sprintf("%.200s", quote)}
}

// errSignInFirst keeps strangers from having the server fetch a URL of their choice.
var errSignInFirst = errors.New("a client's document is fetched only for a person who is signed in")

// readRequest finds the client and the redirect. Its errors are for the
// person, since there is nowhere yet that is safe to send them.
func (s *Service) readRequest(ctx context.Context, tenant *replica.Tenant, rawQuery string, signedIn bool) (*request, error) {
	query, err := url.ParseQuery(rawQuery)
	if err != nil || len(query["client_id"]) != 1 || len(query["redirect_uri"]) > 1 {
		return nil, badRequest("This request is malformed", "", "It needs one client_id and one redirect_uri. Start again from your application.")
	}
	r := &request{query: query}
	if id := query.Get("client_id"); registration.IsDocumentURL(id) {
		err = s.findPublished(ctx, r, id, signedIn)
	} else if r.client, err = tenant.Store().OAuthClient(ctx, tenant.Name, id, s.now()); errors.Is(err, store.ErrNotFound) {
		err = badRequest("This application is not registered", "",
			"Its registration has expired or was removed. In the application, clear this server's sign-in, or remove the server and add it again.")
	}
	if err != nil {
		return nil, err
	}
	uri := query.Get("redirect_uri")
	if uri == "" && len(r.client.RedirectURIs) == 1 {
		uri = r.client.RedirectURIs[0]
	}
	if r.redirect, err = registration.ParseRedirect(uri); err != nil || !r.redirect.Among(r.client.RedirectURIs) {
		return nil, badRequest("This redirect is not allowed", uri,
			"The application asked to be answered at an address that it has not registered, so nothing was sent there.")
	}
	return r, nil
}

func (s *Service) findPublished(ctx context.Context, r *request, id string, signedIn bool) (err error) {
	var metadata registration.Metadata
	if r.publisher, err = registration.DocumentHost(id); err == nil {
		if !signedIn {
			return errSignInFirst
		}
		metadata, err = s.Documents.Fetch(ctx, id)
	}
	if err != nil {
		return badRequest("This application cannot be identified", id, "It describes itself at the address below, but %v.", err)
	}
	r.client = store.OAuthClient{ID: id, Name: metadata.Name, RedirectURIs: metadata.RedirectURIs}
	return nil
}

// s256Challenge is a SHA-256 in unpadded base64url.
var s256Challenge = regexp.MustCompile(`^[A-Za-z0-9_-]{43}$`)

// check returns the project that the request is for, or what to tell the client.
func (s *Service) check(tenant string, r *request) (string, *protocolError) {
	if refusal := refuseRepeats(r.query); refusal != nil {
		return "", refusal
	}
	switch responseType := r.query.Get("response_type"); {
	case responseType == "":
		return "", refuse(invalidRequest, "response_type is missing.")
	case responseType != "code":
		return "", refuse(unsupportedResponseType, "response_type must be code.")
	case r.query.Get("code_challenge_method") != "S256" || !s256Challenge.MatchString(r.query.Get("code_challenge")):
		return "", refuse(invalidRequest, "PKCE is required: send a code_challenge of 43 characters, with code_challenge_method S256.")
	}
	project, refusal := s.resourceProject(tenant, r.query["resource"])
	if refusal == nil && project == "" {
		refusal = s.wrongResource(tenant)
	}
	return project, refusal
}

// refuseRepeats holds a request to RFC 6749 3.1, to which RFC 8707 makes one exception.
func refuseRepeats(parameters url.Values) *protocolError {
	for name, values := range parameters {
		if len(values) > 1 && name != "resource" {
			return refuse(invalidRequest, "The parameter %.40s is given more than once.", name)
		}
	}
	return nil
}

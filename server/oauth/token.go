package oauth

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"regexp"
	"time"

	"github.com/labstack/echo/v4"
	"golang.org/x/oauth2"

	"github.com/postern-mcp/postern/server/audit"
	"github.com/postern-mcp/postern/server/auth"
	"github.com/postern-mcp/postern/server/oauth/registration"
	"github.com/postern-mcp/postern/server/replica"
	"github.com/postern-mcp/postern/server/secret"
	"github.com/postern-mcp/postern/server/web"
	"github.com/postern-mcp/postern/store"
)

const maxTokenRequest = 16 << 10

// clientCall is a request from a client to the token or the revocation endpoint.
type clientCall struct {
	tenant  *replica.Tenant
	form    url.Values
	address string
	// clientID is "" if the client did not name itself.
	clientID, clientSecret string
}

func (s *Service) readCall(c echo.Context) (*clientCall, error) {
	tenant, err := s.signin.Tenant(c)
	if err != nil {
		return nil, err
	}
	r := c.Request()
	r.Body = http.MaxBytesReader(c.Response(), r.Body, maxTokenRequest)
	if err := r.ParseForm(); err != nil {
		return nil, web.UnreadableForm(err)
	}
	if len(r.PostForm) == 0 {
		return nil, refuse(invalidRequest, "Send the parameters in the body, as application/x-www-form-urlencoded.")
	}
	if refusal := refuseRepeats(r.PostForm); refusal != nil {
		return nil, refusal
	}
	call := &clientCall{tenant, r.PostForm, c.RealIP(), r.PostForm.Get("client_id"), r.PostForm.Get("client_secret")}
	if user, password, ok := r.BasicAuth(); ok {
		// RFC 6749 2.3.1 form-encodes both. A secret of ours is the same either way.
		id, _ := url.QueryUnescape(user)
		if call.clientID != "" && call.clientID != id {
			return nil, refuse(invalidRequest, "The header and the body name different clients.")
		}
		call.clientID, call.clientSecret = id, cmp.Or(password, call.clientSecret)
	}
	if call.clientID == "" {
		return call, nil
	}
	return call, s.authenticateClient(r.Context(), call, call.clientID)
}

func (s *Service) authenticateClient(ctx context.Context, call *clientCall, id string) error {
	if registration.IsDocumentURL(id) {
		return nil // it has no secret, and its document was read at consent
	}
	client, err := call.tenant.Store().OAuthClient(ctx, call.tenant.Name, id, s.now())
	if errors.Is(err, store.ErrNotFound) || client.SecretHash != "" && !secret.Equal(client.SecretHash, secret.Hash(call.clientSecret)) {
		return refuse(invalidClient, "The client is unknown, or its secret is wrong.")
	}
	return err
}

// requireClient returns nil if the call comes from the client that a consent was given to.
func (s *Service) requireClient(ctx context.Context, call *clientCall, consent store.Consent) error {
	switch call.clientID {
	case consent.ClientID:
		return nil
	case "":
		return s.authenticateClient(ctx, call, consent.ClientID)
	}
	return refuse(invalidGrant, "That was issued to another client.")
}

// requireResource lets a client leave out the resource, as some do on refresh.
func (s *Service) requireResource(call *clientCall, consent store.Consent) error {
	project, refusal := s.resourceProject(call.tenant.Name, call.form["resource"])
	if refusal != nil {
		return refusal
	}
	if project != "" && project != consent.Project {
		return refuse(invalidTarget, "The grant is for another project's door.")
	}
	return nil
}

func (call *clientCall) record(action, grant string, consent store.Consent) *audit.Record {
	return &audit.Record{
		User: consent.User, Token: grant, Project: consent.Project, Via: audit.ViaOAuth, Address: call.address,
		Action: action, Target: grant, Detail: "client=" + consent.ClientID, Allowed: true,
	}
}

type tokenResponse struct {
	AccessToken  string `json:"access_token"`
	TokenType    string `json:"token_type"`
	ExpiresIn    int64  `json:"expires_in"`
	RefreshToken string `json:"refresh_token"`
	Scope        string `json:"scope"`
}

func (s *Service) token(c echo.Context) error {
	call, err := s.readCall(c)
	if err != nil {
		return err
	}
	var issued pair
	switch call.form.Get("grant_type") {
	case "authorization_code":
		issued, err = s.exchange(c.Request().Context(), call)
	case "refresh_token":
		issued, err = s.refresh(c.Request().Context(), call)
	case "":
		err = refuse(invalidRequest, "grant_type is missing.")
	default:
		err = refuse(unsupportedGrantType, "grant_type must be authorization_code or refresh_token.")
	}
	if err != nil {
		return err
	}
	life := max(issued.accessExpires.Sub(s.now()).Round(time.Second), time.Second)
	return c.JSON(http.StatusOK, tokenResponse{issued.access, "Bearer", int64(life.Seconds()), issued.refresh, scope})
}

var (
	// codeVerifier is as RFC 7636 4.1 has it.
	codeVerifier = regexp.MustCompile(`^[A-Za-z0-9._~-]{43,128}$`)

	errDeadCode = refuse(invalidGrant, "The code is unknown, expired or used.")
)

// provenCode returns the call's code, once the caller has shown that it is theirs.
func (s *Service) provenCode(ctx context.Context, call *clientCall) (code store.OAuthCode, err error) {
	verifier := call.form.Get("code_verifier")
	if call.clientID == "" || call.form.Get("code") == "" || verifier == "" {
		return code, refuse(invalidRequest, "client_id, code and code_verifier are required.")
	}
	code, err = call.tenant.Store().OAuthCode(ctx, call.tenant.Name, secret.Hash(call.form.Get("code")))
	switch redirect := call.form.Get("redirect_uri"); {
	case errors.Is(err, store.ErrNotFound), err == nil && !s.now().Before(code.Deadline):
		return code, errDeadCode
	case err != nil:
		return code, err
	case !codeVerifier.MatchString(verifier) || !secret.Equal(oauth2.S256ChallengeFromVerifier(verifier), code.Challenge):
		return code, refuse(invalidGrant, "code_verifier must be the 43 to 128 characters that code_challenge was made from.")
	case redirect != "" && redirect != code.RedirectURI:
		return code, refuse(invalidGrant, "redirect_uri is not the one that the code was sent to.")
	}
	return code, cmp.Or(s.requireClient(ctx, call, code.Consent), s.requireResource(call, code.Consent))
}

func (s *Service) exchange(ctx context.Context, call *clientCall) (pair, error) {
	code, err := s.provenCode(ctx, call)
	if err != nil {
		return pair{}, err
	}
	issued := newPair(call.tenant.Name, secret.New(), secret.New())
	issued.accessExpires = s.accessExpiry(code.Consent)
	err = call.tenant.Change(ctx, func(change *replica.Change) error {
		// Removing its user, project or client since then took the code with it.
		if _, err := change.OAuthCode(ctx, change.Tenant, code.Hash); err != nil {
			return err
		}
		if err := change.RedeemOAuthCode(ctx, code); err != nil {
			return err
		}
		if _, err := s.offer(ctx, call.tenant, code.User, code.Project); err != nil {
			return err
		}
		change.Record(call.record("oauth.grant", code.Grant, code.Consent))
		return change.AddPair(ctx, change.Tenant, issued.stored(code.Grant, 0))
	})
	if refusal, ok := errors.AsType[*noAccessError](err); ok {
		s.noteRefusal(call.tenant, call.record("oauth.grant", code.Grant, code.Consent), refusal.Code, "client="+code.ClientID)
		return pair{}, refuse(invalidGrant, "The person's access to the project ended after they consented.")
	}
	switch {
	case errors.Is(err, store.ErrExists):
		// Two parties held the code and its verifier, so neither keeps the grant (RFC 6749 4.1.2).
		return pair{}, cmp.Or[error](s.endGrant(ctx, call, code.Grant, "its code was used twice"), errDeadCode)
	case errors.Is(err, store.ErrNotFound), errors.Is(err, auth.ErrUnauthenticated):
		return pair{}, errDeadCode
	}
	return issued, err
}

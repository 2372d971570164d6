package oauth

import (
	"context"
	"errors"
	"net/http"
	"net/url"

	"github.com/labstack/echo/v4"

	"github.com/postern-mcp/postern/server/audit"
	"github.com/postern-mcp/postern/server/auth"
	"github.com/postern-mcp/postern/server/fault"
	"github.com/postern-mcp/postern/server/policy"
	"github.com/postern-mcp/postern/server/replica"
	"github.com/postern-mcp/postern/server/secret"
	"github.com/postern-mcp/postern/server/signin"
	"github.com/postern-mcp/postern/server/web"
	"github.com/postern-mcp/postern/store"
)

// authorize shows the consent page, and takes its form. The form carries the
// whole request, which is checked again, so nothing is stored before consent.
func (s *Service) authorize(c echo.Context) error {
	ctx, posted := c.Request().Context(), c.Request().Method == http.MethodPost
	tenant, err := s.signin.Tenant(c)
	if err != nil {
		return err
	}
	session, err := s.signin.Session(c, tenant, audit.ViaOAuth)
	if err != nil {
		return err
	}
	rawQuery := c.QueryString()
	if posted {
		if session == nil {
			return s.signin.SendToSignIn(c, tenant.Name)
		}
		rawQuery = c.Request().PostForm.Get("request")
	}
	r, err := s.readRequest(ctx, tenant, rawQuery, session != nil)
	if errors.Is(err, errSignInFirst) {
		return s.signin.SendToSignIn(c, tenant.Name)
	}
	if err != nil {
		return err
	}
	project, refusal := s.check(tenant.Name, r)
	switch {
	// Anyone can register a web site, so only a signed-in person is sent to one (RFC 9700 4.11.2).
	case refusal != nil && (session != nil || r.redirect.Local()):
		return s.answer(c, tenant.Name, r, refusal.parameters())
	case session == nil:
		return s.signin.SendToSignIn(c, tenant.Name)
	case posted:
		return s.decide(c, session, r, project)
	}
	return s.showConsent(c, session, r, project)
}

func (e *protocolError) parameters() url.Values {
	return url.Values{"error": {e.Code}, "error_description": {e.Description}}
}

// answer sends the browser back to the client.
func (s *Service) answer(c echo.Context, tenant string, r *request, parameters url.Values) error {
	parameters.Set("iss", s.issuer(tenant))
	if state := r.query.Get("state"); state != "" {
		parameters.Set("state", state)
	}
	return c.Redirect(http.StatusSeeOther, r.redirect.With(parameters))
}

func (s *Service) decide(c echo.Context, session *signin.Session, r *request, project string) error {
	tenant := session.Caller.Tenant.Name
	switch c.Request().PostForm.Get("decision") {
	case "deny":
		return s.answer(c, tenant, r, refuse(accessDenied, "The person did not give access.").parameters())
	case "allow":
		code, err := s.consent(c.Request().Context(), session, r, project)
		if refusal, ok := errors.AsType[*noAccessError](err); ok {
			return s.showRefusal(c, session, r, refusal)
		}
		if err != nil {
			return err
		}
		return s.answer(c, tenant, r, url.Values{"code": {code}})
	}
	return fault.New(fault.InvalidArgument, "The decision must be allow or deny.")
}

// consent records the person's leave, and returns the code that collects it.
func (s *Service) consent(ctx context.Context, session *signin.Session, r *request, project string) (string, error) {
	code, now := secret.New(), s.now()
	stored := store.OAuthCode{
		Hash: secret.Hash(code), Challenge: r.query.Get("code_challenge"), Grant: secret.ID(store.OAuthGrantPrefix), Deadline: now.Add(codeLife),
		Consent: store.Consent{
			User: session.Caller.User, Project: project, ClientID: r.client.ID, ClientName: r.client.Name,
			RedirectURI: r.redirect.URI, Expires: session.SignedIn.Add(grantLife),
		},
	}
	return code, session.Caller.Change(ctx, func(change *replica.Change, person *auth.Caller) error {
		if _, err := s.offerTo(ctx, person, project); err != nil {
			return err
		}
		if err := change.KeepOAuthClient(ctx, r.client.ID, now.Add(usedClientLife)); err != nil {
			return err
		}
		record := person.Record(string(policy.Consent), project)
		record.Target, record.Detail = stored.Grant, "client="+r.client.ID+" redirect="+r.redirect.Host()
		change.Record(record)
		return change.AddOAuthCode(ctx, stored, now)
	})
}

// consentView fills the consent page, and the page that says why there can be no consent.
type consentView struct {
	Action, Request, FormToken, SignOut string
	User, Project                       string

	// Client is the name that the client gave, unless Vouched says that an admin did.
	Client    string
	Vouched   bool
	Publisher string
	Redirect  string
	Local     bool

	Offer   offer
	Until   string
	Refusal *noAccessError
}

var (
	consentPage = web.NewPage[consentView](pages, "pages/consent.html", "pages/parts.html")
	refusalPage = web.NewPage[consentView](pages, "pages/refusal.html", "pages/parts.html")
)

func newConsentView(session *signin.Session, r *request, project string) consentView {
	tenant, query := session.Caller.Tenant.Name, r.query.Encode()
	action := web.TenantPath(tenant) + "/oauth/authorize"
	return consentView{
		Action: action, Request: query, FormToken: session.FormToken, SignOut: signin.SignOutPath(tenant, action+"?"+query),
		User: session.Caller.User, Project: project,
		Client: r.client.Name, Vouched: r.client.CreatedBy != "", Publisher: r.publisher,
		Redirect: r.redirect.Host(), Local: r.redirect.Local(),
		Until: session.SignedIn.Add(grantLife).UTC().Format("2 January 2006"),
	}
}

func (s *Service) showConsent(c echo.Context, session *signin.Session, r *request, project string) (err error) {
	view := newConsentView(session, r, project)
	view.Offer, err = s.offerTo(c.Request().Context(), session.Caller, project)
	if refusal, ok := errors.AsType[*noAccessError](err); ok {
		return s.showRefusal(c, session, r, refusal)
	}
	if err != nil {
		return err
	}
	return consentPage.Render(c, http.StatusOK, view)
}

func (s *Service) showRefusal(c echo.Context, session *signin.Session, r *request, refusal *noAccessError) error {
	s.noteRefusal(session.Caller.Tenant, session.Caller.Record(string(policy.Consent), refusal.Project), refusal.Code, "client="+r.client.ID)
	view := newConsentView(session, r, refusal.Project)
	view.Refusal = refusal
	return refusalPage.Render(c, http.StatusForbidden, view)
}

func (s *Service) noteRefusal(tenant *replica.Tenant, record *audit.Record, code fault.Code, detail string) {
	record.Allowed, record.Code, record.Detail = false, string(code), detail
	_ = s.log.Note(tenant.Name, record) // the request is refused either way
}

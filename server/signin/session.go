package signin

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/postern-mcp/postern/server/audit"
	"github.com/postern-mcp/postern/server/auth"
	"github.com/postern-mcp/postern/server/policy"
	"github.com/postern-mcp/postern/server/replica"
	"github.com/postern-mcp/postern/server/secret"
	"github.com/postern-mcp/postern/server/web"
	"github.com/postern-mcp/postern/store"
)

const sessionLife = 12 * time.Hour

// A request that changes anything carries [Session.FormToken] in this field or this header.
const (
	FormField  = "form_token"
	FormHeader = "X-Form-Token"
)

// Session is a person who is signed in.
type Session struct {
	Caller *auth.Caller
	// SignedIn is when the person last proved who they are.
	SignedIn time.Time
	// FormToken shows that a form is from a page that was served to this session.
	FormToken string

	hash string
}

const sessionKey = "signin.session"

// SessionOf returns the session of a request that [Service.Require] let through.
func SessionOf(c echo.Context) *Session {
	session, _ := c.Get(sessionKey).(*Session)
	return session
}

// Require is the middleware of pages under /brain/:tenant that need a person.
// It sends anyone else to sign in, and refuses a post without the form token.
// It goes inside [web.Site.Pages].
func (s *Service) Require(via audit.Via) echo.MiddlewareFunc {
	return func(next echo.HandlerFunc) echo.HandlerFunc {
		return func(c echo.Context) error {
			tenant, err := s.Tenant(c)
			if err != nil {
				return err
			}
			session, err := s.Session(c, tenant, via)
			if err != nil {
				return err
			}
			if session == nil {
				return s.SendToSignIn(c, tenant.Name)
			}
			c.Set(sessionKey, session)
			return next(c)
		}
	}
}

func onlyReads(r *http.Request) bool {
	return r.Method == http.MethodGet || r.Method == http.MethodHead
}

// SendToSignIn has the person sign in and come back to the page that they asked for.
func (s *Service) SendToSignIn(c echo.Context, tenant string) error {
	r := c.Request()
	if onlyReads(r) {
		// The route's own spelling of the tenant may differ in case, and cookies' paths do not.
		next := web.TenantPath(tenant) + r.URL.RequestURI()[len(web.TenantPath(tenant)):]
		return c.Redirect(http.StatusSeeOther, s.site.URL+signInPath(tenant, next))
	}
	// A redirect would drop what the person typed.
	return &web.Notice{
		Status: http.StatusForbidden,
		Title:  "You are not signed in",
		Text:   "Your session has ended, so nothing was changed. Sign in from another tab, then go back, copy anything that you typed, and reload.",
		Link:   signInPath(tenant, ""), Label: "Sign in",
	}
}

func (s *Service) sessionCookie(tenant string) web.Cookie {
	return s.site.Cookie("session-"+tenant, web.TenantPath(tenant)+"/")
}

// Session returns the request's session, or nil if it has none that works. A
// post without that session's form token is an error.
func (s *Service) Session(c echo.Context, tenant *replica.Tenant, via audit.Via) (*Session, error) {
	r := c.Request()
	value := s.sessionCookie(tenant.Name).Get(r)
	if value == "" {
		return nil, nil
	}
	session := &Session{hash: secret.Hash(value), FormToken: secret.Derive(value, "form")}
	caller, err := auth.Identify(r.Context(), tenant, sessionSource(session.hash), auth.Origin{Via: via, Address: c.RealIP()})
	if errors.Is(err, auth.ErrUnauthenticated) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	stored, err := loadSession(r.Context(), tenant, session.hash)
	if stored == nil {
		return nil, err
	}
	session.Caller, session.SignedIn = caller, stored.created
	return session, session.checkForm(r)
}

func (s *Session) checkForm(r *http.Request) error {
	if onlyReads(r) {
		return nil
	}
	if err := r.ParseForm(); err != nil {
		return web.UnreadableForm(err)
	}
	if !secret.Equal(cmp.Or(r.Header.Get(FormHeader), r.PostForm.Get(FormField)), s.FormToken) {
		return web.ErrForeignForm
	}
	return nil
}

type cachedSession struct {
	auth.Credential
	created time.Time
}

// SessionPrefix starts the id by which records and versions name a session.
const SessionPrefix = "session_"

func sessionID(hash string) string { return SessionPrefix + hash[:16] }

func sessionSource(hash string) auth.Source {
	return func(ctx context.Context, tenant *replica.Tenant) (*auth.Credential, error) {
		stored, err := loadSession(ctx, tenant, hash)
		if stored == nil {
			return nil, err
		}
		return &stored.Credential, nil
	}
}

// loadSession returns nil for an unknown hash, and does not cache that, as anyone can make one up.
func loadSession(ctx context.Context, tenant *replica.Tenant, hash string) (*cachedSession, error) {
	cached, err := replica.Load(tenant, store.Key{Kind: store.KindSignIn, Name: hash}, func() (*cachedSession, int, error) {
		row, err := tenant.Store().SignIn(ctx, tenant.Name, store.Session, hash)
		if err != nil {
			return nil, 0, err
		}
		facts := policy.Credential{ID: sessionID(hash), Profile: policy.ProfileAccount}
		return &cachedSession{auth.Credential{Credential: facts, User: row.User, Expires: row.Expires}, row.Created}, auth.CredentialBytes, nil
	})
	if errors.Is(err, store.ErrNotFound) {
		return nil, nil
	}
	return cached, err
}

// begin starts a session for the user whom prove names, in place of any that
// the browser had, and sends the browser on to next.
func (s *Service) begin(c echo.Context, tenant *replica.Tenant, method, next string, prove func(*replica.Change) (string, error)) error {
	ctx, cookie, value := c.Request().Context(), s.sessionCookie(tenant.Name), secret.New()
	err := tenant.Change(ctx, func(change *replica.Change) error {
		user, err := prove(change)
		if err != nil {
			return err
		}
		if err := change.DeleteSignIn(ctx, secret.Hash(cookie.Get(c.Request()))); err != nil && !errors.Is(err, store.ErrNotFound) {
			return err
		}
		now, hash := s.Now(), secret.Hash(value)
		record := signInRecord(c, method)
		record.User, record.Token, record.Allowed = user, sessionID(hash), true
		change.Record(record)
		return change.AddSignIn(ctx, store.SignIn{Pass: store.Session, Hash: hash, User: user, Created: now, Expires: now.Add(sessionLife)})
	})
	if err != nil {
		return err
	}
	cookie.Set(c.Response(), value, sessionLife)
	return c.Redirect(http.StatusSeeOther, safeNext(tenant.Name, next))
}

func signInRecord(c echo.Context, method string) *audit.Record {
	return &audit.Record{Via: audit.ViaConsole, Address: c.RealIP(), Action: "session.start", Detail: "method=" + method}
}

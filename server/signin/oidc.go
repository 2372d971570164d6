package signin

import (
	"encoding/base64"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/postern-mcp/postern/server/audit"
	"github.com/postern-mcp/postern/server/auth"
	"github.com/postern-mcp/postern/server/fault"
	"github.com/postern-mcp/postern/server/replica"
	"github.com/postern-mcp/postern/server/secret"
	"github.com/postern-mcp/postern/server/signin/provider"
	"github.com/postern-mcp/postern/server/web"
)

const (
	attemptLife = 15 * time.Minute
	// maxAttemptBytes keeps abandoned attempts from growing the Cookie header
	// past the 8 KiB that proxies commonly allow.
	maxAttemptBytes = 6 << 10
)

// attempt is a sign-in under way at the provider. It lives in a cookie, so that
// starting one stores nothing and any replica can finish it.
type attempt struct {
	seed, tenant, next string
}

func (a attempt) secrets() provider.Attempt {
	return provider.Attempt{
		State: secret.Derive(a.seed, "state"), Nonce: secret.Derive(a.seed, "nonce"), Verifier: secret.Derive(a.seed, "verifier"),
	}
}

// attemptCookie is named after the state, so that several tabs can sign in at once.
func (s *Service) attemptCookie(state string) web.Cookie {
	return s.site.Cookie(fmt.Sprintf("oidc-%.12s", state), "/")
}

func (s *Service) saveAttempt(c echo.Context, a attempt) {
	value := a.seed + "." + a.tenant + "." + base64.RawURLEncoding.EncodeToString([]byte(a.next))
	total := len(value)
	// Browsers list the oldest first.
	for cookies := c.Cookies(); len(cookies) > 0; cookies = cookies[:len(cookies)-1] {
		cookie := cookies[len(cookies)-1]
		if state, ok := strings.CutPrefix(cookie.Name, s.attemptCookie("").Name); ok {
			if total += len(cookie.Name) + len(cookie.Value); total > maxAttemptBytes {
				s.attemptCookie(state).Clear(c.Response())
			}
		}
	}
	s.attemptCookie(a.secrets().State).Set(c.Response(), value, attemptLife)
}

// takeAttempt returns the attempt that this browser started with that state, once.
func (s *Service) takeAttempt(c echo.Context, state string) (attempt, bool) {
	cookie := s.attemptCookie(state)
	parts := strings.Split(cookie.Get(c.Request()), ".")
	if len(parts) != 3 {
		return attempt{}, false
	}
	cookie.Clear(c.Response())
	next, err := base64.RawURLEncoding.DecodeString(parts[2])
	a := attempt{seed: parts[0], tenant: parts[1], next: string(next)}
	return a, err == nil && secret.Equal(a.secrets().State, state)
}

// start sends the browser to the provider or, with none to be had, asks for a link.
func (s *Service) start(c echo.Context) error {
	tenant, err := s.Tenant(c)
	if err != nil {
		return err
	}
	if s.site.Origin(c.Request()) != s.site.URL {
		// Cookies belong to one host name, and links and the provider lead to the public one.
		return c.Redirect(http.StatusSeeOther, s.site.URL+c.Request().URL.RequestURI())
	}
	next := safeNext(tenant.Name, c.QueryParam("next"))
	session, err := s.Session(c, tenant, audit.ViaConsole)
	switch {
	case err != nil:
		return err
	case session != nil:
		return c.Redirect(http.StatusSeeOther, next)
	case len(next) > maxNext:
		return errLongAddress
	case s.provider != nil:
		a := attempt{seed: secret.New(), tenant: tenant.Name, next: next}
		if address, err := s.provider.Begin(c.Request().Context(), a.secrets(), c.QueryParam("afresh") != ""); err == nil {
			s.saveAttempt(c, a)
			return c.Redirect(http.StatusSeeOther, address)
		}
	}
	return s.askForLink(c, tenant.Name, next)
}

var errNoAttempt = &web.Notice{
	Status: http.StatusBadRequest,
	Title:  "This sign-in has expired",
	Text:   "It was started in another browser, finished already, or left for more than 15 minutes. Start again from your application or the console.",
}

func (s *Service) callback(c echo.Context) error {
	ctx := c.Request().Context()
	if s.provider == nil {
		return echo.ErrNotFound
	}
	a, ok := s.takeAttempt(c, c.QueryParam("state"))
	if !ok {
		return errNoAttempt
	}
	tenant, err := s.tenant(c, a.tenant)
	if err != nil {
		return err
	}
	refusal := &web.Notice{
		Status: http.StatusForbidden, Title: "You could not be signed in",
		Link: signInPath(tenant.Name, a.next) + "&afresh=1", Label: "Try again",
	}
	if code := c.QueryParam("error"); code != "" {
		refusal.Text, refusal.Quote = "Your identity provider ended the sign-in with this answer:", fmt.Sprintf("%.100s", code)
		return refusal
	}
	person, err := s.provider.Finish(ctx, a.secrets(), c.QueryParam("code"))
	if err != nil {
		slog.WarnContext(ctx, "a sign-in at the OIDC provider failed", "error", fmt.Sprintf("%.500s", err))
		refusal.Text = "Your identity provider's answer could not be checked. If this happens again, tell the server's operator, whose log has the cause."
		return refusal
	}
	err = s.beginAs(c, tenant, person, a.next)
	if denial, ok := errors.AsType[*fault.Error](err); ok {
		record := signInRecord(c, "oidc")
		record.Target, record.Code = person.Email, string(denial.Code)
		_ = s.log.Note(tenant.Name, record) // the person is refused either way
		refusal.Text, refusal.Quote = denial.Message, person.Email
		return refusal
	}
	return err
}

func (s *Service) beginAs(c echo.Context, tenant *replica.Tenant, person provider.Person, next string) error {
	ctx := c.Request().Context()
	source, err := s.recognise(ctx, tenant, person)
	if err != nil {
		return err
	}
	return s.begin(c, tenant, "oidc", next, func(*replica.Change) (string, error) {
		caller, err := auth.Identify(ctx, tenant, source, auth.Origin{})
		if errors.Is(err, auth.ErrUnauthenticated) {
			return "", errNoAccount
		}
		if err != nil {
			return "", err
		}
		return caller.User, nil
	})
}

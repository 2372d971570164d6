package signin

import (
	"context"
	"encoding/base64"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/postern-mcp/postern/server/auth"
	"github.com/postern-mcp/postern/server/fault"
	"github.com/postern-mcp/postern/server/policy"
	"github.com/postern-mcp/postern/server/replica"
	"github.com/postern-mcp/postern/server/secret"
	"github.com/postern-mcp/postern/server/web"
	"github.com/postern-mcp/postern/store"
)

const linkLife = 10 * time.Minute

// Link signs one person in, once.
type Link struct {
	URL       string    `json:"url"`
	User      string    `json:"user"`
	ExpiresAt time.Time `json:"expiresAt"`
}

// LoginLink makes a link for the named human, or for the caller if the name is "".
func (s *Service) LoginLink(ctx context.Context, caller *auth.Caller, user string) (Link, error) {
	code, now := secret.New(), s.Now().UTC().Truncate(time.Millisecond)
	link := Link{URL: s.site.URL + linkPath(caller.Tenant.Name) + "?code=" + code, ExpiresAt: now.Add(linkLife)}
	err := caller.Change(ctx, func(change *replica.Change, caller *auth.Caller) error {
		account, err := s.permittedAccount(ctx, caller, policy.MakeLoginLink, user)
		if err != nil {
			return err
		}
		if account.Disabled {
			return fault.New(fault.Conflict, "The user %s is disabled. Enable them first.", account.Name)
		}
		link.User = account.Name
		record := caller.Record(string(policy.MakeLoginLink), "")
		record.Target = account.Name
		change.Record(record)
		return change.AddSignIn(ctx, store.SignIn{Pass: store.LoginLink, Hash: secret.Hash(code), User: account.Name, Created: now, Expires: link.ExpiresAt})
	})
	if err != nil {
		return Link{}, caller.NoteDenial(s.log, string(policy.MakeLoginLink), user, err)
	}
	return link, nil
}

func linkPath(tenant string) string { return web.TenantPath(tenant) + "/signin/link" }

// pendingCookie remembers where a person was going when they went to fetch a link.
func (s *Service) pendingCookie(tenant string) web.Cookie {
	return s.site.Cookie("next-"+tenant, web.TenantPath(tenant)+"/signin")
}

type signInView struct {
	Action string
	// Retry is set when the provider could not be reached.
	Retry string
}

var signInPage = web.NewPage[signInView](pages, "pages/signin.html")

func (s *Service) askForLink(c echo.Context, tenant, next string) error {
	s.pendingCookie(tenant).Set(c.Response(), base64.RawURLEncoding.EncodeToString([]byte(next)), linkLife)
	view := signInView{Action: linkPath(tenant)}
	if s.provider != nil {
		view.Retry = signInPath(tenant, next)
	}
	return signInPage.Render(c, http.StatusOK, view)
}

var errDeadLink = &web.Notice{
	Status: http.StatusForbidden,
	Title:  "This link no longer works",
	Text:   "A login link works once, for 10 minutes. Ask a tenant admin for a new one, or make your own:",
	Quote:  "postern login-link",
}

func (s *Service) findLink(ctx context.Context, q *store.Queries, tenant, code string) (store.SignIn, error) {
	link, err := q.SignIn(ctx, tenant, store.LoginLink, secret.Hash(code))
	if errors.Is(err, store.ErrNotFound) || err == nil && !s.Now().Before(link.Expires) {
		return link, errDeadLink
	}
	return link, err
}

type linkView struct {
	Action, Tenant, User, Code string
}

var linkPage = web.NewPage[linkView](pages, "pages/link.html")

// showLink changes nothing, because chat programs and mail scanners open links too.
func (s *Service) showLink(c echo.Context) error {
	tenant, err := s.Tenant(c)
	if err != nil {
		return err
	}
	code := c.QueryParam("code")
	link, err := s.findLink(c.Request().Context(), &tenant.Store().Queries, tenant.Name, code)
	if err != nil {
		return err
	}
	return linkPage.Render(c, http.StatusOK, linkView{linkPath(tenant.Name), tenant.Name, link.User, code})
}

func (s *Service) spendLink(c echo.Context) error {
	ctx := c.Request().Context()
	tenant, err := s.Tenant(c)
	if err != nil {
		return err
	}
	code := strings.TrimSpace(c.Request().PostForm.Get("code"))
	if pasted, err := url.Parse(code); err == nil && pasted.IsAbs() {
		code = pasted.Query().Get("code")
	}
	// Looked up first, so that a guess never takes the tenant's lock.
	link, err := s.findLink(ctx, &tenant.Store().Queries, tenant.Name, code)
	if err != nil {
		return err
	}
	pending := s.pendingCookie(tenant.Name)
	next, _ := base64.RawURLEncoding.DecodeString(pending.Get(c.Request()))
	pending.Clear(c.Response())
	return s.begin(c, tenant, "link", string(next), func(change *replica.Change) (string, error) {
		err := change.DeleteSignIn(ctx, link.Hash)
		if errors.Is(err, store.ErrNotFound) {
			return "", errDeadLink
		}
		return link.User, err
	})
}

package signin

import (
	"errors"
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/postern-mcp/postern/server/audit"
	"github.com/postern-mcp/postern/server/replica"
	"github.com/postern-mcp/postern/server/web"
	"github.com/postern-mcp/postern/store"
)

type signOutView struct {
	User, FormToken, Next string
}

var signOutPage = web.NewPage[signOutView](pages, "pages/signout.html")

func (s *Service) showSignOut(c echo.Context) error {
	tenant, err := s.Tenant(c)
	if err != nil {
		return err
	}
	session, err := s.Session(c, tenant, audit.ViaConsole)
	if err != nil {
		return err
	}
	next := safeNext(tenant.Name, c.QueryParam("next"))
	if session != nil {
		return signOutPage.Render(c, http.StatusOK, signOutView{session.Caller.User, session.FormToken, next})
	}
	// Going straight on would let the provider's own session sign the person in again.
	return (&web.Notice{
		Status: http.StatusOK,
		Title:  "You are signed out",
		Text:   "Applications that you connected keep their access until you revoke it.",
		Link:   signInPath(tenant.Name, next) + "&afresh=1", Label: "Sign in again",
	}).Show(c)
}

func (s *Service) signOut(c echo.Context) error {
	ctx := c.Request().Context()
	tenant, err := s.Tenant(c)
	if err != nil {
		return err
	}
	session, err := s.Session(c, tenant, audit.ViaConsole)
	if err != nil {
		return err
	}
	if session != nil {
		err := tenant.Change(ctx, func(change *replica.Change) error {
			change.Record(session.Caller.Record("session.end", ""))
			return change.DeleteSignIn(ctx, session.hash)
		})
		if err != nil && !errors.Is(err, store.ErrNotFound) {
			return err
		}
		s.sessionCookie(tenant.Name).Clear(c.Response())
	}
	return c.Redirect(http.StatusSeeOther, SignOutPath(tenant.Name, safeNext(tenant.Name, c.QueryParam("next"))))
}

package console

import (
	"cmp"
	"context"
	"encoding/base64"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/postern-mcp/postern/compiler/docpath"
	"github.com/postern-mcp/postern/server/api"
	"github.com/postern-mcp/postern/server/auth"
	"github.com/postern-mcp/postern/server/document"
	"github.com/postern-mcp/postern/server/fault"
	"github.com/postern-mcp/postern/server/policy"
	"github.com/postern-mcp/postern/server/signin"
	"github.com/postern-mcp/postern/server/web"
)

// visit is one request of a person who is signed in. Templates use what it exports.
type visit struct {
	Tenant, User, FormToken string
	// Project is "" on the pages of the tenant.
	Project string
	Section string
	// Notice reports the last change, and Problem why this one was refused.
	Notice, Problem string
	// Saved names the draft that the last change made needless.
	Saved string
	Tree  []treeNode

	*Console
	c      echo.Context
	ctx    context.Context //nolint:containedctx // a visit is one request
	caller *auth.Caller
	docs   *document.Project
	status int
}

type handler func(*visit) error

var errNoPage = fault.New(fault.NotFound, "There is no such page. Check the address for a typing mistake.")

func (s *Console) serve(section string, handle handler) echo.HandlerFunc {
	return func(c echo.Context) error {
		session := signin.SessionOf(c)
		v := &visit{
			Tenant: session.Caller.Tenant.Name, User: session.Caller.User, FormToken: session.FormToken, Section: section,
			Console: s, c: c, ctx: c.Request().Context(), caller: session.Caller, status: http.StatusOK,
		}
		err := v.openProject()
		if err == nil {
			err = handle(v)
		}
		if err == nil || c.Response().Committed {
			return err
		}
		problem := api.ProblemFor(c.Request(), err)
		v.status, v.Problem = problem.Status, ""
		return problemPage.show(v, problem)
	}
}

func (v *visit) openProject() error {
	name := v.param("project")
	if name == "" {
		return nil
	}
	docs, err := v.Documents.Open(v.ctx, v.caller, name)
	if err == nil {
		v.docs, v.Project = docs, docs.Name
	}
	return err
}

// form runs a change. If it is refused, the page with the form comes back, with
// the reason and what was typed.
func form(change, page handler) handler {
	return func(v *visit) error {
		if err := v.refused(change(v)); err != nil || v.Problem == "" {
			return err
		}
		return page(v)
	}
}

// refused puts an error that the person can act on above the page, and returns any other.
func (v *visit) refused(err error) error {
	if fault.CodeOf(err) == "" {
		return err
	}
	problem := api.ProblemFor(v.c.Request(), err)
	v.status, v.Problem = problem.Status, problem.Detail
	return nil
}

func (v *visit) noticeCookie() web.Cookie {
	return v.Site.Cookie("notice-"+v.Tenant, web.ConsolePath(v.Tenant))
}

// done ends a change by going to a page, which then shows the notice.
func (v *visit) done(to, notice string) error {
	value := base64.RawURLEncoding.EncodeToString([]byte(v.Saved + "\n" + notice[:min(len(notice), 1500)]))
	v.noticeCookie().Set(v.c.Response(), value, time.Minute)
	return v.redirect(to)
}

func (v *visit) redirect(to string) error { return v.c.Redirect(http.StatusSeeOther, to) }

func (v *visit) takeNotice() {
	if value, _ := base64.RawURLEncoding.DecodeString(v.noticeCookie().Get(v.c.Request())); len(value) > 0 {
		v.Saved, v.Notice, _ = strings.Cut(strings.ToValidUTF8(string(value), ""), "\n")
		v.noticeCookie().Clear(v.c.Response())
	}
}

// param decodes a part of the route. The router has done so only if it saw no unusual escape.
func (v *visit) param(name string) string {
	value := v.c.Param(name)
	if v.c.Request().URL.RawPath != "" {
		value, _ = url.PathUnescape(value) // net/http has refused a malformed escape
	}
	return value
}

// documentPath and folderPath make the end of the route canonical.
func (v *visit) documentPath() (string, error) { return canonical(docpath.Document(v.param("*"))) }
func (v *visit) folderPath() (string, error)   { return canonical(docpath.Folder(v.param("*"))) }

func canonical(path string, err error) (string, error) {
	if err != nil {
		return "", fault.New(fault.InvalidPath, "The path is not valid: %v.", err)
	}
	return path, nil
}

// Field returns a value of the form or the query.
func (v *visit) Field(name string) string { return strings.TrimSpace(v.c.Request().FormValue(name)) }

// number reads a field that the console's own links set. Anything else is 0.
func (v *visit) number(name string) int64 {
	n, _ := strconv.ParseInt(v.Field(name), 10, 32)
	return max(n, 0)
}

func (v *visit) posted() bool { return v.c.Request().Method == http.MethodPost }

// partHeader marks the script's requests for a part of a page, and the answers that are one.
const partHeader = "X-Part"

func (v *visit) wantsPart() bool { return v.c.Request().Header.Get(partHeader) != "" }

// pollNext tells a live region what to ask from now on.
func (v *visit) pollNext(address string) { v.c.Response().Header().Set("X-Next", address) }

func (v *visit) may(action policy.Action) bool { return v.Auth.Require(v.caller, action) == nil }

// May asks the policy about a verb on the open project, and MayInTenant on the whole tenant.
func (v *visit) May(verb policy.Verb) bool {
	return v.may(policy.Action{Verb: verb, Project: v.Project})
}

// MayInTenant is May for the whole tenant.
func (v *visit) MayInTenant(verb policy.Verb) bool { return v.may(policy.Action{Verb: verb}) }

func (v *visit) writing(path string, lockedFor []string) policy.Action {
	return policy.Action{Verb: policy.WriteDocument, Project: v.Project, Path: path, LockedFor: lockedFor}
}

// Scope names the open project, or else the tenant.
func (v *visit) Scope() string { return cmp.Or(v.Project, v.Tenant) }

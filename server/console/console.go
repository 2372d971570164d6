// Package console is the web console. Its pages call the operations that the
// API calls, and ask the policy what to offer. It has no rules of its own.
package console

import (
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/postern-mcp/postern/server/activity"
	"github.com/postern-mcp/postern/server/admin"
	"github.com/postern-mcp/postern/server/audit"
	"github.com/postern-mcp/postern/server/auth"
	"github.com/postern-mcp/postern/server/document"
	"github.com/postern-mcp/postern/server/history"
	"github.com/postern-mcp/postern/server/intake"
	"github.com/postern-mcp/postern/server/oauth"
	"github.com/postern-mcp/postern/server/review"
	"github.com/postern-mcp/postern/server/search"
	"github.com/postern-mcp/postern/server/signin"
	"github.com/postern-mcp/postern/server/web"
)

// Console holds the services that the pages call.
type Console struct {
	Site      web.Site
	SignIn    *signin.Service
	Auth      *auth.Service
	Admin     *admin.Service
	Documents *document.Service
	History   *history.Service
	Search    *search.Engine
	Review    *review.Service
	Activity  *activity.Service
	OAuth     *oauth.Service
}

const (
	rootRoute    = "/brain/:tenant/console"
	projectRoute = "/p/:project"
)

// Mount adds the console's routes.
func (s *Console) Mount(router *echo.Echo) {
	add := func(method, path, section string, handle handler) {
		router.Add(method, rootRoute+path, s.serve(section, handle), s.Site.Pages, scripted, s.SignIn.Require(audit.ViaConsole))
	}
	var section string
	get := func(path string, handle handler) { add(http.MethodGet, path, section, handle) }
	post := func(path string, handle handler) { add(http.MethodPost, path, section, handle) }

	get("", home)
	get("/", home)
	get("/*", func(*visit) error { return errNoPage })
	get("/switcher", showSwitcher)

	section = "docs"
	get(projectRoute, showPath)
	get(projectRoute+"/docs", showPath)
	get(projectRoute+"/docs/*", showPath)
	get(projectRoute+"/raw/*", download)
	get(projectRoute+"/image/*", showImage)
	get(projectRoute+"/changed/*", showChange)
	get(projectRoute+"/search", showSearch)
	get(projectRoute+"/deleted/*", showDeleted)
	get(projectRoute+"/history/*", showHistory)
	get(projectRoute+"/version/*", showVersion)
	get(projectRoute+"/new/*", showNew)
	get(projectRoute+"/edit/*", showEditor)
	post(projectRoute+"/new/*", createDocument)
	post(projectRoute+"/edit/*", saveDocument)
	post(projectRoute+"/preview/*", showPreview)
	post(projectRoute+"/lock/*", form(setLock, showPath))
	post(projectRoute+"/delete/*", form(deleteDocument, showPath))
	post(projectRoute+"/restore/*", form(restoreVersion, showHistory))

	section = "access"
	get(projectRoute+"/access", showAccess)
	get(projectRoute+"/access/cell", explainCell)
	post(projectRoute+"/access", saveAccess)
	post(projectRoute+"/access/check", showChecks)

	section = "agents"
	get(projectRoute+"/agents", showAgents)
	get(projectRoute+"/agents/new", showAgentForm)
	get(projectRoute+"/agents/folders", showPicker)
	get(projectRoute+"/agents/:id", showAgent)
	get(projectRoute+"/agents/:id/change", showAgentForm)
	get(projectRoute+"/agents/:id/exposure", showExposure)
	get(projectRoute+"/agents/:id/rollback", showRollback)
	get(projectRoute+"/agents/:id/remove", showRemoval)
	post(projectRoute+"/agents/new", form(addAgent, showAgentForm))
	post(projectRoute+"/agents/:id/change", form(changeAgent, showAgentForm))
	post(projectRoute+"/agents/:id/rotate", form(rotateToken, showAgent))
	post(projectRoute+"/agents/:id/revoke", form(revokeToken, showAgent))
	post(projectRoute+"/agents/:id/rollback", form(rollBack, showRollback))
	post(projectRoute+"/agents/:id/remove", form(removeAgent, showRemoval))

	for _, scope := range []string{"", projectRoute} {
		section = "activity"
		get(scope+"/activity", showActivity)
		get(scope+"/activity/:seq", showRecord)
	}

	section = "members"
	get(projectRoute+"/members", showMembers)
	post(projectRoute+"/members", form(setRole, showMembers))

	section = "projects"
	get("/projects", showProjects)
	post("/projects", form(addProject, showProjects))
	post("/projects/:name/delete", form(deleteProject, showProjects))

	section = "people"
	get("/people", showPeople)
	get("/people/:user", showPerson)
	post("/people", form(addPerson, showPeople))
	post("/people/:user", form(changePerson, showPerson))
	post("/people/:user/role", form(setRole, showPerson))
	post("/people/:user/link", form(makeLoginLink, showPerson))
	post("/people/:user/delete", form(deletePerson, showPerson))
	post("/people/:user/tokens", form(issueToken, showPerson))
	post("/people/:user/tokens/:id/rotate", form(rotateToken, showPerson))
	post("/people/:user/tokens/:id/revoke", form(revokeToken, showPerson))
}

// scripted lets a page use the console's own scripts, and post a whole document.
func scripted(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		header, r := c.Response().Header(), c.Request()
		header.Set(echo.HeaderContentSecurityPolicy,
			header.Get(echo.HeaderContentSecurityPolicy)+"; script-src 'self'; connect-src 'self'; form-action 'self'")
		// Without this, ParseForm stops at 10 MB.
		r.Body = http.MaxBytesReader(c.Response(), r.Body, intake.MaxBodyBytes)
		return next(c)
	}
}

package console

import (
	"cmp"
	"strings"

	"github.com/postern-mcp/postern/compiler/names"
	"github.com/postern-mcp/postern/server/admin"
	"github.com/postern-mcp/postern/server/audit"
	"github.com/postern-mcp/postern/server/fault"
	"github.com/postern-mcp/postern/server/policy"
	"github.com/postern-mcp/postern/server/review"
	"github.com/postern-mcp/postern/server/setup"
)

// AgentName is the shortest name that tells a project's admin which credential this is.
func (v *visit) AgentName(c review.Credential) string {
	if name, ok := strings.CutSuffix(c.User, "@"+v.Project); ok && c.Kind == review.Token {
		return name
	}
	return c.User + " · " + visible(cmp.Or(c.Label, c.ID))
}

// DoorURL is the address of the open project's door.
func (v *visit) DoorURL() string { return v.door(v.Project, "").URL() }

func (v *visit) door(project, secret string) setup.Door {
	return setup.Door{ServerURL: v.Site.URL, Tenant: v.Tenant, Project: project, Token: secret}
}

type agentsView struct {
	Agents []review.Pinned
	Pager  pager
	MayAdd bool
}

var agentsPage = newPage[agentsView]("agents", "agent_parts")

func showAgents(v *visit) error {
	from := int(v.number("from"))
	agents, total, err := v.Review.Pinned(v.ctx, v.caller, v.Project,
		review.PinnedQuery{Revoked: v.Field("revoked") != "", Text: v.Field("q"), From: from, Limit: pageRows})
	if err != nil {
		return err
	}
	account := policy.Account{Kind: policy.Service, Home: v.Project}
	mayAdd := v.Project != names.SystemProject && v.may(policy.Action{Verb: policy.CreateUser, User: account})
	return agentsPage.show(v, agentsView{agents, v.pager(from, pageRows, total), mayAdd})
}

// agent is the credential that a route names.
type agent struct {
	review.Pinned
	Name string
	// Managed says that it has an account of its own, NAME@PROJECT, as an added agent does.
	Managed bool
	May     offers
}

// offers is what the person may do to one credential.
type offers struct{ Rotate, Revoke, RollBack, Exposure bool }

func (v *visit) offersFor(id string, isOAuth, revoked bool) offers {
	may := func(verb policy.Verb) bool {
		_, err := v.Auth.RequireOn(v.ctx, v.caller, verb, id)
		return err == nil
	}
	return offers{
		Rotate: !revoked && !isOAuth && may(policy.RotateCredential), Revoke: !revoked && may(policy.RevokeCredential),
		RollBack: may(policy.RollBackCredential), Exposure: may(policy.ReadExposure),
	}
}

func (v *visit) openAgent() (agent, error) {
	found, _, err := v.Review.Pinned(v.ctx, v.caller, v.Project, review.PinnedQuery{ID: v.param("id"), Limit: 1})
	if err != nil {
		return agent{}, err
	}
	if len(found) == 0 {
		return agent{}, fault.New(fault.NotFound, "No token or OAuth grant with that id is pinned to this project.")
	}
	p := found[0]
	return agent{
		Pinned: p, Name: v.AgentName(p.Credential), May: v.offersFor(p.ID, p.Kind == review.OAuth, p.Status == review.Revoked),
		Managed: p.Home == v.Project && strings.HasSuffix(p.User, "@"+v.Project),
	}, nil
}

type agentView struct {
	Agent  agent
	Chart  *chart
	Recent []event
}

const recentEvents = 10

var agentPage = newPage[agentView]("agent", "agent_parts", "events")

func showAgent(v *visit) (err error) {
	var page agentView
	if page.Agent, err = v.openAgent(); err != nil {
		return err
	}
	filter := audit.Filter{Project: v.Project, Token: page.Agent.ID}
	if page.Recent, _, err = v.events(filter, recentEvents); err != nil {
		return err
	}
	if page.Chart, err = v.drawChart(filter, periodNamed("")); err != nil {
		return err
	}
	return agentPage.show(v, page)
}

// secretView shows a token's secret, for the only time.
type secretView struct {
	Title, Secret string
	// Back is the page that the token belongs on.
	Back    link
	Remarks []string
	Setups  []setup.Setup
}

var secretPage = newPage[secretView]("secret")

func (v *visit) showSecret(title string, issued admin.IssuedToken) error {
	page := secretView{Title: title, Secret: issued.Secret, Back: v.credentialPage()}
	if issued.Project != "" {
		page.Setups = v.door(issued.Project, issued.Secret).For()
	}
	return secretPage.show(v, page)
}

// credentialPage is where the form that named a credential stands.
func (v *visit) credentialPage() link {
	if v.Project == "" {
		return link{v.param("user"), v.Root("people", v.param("user"))}
	}
	return link{"Agent", v.To("agents", v.param("id"))}
}

func rotateToken(v *visit) error {
	issued, err := v.Admin.RotateToken(v.ctx, v.caller, v.param("id"), v.lifetime())
	if err != nil {
		return err
	}
	return v.showSecret("New secret", issued)
}

func revokeToken(v *visit) error {
	if err := v.Admin.RevokeToken(v.ctx, v.caller, v.param("id")); err != nil {
		return err
	}
	return v.done(v.credentialPage().URL, "Revoked. Its next request is refused.")
}

func (v *visit) lifetime() admin.Lifetime {
	if days := v.number("days"); days > 0 {
		return admin.Lifetime{ExpiresIn: new(days * 24 * 60 * 60)}
	}
	return admin.Lifetime{}
}

type removalView struct {
	Agent agent
	// Diff is what taking its entry out does to other callers.
	Diff *policy.Diff
}

var removalPage = newPage[removalView]("agent_remove", "checks")

func showRemoval(v *visit) (err error) {
	var page removalView
	if page.Agent, err = v.openAgent(); err != nil {
		return err
	}
	removal, err := v.Admin.RemoveAgent(v.ctx, v.caller, v.Project, page.Agent.User, true)
	if err != nil {
		return err
	}
	if page.Diff = new(policy.Diff); len(removal.After) > 0 {
		if page.Diff, err = v.Review.Diff(v.ctx, v.caller, v.Project, review.Proposal{Content: removal.After}); err != nil {
			return err
		}
	}
	return removalPage.show(v, page)
}

func removeAgent(v *visit) error {
	a, err := v.openAgent()
	if err != nil {
		return err
	}
	if _, err := v.Admin.RemoveAgent(v.ctx, v.caller, v.Project, a.User, false); err != nil {
		return err
	}
	return v.done(v.To("agents"), "Removed "+a.Name+". Its token is listed under Revoked, where you can still roll back what it wrote.")
}

package console

import (
	"slices"
	"strings"
	"time"

	"github.com/postern-mcp/postern/server/admin"
	"github.com/postern-mcp/postern/server/auth"
	"github.com/postern-mcp/postern/server/fault"
	"github.com/postern-mcp/postern/server/oauth"
	"github.com/postern-mcp/postern/server/policy"
)

type personRow struct {
	admin.User
	Account *auth.Account
}

type peopleView struct {
	Rows  []personRow
	Pager pager
}

var peoplePage = newPage[peopleView]("people")

func showPeople(v *visit) error {
	users, err := v.Admin.Users(v.ctx, v.caller)
	if err != nil {
		return err
	}
	shown := paginate(v, slices.DeleteFunc(users, func(u admin.User) bool { return !v.sought(u.Name + " " + u.Email) }))
	page := peopleView{Pager: shown.Pager}
	for _, user := range shown.Items {
		row := personRow{User: user}
		if v.may(policy.Action{Verb: policy.ReadGrant, User: policy.Account{Name: user.Name}}) {
			if row.Account, err = auth.LoadAccount(v.ctx, v.caller.Tenant, user.Name); err != nil {
				return err
			}
		}
		page.Rows = append(page.Rows, row)
	}
	return peoplePage.show(v, page)
}

func addPerson(v *visit) error {
	// PutUser would change a user of that name.
	if user, err := v.Admin.User(v.ctx, v.caller, v.Field("name")); err == nil {
		return fault.New(fault.AlreadyExists, "There is a user %q already.", user.Name)
	}
	user, err := v.Admin.PutUser(v.ctx, v.caller, v.Field("name"), admin.UserChange{Kind: policy.Kind(v.Field("kind")), Email: new(v.Field("email"))})
	if err != nil {
		return err
	}
	return v.done(v.Root("people", user.Name), "Added "+user.Name+". Give them a role next: without one they can see nothing.")
}

// credentialRow is a token or an OAuth grant of one user.
type credentialRow struct {
	ID, Label, Project string
	// Profile is "oauth" for a grant.
	Profile           policy.Profile
	Status            admin.TokenStatus
	Expires, LastUsed time.Time
	May               offers
}

type personView struct {
	admin.User
	Grants      abridged[admin.Grant]
	Credentials paged[credentialRow]
	// Projects are those that the person at the console can name, and Pins those that they may pin a token to.
	Projects, Pins []string
	Profiles       []policy.Profile

	MayChange, MayDisable, MayDelete, MayLink bool

	v *visit
	// about holds the policy's facts about this user.
	about policy.Action
}

func (p personView) may(action policy.Action) bool {
	action.User, action.OtherAdmins = p.about.User, p.about.OtherAdmins
	return p.v.may(action)
}

// MayChangeRole asks whether the user's role on a project, or on the tenant for "", could be taken away.
func (p personView) MayChangeRole(project string) bool {
	return p.may(policy.Action{Verb: policy.RemoveGrant, Project: project})
}

// MayGrant asks whether the user can be made an admin of a project, or of the tenant for "".
func (p personView) MayGrant(project string) bool {
	return p.may(policy.Action{Verb: policy.SetGrant, Project: project, Role: policy.Admin})
}

var personPage = newPage[personView]("person", "person_dialogs", "role")

func showPerson(v *visit) (err error) {
	page := personView{v: v}
	if page.User, page.about, err = v.Admin.AboutUser(v.ctx, v.caller, v.param("user")); err != nil {
		return err
	}
	if page.Name == v.User {
		v.Section = "account"
	}
	grants, err := v.Admin.Grants(v.ctx, v.caller, admin.Filter{User: page.Name})
	if err != nil {
		return err
	}
	page.Grants = abridge(grants, 4*pageRows)
	disabled := page.about.User
	disabled.Disabled = true
	page.MayChange = page.may(policy.Action{Verb: policy.UpdateUser, Becomes: page.about.User})
	page.MayDisable = page.may(policy.Action{Verb: policy.UpdateUser, Becomes: disabled})
	page.MayDelete = page.may(policy.Action{Verb: policy.DeleteUser})
	page.MayLink = !page.Disabled && page.may(policy.Action{Verb: policy.MakeLoginLink})
	if err := page.findChoices(); err != nil {
		return err
	}
	if err := page.findCredentials(); err != nil {
		return err
	}
	return personPage.show(v, page)
}

func (p *personView) findChoices() error {
	projects, err := p.v.projects()
	mayIssue := func(profile policy.Profile, project string) bool {
		return p.may(policy.Action{Verb: policy.IssueCredential, Credential: policy.Credential{Profile: profile, Project: project}})
	}
	for _, project := range projects {
		if p.Projects = append(p.Projects, project.Name); mayIssue(policy.ProfileProject, project.Name) {
			p.Pins = append(p.Pins, project.Name)
		}
	}
	if len(p.Pins) > 0 {
		p.Profiles = append(p.Profiles, policy.ProfileProject)
	}
	for _, profile := range []policy.Profile{policy.ProfileAccount, policy.ProfileGlobal} {
		if mayIssue(profile, "") {
			p.Profiles = append(p.Profiles, profile)
		}
	}
	return err
}

func (p *personView) findCredentials() error {
	v := p.v
	tokens, err := v.Admin.Tokens(v.ctx, v.caller, admin.Filter{User: p.Name})
	if err != nil {
		return err
	}
	grants, err := v.OAuth.Grants(v.ctx, v.caller, oauth.GrantFilter{User: p.Name})
	if err != nil {
		return err
	}
	var rows []credentialRow
	for _, g := range slices.Backward(grants) {
		rows = append(rows, credentialRow{ID: g.ID, Label: g.ClientName, Project: g.Project, Profile: "oauth", Status: admin.Active, Expires: g.ExpiresAt, LastUsed: g.LastUsedAt})
	}
	for _, t := range slices.Backward(tokens) {
		rows = append(rows, credentialRow{ID: t.ID, Label: t.Label, Project: t.Project, Profile: t.Profile, Status: t.Status, Expires: t.ExpiresAt, LastUsed: t.LastUsedAt})
	}
	slices.SortStableFunc(rows, func(a, b credentialRow) int { return strings.Compare(string(a.Status), string(b.Status)) })
	p.Credentials = paginate(v, rows)
	for i, row := range p.Credentials.Items {
		p.Credentials.Items[i].May = v.offersFor(row.ID, row.Profile == "oauth", row.Status == admin.Revoked)
	}
	return nil
}

func changePerson(v *visit) error {
	// PutUser would create a user who has been deleted meanwhile.
	user, err := v.Admin.User(v.ctx, v.caller, v.param("user"))
	if err != nil {
		return err
	}
	change := admin.UserChange{Email: new(v.Field("email"))}
	if disabled := v.Field("disabled"); disabled != "" {
		change = admin.UserChange{Disabled: new(disabled == "true")}
	}
	if _, err := v.Admin.PutUser(v.ctx, v.caller, user.Name, change); err != nil {
		return err
	}
	return v.done(v.Root("people", user.Name), "Saved.")
}

func deletePerson(v *visit) error {
	if err := v.Admin.DeleteUser(v.ctx, v.caller, v.param("user")); err != nil {
		return err
	}
	return v.done(v.Root("people"), "Deleted "+v.param("user")+".")
}

func makeLoginLink(v *visit) error {
	made, err := v.SignIn.LoginLink(v.ctx, v.caller, v.param("user"))
	if err != nil {
		return err
	}
	return secretPage.show(v, secretView{
		Title: "Login link", Secret: made.URL, Back: v.credentialPage(),
		Remarks: []string{"Whoever opens this link is signed in as " + made.User + ". It works once, for 10 minutes."},
	})
}

func issueToken(v *visit) error {
	request := admin.TokenRequest{
		User: v.param("user"), Profile: policy.Profile(v.Field("profile")), Label: v.Field("label"), Lifetime: v.lifetime(),
		AllowedTools: strings.Fields(strings.ReplaceAll(v.Field("tools"), ",", " ")),
	}
	if request.Profile == policy.ProfileProject {
		request.Project = v.Field("project")
	}
	issued, err := v.Admin.IssueToken(v.ctx, v.caller, request)
	if err != nil {
		return err
	}
	return v.showSecret("New token", issued)
}

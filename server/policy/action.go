package policy

import "github.com/open-policy-agent/opa/v1/ast"

// Verb names something that is done outside a tool call. To list things, ask
// the Read verb about each and leave out those refused.
type Verb string

// Verbs on Action.Project. For grants and the audit log, "" is the tenant.
const (
	ReadProject   Verb = "project.read"
	CreateProject Verb = "project.create"
	DeleteProject Verb = "project.delete"
	ReadAudit     Verb = "audit.read"
	ReviewPolicy  Verb = "policy.review"
	PruneHistory  Verb = "history.prune"
	PurgeHistory  Verb = "history.purge"

	ReadDocument  Verb = "document.read"  // also listings and history
	WriteDocument Verb = "document.write" // any change; with Path, Via and LockedFor
	LockDocument  Verb = "document.lock"  // with Path, LockedFor and NewLockedFor

	ReadGrant   Verb = "grant.read"   // with User, for one user's grant
	SetGrant    Verb = "grant.set"    // with User, Role and OtherAdmins
	RemoveGrant Verb = "grant.remove" // with User and OtherAdmins
)

// Verbs on Action.User.
const (
	ReadUser      Verb = "user.read"
	CreateUser    Verb = "user.create" // User is the account to be
	UpdateUser    Verb = "user.update" // with Becomes and OtherAdmins
	DeleteUser    Verb = "user.delete" // with OtherAdmins
	MakeLoginLink Verb = "user.login_link"
	Consent       Verb = "oauth.consent"
)

// Verbs on Action.Credential, a token or an OAuth grant that Action.User owns.
const (
	ReadCredential     Verb = "credential.read"
	IssueCredential    Verb = "credential.issue"
	RotateCredential   Verb = "credential.rotate"
	RevokeCredential   Verb = "credential.revoke"
	RollBackCredential Verb = "credential.rollback"
	ReadExposure       Verb = "credential.exposure"
)

// ManageOAuthClients covers listing, adding and removing a tenant's clients.
const ManageOAuthClients Verb = "oauth.clients"

// Via is the interface through which an action arrives.
type Via string

// The interfaces. The rules treat all but ViaDoor alike.
const (
	ViaDoor    Via = "door"
	ViaAPI     Via = "api"
	ViaConsole Via = "console"
	ViaFolder  Via = "folder"
)

// Account holds the facts about a user who is acted on.
type Account struct {
	Name       string
	Kind       Kind
	Home       string
	TenantRole Role
	Disabled   bool
}

// Action holds the facts about one request. Each verb names the fields it needs.
type Action struct {
	Verb    Verb
	Via     Via
	Project string

	// Path is canonical.
	Path string
	// LockedFor is the document's present lock, and NewLockedFor the one asked for.
	LockedFor, NewLockedFor []string

	// User is the account as it is, and Becomes as it would be.
	User, Becomes Account
	// Role is the role being granted.
	Role Role
	// OtherAdmins counts the enabled tenant admins apart from User.
	OtherAdmins int

	Credential Credential
}

// May decides an action.
func (e *Engine) May(caller *Caller, action Action) Decision {
	rules := e.rules.Load()
	return rules.decide(rules.action, object(
		field("caller", caller.term(action.Project, action.User.Home, action.Credential.Project)),
		field("action", action.term()),
	)).Decision
}

func (a Action) term() *ast.Term {
	fields := append(make([][2]*ast.Term, 0, 11),
		field("verb", text(a.Verb)),
		field("via", text(a.Via)),
		field("project", text(a.Project)),
		field("path", text(a.Path)),
		field("locked_for", texts(a.LockedFor)),
	)
	// Every write pays for this input, so it carries nothing unused.
	if a.Verb != WriteDocument {
		fields = append(fields,
			field("new_locked_for", texts(a.NewLockedFor)),
			field("user", a.User.term()),
			field("becomes", a.Becomes.term()),
			field("role", a.Role.term()),
			field("other_admins", ast.InternedTerm(a.OtherAdmins)),
			field("credential", a.Credential.term()),
		)
	}
	return object(fields...)
}

func (a Account) term() *ast.Term {
	return object(
		field("name", text(a.Name)),
		field("kind", text(a.Kind)),
		field("home", text(a.Home)),
		field("tenant_role", a.TenantRole.term()),
		field("disabled", ast.InternedTerm(a.Disabled)),
	)
}

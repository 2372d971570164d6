package policy

// Role is what a grant gives. The empty role is no grant.
type Role string

// The roles, from lowest to highest.
const (
	Reader Role = "reader"
	Writer Role = "writer"
	Admin  Role = "admin"
)

// Kind tells people from programs.
type Kind string

// The kinds of user.
const (
	Human   Kind = "human"
	Service Kind = "service"
)

// Profile names the routes that a credential reaches.
type Profile string

// The profiles.
const (
	ProfileProject Profile = "mcp-project"
	ProfileGlobal  Profile = "mcp-global"
	ProfileAccount Profile = "account"
)

// Credential is a token, an OAuth grant or a sign-in.
type Credential struct {
	ID      string
	Profile Profile
	// Project is the pin of an mcp-project credential.
	Project string
	OAuth   bool
	// AllowedTools narrows the tools. Empty means all.
	AllowedTools []string
}

// Caller holds the facts about whoever is asking. Names are in lower case.
type Caller struct {
	User string
	Kind Kind
	// Home is the project that a service account belongs to, if any.
	Home         string
	TenantRole   Role
	ProjectRoles map[string]Role
	Credential   Credential
}

// Door is a way into the server.
type Door string

// The ways in. The console counts as the API.
const (
	ProjectDoor Door = "project"
	GlobalDoor  Door = "global"
	API         Door = "api"
)

// Route is where a request arrived. On the global door, leave Project empty
// for the gate and tools/list, and name the call's project for tools/call.
type Route struct {
	Door    Door
	Project string
	// Exists says that the tenant has that project.
	Exists bool
}

// Call holds the facts about one tools/call.
type Call struct {
	Tool string
	// HasID says that an id or documentId argument is neither null nor "".
	HasID bool
	// ProjectID is the projectId argument, or "" if it is absent.
	ProjectID string
	// Paths has one item for each path argument given, aliases included.
	Paths []Path
}

// Path is one path argument of a call.
type Path struct {
	// Argument is its name, such as path, pathPrefix or newPath.
	Argument string
	// Value is canonical. For a folder, "" is the whole project and a trailing
	// slash is optional.
	Value string
	// Folder says that the tool reads the argument as a folder.
	Folder bool
	// Invalid says why the argument has no canonical form, if it has none.
	Invalid string
}

// String gives the form that the rules see, in which a folder ends in a slash.
func (p Path) String() string {
	if p.Folder && p.Value != "" && p.Value[len(p.Value)-1] != '/' {
		return p.Value + "/"
	}
	return p.Value
}

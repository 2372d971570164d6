package console_test

import (
	"html"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/postern-mcp/postern/server/admin"
	"github.com/postern-mcp/postern/server/client"
	"github.com/postern-mcp/postern/server/policy"
	"github.com/postern-mcp/postern/server/replica"
	"github.com/postern-mcp/postern/server/servertest"
	"github.com/postern-mcp/postern/store"
	"github.com/postern-mcp/postern/store/storetest"
)

const project = "toolshed"

const accessFile = `default: deny
access:
  # People, in their own clients.
  - name: members
    oauth: true
    mode: ro
    paths: [spec/, guides/, README.md]

tests:
  - caller: {}
    none: [hr/]
`

type args = servertest.Args

// stage is a server with the sample project, a reader, a writer and an agent.
type stage struct {
	*servertest.Server
	t     *testing.T
	admin *servertest.Account
	// bot is docs-bot, which has rw on spec/.
	bot agent
}

type agent struct {
	servertest.Door
	t  *testing.T
	id string
}

func newStage(t *testing.T) *stage {
	t.Helper()
	s := &stage{Server: servertest.Start(t, storetest.SQLite(t)), t: t}
	s.admin = s.Default(t)
	s.admin.AddProject(project)
	sample := os.DirFS("../../testdata/sample")
	servertest.Must(t, fs.WalkDir(sample, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(sample, path)
		s.admin.Put(project, path, string(content))
		return err
	}))
	s.admin.SetAccess(project, accessFile)
	for user, role := range map[string]string{"reviewer": "reader", "editor": "writer"} {
		s.admin.AddUser(user, "human")
		s.admin.Grant(user, project, role)
	}
	s.bot = s.addAgent("docs-bot", policy.ReadWrite, "spec/")
	return s
}

func (s *stage) addAgent(name string, mode policy.Mode, paths ...string) agent {
	s.t.Helper()
	added, err := s.admin.CreateAgent(s.t.Context(), project, admin.NewAgent{Name: name, Mode: mode, Paths: paths})
	servertest.Must(s.t, err)
	a := s.holding(added.Secret)
	a.id = added.TokenID
	return a
}

func (s *stage) account(secret string) *servertest.Account {
	return servertest.NewAccount(s.t, s.URL, s.admin.Tenant, secret)
}

func (s *stage) holding(secret string) agent {
	return agent{Door: s.account(secret).Door(project), t: s.t}
}

func (a agent) edit(path, oldText, newText string) {
	a.t.Helper()
	if answer := a.Call("doc_edit", args{"path": path, "oldText": oldText, "newText": newText}); !answer.OK() {
		a.t.Fatalf("edit %s: %d %s", path, answer.Status, answer.Text)
	}
}

func (a agent) reads(path string) bool { return a.Call("doc_read", args{"path": path}).OK() }

// connect stores the grant that a person's consent to an OAuth client leaves.
func (s *stage) connect(user, clientName string) (id string) {
	s.t.Helper()
	ctx, id := s.t.Context(), store.OAuthGrantPrefix+"k3v9q2m7x4w8n5t1"
	tenant, err := s.Replica.CatchUp(ctx, s.admin.Tenant)
	servertest.Must(s.t, err)
	servertest.Must(s.t, tenant.Change(ctx, func(change *replica.Change) error {
		return change.RedeemOAuthCode(ctx, store.OAuthCode{Grant: id, Consent: store.Consent{
			User: user, Project: project, ClientID: "client", ClientName: clientName, Expires: time.Now().Add(30 * 24 * time.Hour),
		}})
	}))
	return id
}

func (s *stage) lock(path string, holders ...string) {
	s.t.Helper()
	s.admin.Must(http.MethodPut, client.Path("projects", project, "locks", path), map[string][]string{"lockedFor": append([]string{}, holders...)})
}

var tokenField = regexp.MustCompile(`name="form_token" value="([^"]+)"`)

func (s *stage) formToken(v *servertest.Visitor) string {
	s.t.Helper()
	found := tokenField.FindStringSubmatch(v.Get(s.address("/projects")).Body)
	s.expect(found != nil, "the visitor is signed in")
	return html.UnescapeString(found[1])
}

// post sends a form without a browser. The fields are names and values in turn.
func (s *stage) post(v *servertest.Visitor, path string, fields ...string) servertest.Page {
	s.t.Helper()
	form := url.Values{"form_token": {s.formToken(v)}}
	for field := range slices.Chunk(fields, 2) {
		form.Set(field[0], field[1])
	}
	return v.Post(s.address(path), form)
}

// address takes a path in the project, or in the console if it starts with a slash.
func (s *stage) address(path string) string {
	if !strings.HasPrefix(path, "/") {
		path = "/p/" + project + "/" + path
	}
	return s.URL + "/brain/default/console" + path
}

func (s *stage) stored(path string) string {
	s.t.Helper()
	content, _ := s.admin.Read(project, path)
	return content
}

func (s *stage) expect(holds bool, what string) {
	s.t.Helper()
	if !holds {
		s.t.Fatal("expected: " + what)
	}
}

func (s *stage) expectStored(path, want string) {
	s.t.Helper()
	if got := s.stored(path); got != want {
		s.t.Fatalf("%s holds %q, want %q", path, got, want)
	}
}

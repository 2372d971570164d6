package server_test

import (
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"gopkg.in/yaml.v3"

	"github.com/postern-mcp/postern/compiler/docpath"
	"github.com/postern-mcp/postern/server"
	"github.com/postern-mcp/postern/server/client"
	"github.com/postern-mcp/postern/server/servertest"
	"github.com/postern-mcp/postern/store"
	"github.com/postern-mcp/postern/store/storetest"
)

// scenario is described in testdata/scenarios/README.md.
type scenario struct {
	Name         string
	Access       yaml.Node
	TenantAccess string `yaml:"tenantAccess"`
	Policy       string
	Door         string
	Role         string
	AllowedTools []string `yaml:"allowedTools"`
	Docs         map[string]string
	Locks        map[string][]string
	Steps        []scenarioStep
	After        map[string]*string
}

type scenarioStep struct {
	Tools      *[]string
	Put        map[string]string
	Call       string
	Args       map[string]any
	Error      string
	Head       map[string]any
	Body       *string
	Has, Lacks []string
}

func readScenarios(t *testing.T) (all []scenario) {
	files, err := filepath.Glob("../testdata/scenarios/*.yaml")
	if err != nil || len(files) == 0 {
		t.Fatalf("no scenarios: %v", err)
	}
	for _, file := range files {
		source, err := os.ReadFile(file)
		servertest.Must(t, err)
		var some []scenario
		decoder := yaml.NewDecoder(strings.NewReader(string(source)))
		decoder.KnownFields(true)
		if err := decoder.Decode(&some); err != nil {
			t.Fatalf("%s: %v", file, err)
		}
		all = append(all, some...)
	}
	return all
}

func withOperatorPolicy(t *testing.T, source string) func(*server.Config) {
	dir := t.TempDir()
	servertest.Must(t, os.WriteFile(filepath.Join(dir, "operator.rego"), []byte(source), 0o600))
	return func(c *server.Config) { c.Policy = dir }
}

func TestScenarios(t *testing.T) {
	scenarios := readScenarios(t)
	storetest.EachEngine(t, func(t *testing.T, db storetest.Database) {
		for name, cacheBytes := range map[string]int64{"cached": 64 << 20, "uncached": 0} {
			t.Run(name, func(t *testing.T) {
				cache := func(c *server.Config) { c.CacheBytes = cacheBytes }
				shared := servertest.Start(t, db, cache)
				sharedAdmin := shared.NewTenant(t)
				for i, s := range scenarios {
					t.Run(s.Name, func(t *testing.T) {
						r := scenarioRun{T: t, scenario: s, server: shared, project: fmt.Sprint("p", i)}
						if s.Policy != "" {
							r.server = servertest.Start(t, db, cache, withOperatorPolicy(t, s.Policy))
						}
						// A tenant costs two runs of scrypt, so only a scenario that reaches beyond its project gets its own.
						r.admin = servertest.NewAccount(t, r.server.URL, sharedAdmin.Tenant, sharedAdmin.Token)
						if s.TenantAccess != "" || s.Door != "" {
							r.admin = r.server.NewTenant(t)
						}
						r.run()
					})
				}
			})
		}
	})
}

type scenarioRun struct {
	*testing.T
	scenario
	server     *servertest.Server
	admin, bot *servertest.Account
	door       servertest.Door
	project    string
	// stored is what the project holds unless a call has changed it.
	stored           map[string]string
	lastHash, cursor string
}

func (r *scenarioRun) run() {
	r.setUp()
	for i, step := range r.Steps {
		switch {
		case step.Tools != nil:
			if got := r.door.List(); got.Status != http.StatusOK || got.RPCCode != 0 || !slices.Equal(got.Tools, *step.Tools) {
				r.Errorf("step %d: got %+v, want the tools %v", i+1, got, *step.Tools)
			}
		case step.Put != nil:
			r.put(step.Put)
		default:
			r.call(i+1, step)
		}
	}
	r.checkStored()
}

func (r *scenarioRun) setUp() {
	r.admin.AddProject(r.project)
	r.admin.AddUser("bot", "service")
	role := r.Role
	if role == "" {
		role = "writer"
	}
	r.admin.Grant("bot", r.project, role)
	if r.Door == "" {
		r.bot = r.admin.Issue("bot", "mcp-project", r.project, r.AllowedTools...)
		r.door = r.bot.Door(r.project)
	} else {
		r.bot = r.admin.Issue("bot", "mcp-global", "", r.AllowedTools...)
		if r.door = r.bot.Door(""); r.Door == "global" {
			r.door.URL += "?projectId=" + r.project
		}
	}

	r.stored = map[string]string{}
	access := new(servertest.OpenToAll)
	if !r.Access.IsZero() {
		servertest.Must(r.T, r.Access.Decode(&access))
	}
	if access != nil {
		r.put(map[string]string{docpath.AccessFile: *access})
	}
	if r.TenantAccess != "" {
		r.admin.SetAccess("_tenant", r.expand(r.TenantAccess))
	}
	r.put(r.Docs)
	for path, holders := range r.Locks {
		r.admin.Must(http.MethodPut, client.Path("projects", r.project, "locks", path), map[string][]string{"lockedFor": holders})
	}
}

func (r *scenarioRun) canonical(path string) string {
	path, err := docpath.Document(r.expand(path))
	servertest.Must(r.T, err)
	return path
}

func (r *scenarioRun) put(docs map[string]string) {
	for path, content := range docs {
		r.stored[r.canonical(path)] = r.expand(content)
		r.admin.Put(r.project, path, r.expand(content))
	}
}

func (r *scenarioRun) call(number int, step scenarioStep) {
	args, _ := r.expandAll(step.Args).(map[string]any)
	got := r.door.Call(step.Call, args)
	fail := func(format string, values ...any) {
		r.Errorf("step %d, %s %.200s: %s\ngot %d %.400q", number, step.Call, fmt.Sprint(step.Args), fmt.Sprintf(format, values...), got.Status, got.Text)
	}
	if got.Code != step.Error || got.OK() != (step.Error == "") {
		fail("want the error %q", step.Error)
		return
	}
	for key, want := range step.Head {
		if value, present := got.Head[key]; present != (want != nil) || fmt.Sprint(value) != fmt.Sprint(r.expandAll(want)) {
			fail("want %s = %v", key, want)
		}
	}
	if step.Body != nil && got.Body != r.expand(*step.Body) {
		fail("want the body %.200q", *step.Body)
	}
	if chars := utf8.RuneCountInString(got.Body); chars > 50_000 {
		fail("the body has %d characters", chars)
	}
	for _, part := range step.Has {
		if !strings.Contains(got.Text, r.expand(part)) {
			fail("want %q in it", part)
		}
	}
	for _, part := range step.Lacks {
		if strings.Contains(got.Text, r.expand(part)) {
			fail("want no %q in it", part)
		}
	}
	if got.Hash() != "" {
		r.lastHash = got.Hash()
	}
	if cursor, ok := got.Head["nextCursor"].(string); ok {
		r.cursor = cursor
	}
}

// checkStored compares the whole project, so that a stray write shows too.
func (r *scenarioRun) checkStored() {
	for path, content := range r.After {
		if delete(r.stored, r.canonical(path)); content != nil {
			r.stored[r.canonical(path)] = r.expand(*content)
		}
	}
	listed, err := r.server.Store.ListSizes(r.Context(), r.admin.Tenant, r.project, store.Page{Recursive: true, Limit: len(r.stored) + 1})
	servertest.Must(r.T, err)
	if !slices.EqualFunc(listed, slices.Sorted(maps.Keys(r.stored)), func(s store.Sized, path string) bool { return s.Path == path }) {
		r.Errorf("the project ends with %v", listed)
	}
	for path, want := range r.stored {
		if got, _ := r.admin.Read(r.project, path); got != want {
			r.Errorf("%s ends as %.200q, want %.200q", path, got, want)
		}
	}
}

// placeholder matches only the innermost of nested repeats.
var placeholder = regexp.MustCompile(`\$(TOKEN|PROJECT|LASTHASH|CURSOR|HASH\(([^)]*)\)|REPEAT\((\d+),([^)$]*)\))`)

func (r *scenarioRun) expand(s string) string {
	for strings.Contains(s, "$") {
		at := placeholder.FindStringSubmatch(s)
		if at == nil {
			break
		}
		value := map[string]string{"TOKEN": r.bot.TokenID, "PROJECT": r.project, "LASTHASH": r.lastHash, "CURSOR": r.cursor}[at[1]]
		if times, err := strconv.Atoi(at[3]); err == nil {
			value = strings.Repeat(at[4], times)
		} else if content, ok := r.Docs[at[2]]; ok {
			value = store.Hash([]byte(r.expand(content)))
		}
		if value == "" {
			r.Fatalf("%s stands for nothing", at[0])
		}
		s = strings.ReplaceAll(s, at[0], value)
	}
	return s
}

func (r *scenarioRun) expandAll(value any) any {
	switch value := value.(type) {
	case string:
		return r.expand(value)
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			items[i] = r.expandAll(item)
		}
		return items
	case map[string]any:
		members := make(map[string]any, len(value))
		for name, member := range value {
			members[name] = r.expandAll(member)
		}
		return members
	default:
		return value
	}
}

//go:build linux

package main

import (
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/alecthomas/kong"
	"golang.org/x/oauth2"

	"github.com/postern-mcp/postern/server/client"
	"github.com/postern-mcp/postern/server/oauth"
	"github.com/postern-mcp/postern/server/servertest"
	"github.com/postern-mcp/postern/store/storetest"
)

// step is a command in the manual, with the output shown under it, where … is any text.
type step struct {
	command string
	shown   []string
}

var (
	codeBlock = regexp.MustCompile("(?s)```(\\w*)\n(.*?)```")
	// Commands that name another machine, or never end, are only checked against the flags.
	runnable   = regexp.MustCompile(`^(postern|curl) `)
	unrunnable = regexp.MustCompile(`://|--follow`)
)

func manualPage(t *testing.T, name string) string {
	page, err := os.ReadFile(filepath.Join("../../docs", name))
	servertest.Must(t, err)
	return string(page)
}

// stepsOf reads a block of commands, or a console block, whose commands start with "$ ".
func stepsOf(language, block string) (steps []step) {
	for line := range strings.SplitSeq(strings.TrimSpace(block), "\n") {
		command, prompted := strings.CutPrefix(line, "$ ")
		last := len(steps) - 1
		switch {
		case last >= 0 && goesOn(steps[last].command):
			steps[last].command += "\n" + line
		case language == "sh" || language == "console" && prompted:
			steps = append(steps, step{command: command})
		case language == "console":
			steps[last].shown = append(steps[last].shown, line)
		}
	}
	return steps
}

// goesOn reports whether a command ends in a backslash or inside quotes.
func goesOn(command string) bool {
	code, _, _ := strings.Cut(command, " # ")
	return strings.HasSuffix(code, `\`) || strings.Count(code, "'")%2 == 1
}

// reader follows the manual in a shell, and answers yes to every question.
type reader struct {
	*desk
	keyboard, terminal *os.File
}

func newReader(t *testing.T) *reader {
	r := &reader{desk: newDesk(t)}
	r.keyboard, r.terminal = openTerminal(t)
	t.Cleanup(func() { r.terminal.Close() })
	r.export("EDITOR", "true")
	return r
}

func (r *reader) export(name, value string) { r.env = append(r.env, name+"="+value) }

func (r *reader) shell(command string) *exec.Cmd {
	cmd := exec.CommandContext(r.Context(), storetest.Program(r, "bash"), "-o", "pipefail", "-c", command)
	cmd.Dir, cmd.Env, cmd.Stdin = r.home, append(os.Environ(), r.env...), r.terminal
	return cmd
}

func (r *reader) run(s step) string {
	r.Helper()
	if strings.Contains(s.command, "python3") {
		storetest.Program(r, "python3")
	}
	if strings.HasPrefix(s.command, "curl ") {
		s.command = storetest.Program(r, "curl") + " --fail-with-body" + strings.TrimPrefix(s.command, "curl")
	}
	_, err := r.keyboard.WriteString("y\n")
	servertest.Must(r, err)
	printed, err := r.shell(s.command).CombinedOutput()
	if err != nil {
		r.Fatalf("%s: %v\n%s", s.command, err, printed)
	}
	for _, line := range s.shown {
		if !regexp.MustCompile(strings.ReplaceAll(regexp.QuoteMeta(line), "…", ".*")).Match(printed) {
			r.Errorf("%s does not print %q:\n%s", s.command, line, printed)
		}
	}
	return string(printed)
}

// find runs a command and returns the last group of a pattern in its output.
func (r *reader) find(pattern, command string) string {
	r.Helper()
	printed := r.run(step{command: command})
	groups := regexp.MustCompile(pattern).FindStringSubmatch(printed)
	if groups == nil {
		r.Fatalf("%s does not print %s:\n%s", command, pattern, printed)
	}
	return groups[len(groups)-1]
}

// follow runs a page's commands. A YAML block that starts with a comment
// becomes the file of that name. before sees each command first, and may run it itself.
func (r *reader) follow(page string, before func(command string) (done bool)) {
	ran := 0
	for _, block := range codeBlock.FindAllStringSubmatch(manualPage(r.T, page), -1) {
		language, body := block[1], block[2]
		if name, ok := strings.CutPrefix(body, "# "); ok && language == "yaml" {
			name, _, _ = strings.Cut(name, "\n")
			r.save(name, body)
		}
		for _, s := range stepsOf(language, body) {
			if runnable.MatchString(s.command) && !unrunnable.MatchString(s.command) && (before == nil || !before(s.command)) {
				r.run(s)
				ran++
			}
		}
	}
	if ran == 0 {
		r.Errorf("%s has no command to run", page)
	}
}

// serveProject starts a server with a project, and an agent that may edit it.
func (r *reader) serveProject(project string) (admin *servertest.Account, agent servertest.Door) {
	address := r.start("serve").says(`serving url=(\S+)`)
	admin = servertest.NewAccount(r, address, client.DefaultTenant, strings.TrimSpace(r.read("data/"+client.AdminTokenFile)))
	admin.AddProject(project)
	admin.Put(project, "README.md", "# Handbook\n")
	admin.Put(project, "spec/api.md", "Loans last three weeks.\n")
	admin.Put(project, "notes/keys.md", "A secret.\n")
	token := r.find(`vk_\w+`, "postern agent add bot --mode rw --project "+project)
	agent = servertest.NewAccount(r, address, client.DefaultTenant, token).Door(project)
	r.export("ID", r.find(`tok_\w+`, "postern agent list --project "+project))
	r.export("DOOR", agent.URL)
	r.export("TOKEN", token)
	return admin, agent
}

// consent gives an application a grant in the admin's name, and returns its id.
func (r *reader) consent(admin *servertest.Account, project string) string {
	const redirect = "com.example.app:/done"
	issuer, verifier := admin.URL+"/brain/"+admin.Tenant, oauth2.GenerateVerifier()
	admin.SetAccess(project, servertest.OpenToAll)
	app, err := client.Call[oauth.Client](r.Context(), admin.Client, http.MethodPost, "/oauth/clients", oauth.NewClient{Name: "App", RedirectURIs: []string{redirect}})
	servertest.Must(r, err)
	config := oauth2.Config{ClientID: app.ID, Endpoint: oauth2.Endpoint{AuthURL: issuer + "/oauth/authorize", TokenURL: issuer + "/oauth/token"}}
	v := admin.SignIn("admin")
	page := v.Get(config.AuthCodeURL("state", oauth2.S256ChallengeOption(verifier), oauth2.SetAuthURLParam("resource", issuer+"/mcp/"+project)))
	_, err = config.Exchange(r.Context(), v.Submit(page, "decision", "allow").Location().Query().Get("code"), oauth2.VerifierOption(verifier))
	servertest.Must(r, err)
	return r.find(`grant_\w+`, "postern oauth list")
}

func edit(path, from, to string) servertest.Args {
	return servertest.Args{"path": path, "oldText": from, "newText": to}
}

func TestManualGettingStarted(t *testing.T) {
	r := newReader(t)
	const file = "code/app/docs/a.md"
	r.save(file, "one\n")
	r.follow("getting-started.md", func(command string) bool {
		if !strings.HasPrefix(command, "postern share") {
			return false
		}
		share := deskCommand{t, launch(t, r.shell("exec "+command))}
		share.says("Watching for changes")
		r.call(share.door(share.token()), "doc_edit", edit("docs/a.md", "one", "two"), "", "+two")
		r.untilOnDisk(file, "two\n")
		r.export("ID", r.find(`tok_\w+`, "postern agent list --project app"))
		return true
	})
	r.untilOnDisk(file, "one\n")
}

func TestManualHistory(t *testing.T) {
	r := newReader(t)
	_, agent := r.serveProject("handbook")
	r.call(agent, "doc_edit", edit("spec/api.md", "three", "four"), "", "")
	r.follow("history.md", nil)
}

func TestManualReviewing(t *testing.T) {
	r := newReader(t)
	_, agent := r.serveProject("docs")
	r.call(agent, "doc_read", servertest.Args{"path": "spec/api.md"}, "", "")
	r.export("RECORD", r.find(`"seq":(\d+)`, "postern audit --tool doc_read --json"))
	servertest.Must(t, os.CopyFS(filepath.Join(r.home, "docs/policies"), os.DirFS("../../docs/policies")))
	r.follow("reviewing.md", nil)
}

func TestManualRecipeGatesAPullRequest(t *testing.T) {
	r := newReader(t)
	_, recipe, _ := strings.Cut(manualPage(t, "reviewing.md"), "- run: |\n")
	recipe, _, _ = strings.Cut(recipe, "```")
	r.export("RUNNER_TEMP", t.TempDir())
	const commit = "git add -A && git -c user.name=test -c user.email=test@example.com commit -q --allow-empty -m change"
	storetest.Program(t, "git")
	r.run(step{command: "git init -q && " + commit})
	for _, change := range []struct {
		mode   string
		passes bool
	}{{"ro", false}, {"rw", false}, {"ro", true}} {
		r.save("mcp-access.yaml", "{default: deny, access: [{name: all, mode: "+change.mode+"}]}")
		r.run(step{command: commit})
		printed, err := r.shell(recipe).CombinedOutput()
		if (err == nil) != change.passes || strings.Contains(string(printed), "gives new access") == change.passes {
			t.Errorf("a change to %s: %v\n%s", change.mode, err, printed)
		}
	}
}

func TestManualAdministration(t *testing.T) {
	r := newReader(t)
	admin, _ := r.serveProject("other")
	r.save("README.md", "# Handbook\n")
	r.export("POSTERN_URL", admin.URL)
	r.export("POSTERN_TOKEN", admin.Token)
	r.follow("administration.md", nil)
}

func TestManualSignIn(t *testing.T) {
	r := newReader(t)
	admin, _ := r.serveProject("handbook")
	r.export("GRANT", r.consent(admin, "handbook"))
	r.follow("sign-in.md", nil)
}

func TestManualReferencePages(t *testing.T) {
	for page, project := range map[string]string{"access-file.md": "handbook", "audit.md": "docs", "clients.md": "docs", "operating.md": "docs"} {
		t.Run(page, func(t *testing.T) {
			r := newReader(t)
			r.serveProject(project)
			r.follow(page, nil)
		})
	}
}

var (
	// A mention runs to the end of its command.
	mention   = regexp.MustCompile("(?m)(?:^|[`(]|[$|] )postern ([a-z][^`|#>)\n]*)")
	shortFlag = regexp.MustCompile(`^-\w?$`)
)

func TestTheManualNamesOnlyCommandsAndFlagsThatExist(t *testing.T) {
	pages, err := filepath.Glob("../../docs/*.md")
	servertest.Must(t, err)
	root := kong.Must(&commands{}).Model.Node
	for _, page := range pages {
		text := strings.ReplaceAll(manualPage(t, filepath.Base(page)), "\\\n", "")
		for _, found := range mention.FindAllStringSubmatch(text, -1) {
			words := strings.Fields(found[1])
			for i, word := range words {
				offers := offersAfter(root, words[:i], strings.HasPrefix(word, "-"))
				if len(offers) > 0 && !slices.Contains(offers, word) && !shortFlag.MatchString(word) {
					t.Errorf("%s: in \"postern %s\", %s is none of %v", filepath.Base(page), found[1], word, offers)
				}
			}
		}
	}
}

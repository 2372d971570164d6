//go:build linux

package main

import (
	"bufio"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/postern-mcp/postern/server/servertest"
	"github.com/postern-mcp/postern/store/storetest"
)

// desk is one user's machine.
type desk struct {
	*testing.T
	home string
	env  []string
}

func newDesk(t *testing.T) *desk {
	t.Parallel()
	home := t.TempDir()
	return &desk{t, home, []string{"HOME=" + home, "POSTERN_DATA=" + filepath.Join(home, "data"), "POSTERN_LISTEN=127.0.0.1:0"}}
}

func (d *desk) save(path, content string) {
	name := filepath.Join(d.home, path)
	servertest.Must(d, os.MkdirAll(filepath.Dir(name), 0o755))
	servertest.Must(d, os.WriteFile(name, []byte(content), 0o644))
}

func (d *desk) read(path string) string {
	content, _ := os.ReadFile(filepath.Join(d.home, path))
	return string(content)
}

func (d *desk) tree(dir string) map[string]string {
	found := map[string]string{}
	_ = fs.WalkDir(os.DirFS(filepath.Join(d.home, dir)), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			found[path] = d.read(dir + "/" + path)
		}
		return nil
	})
	return found
}

// deskCommand is a command that was started at a desk.
type deskCommand struct {
	*testing.T
	*process
}

func (d *desk) command(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(d.Context(), "postern", args...)
	cmd.Dir, cmd.Env = d.home, append(os.Environ(), d.env...)
	return cmd
}

func (d *desk) start(args ...string) deskCommand {
	return deskCommand{d.T, launch(d.T, d.command(args...))}
}

func (r deskCommand) kill() { _ = r.stop(syscall.SIGKILL) }

func (d *desk) share(args ...string) deskCommand {
	d.Helper()
	r := d.start(append([]string{"share"}, args...)...)
	r.says("Watching for changes")
	return r
}

// says waits for output, and returns the pattern's last group.
func (r deskCommand) says(pattern string) string {
	r.Helper()
	var groups []string
	eventually(r.T, "it says "+pattern, func() bool {
		groups = regexp.MustCompile(pattern).FindStringSubmatch(r.printed())
		return groups != nil
	})
	return groups[len(groups)-1]
}

func (r deskCommand) exits(status int) {
	r.Helper()
	if _ = r.wait(); r.cmd.ProcessState.ExitCode() != status {
		r.Fatalf("%v: %v, want %d", r.cmd.Args, r.cmd.ProcessState, status)
	}
}

func (r deskCommand) token() string { return r.says(`Bearer (vk_\w+)`) }

// door is the printed endpoint with a token.
func (r deskCommand) door(token string) servertest.Door {
	url, route, _ := strings.Cut(r.says(`endpoint: (\S+)`), "/brain/")
	tenant, project, _ := strings.Cut(route, "/mcp/")
	return servertest.NewAccount(r.T, url, tenant, token).Door(project)
}

func (d *desk) call(door servertest.Door, tool string, args servertest.Args, wantCode, wantText string) string {
	d.Helper()
	answer := door.Call(tool, args)
	if answer.Code != wantCode || !strings.Contains(answer.Text, wantText) || answer.Text == "" {
		d.Fatalf("%s %v: status %d, %q", tool, args, answer.Status, answer.Text)
	}
	return answer.Text
}

func (d *desk) untilServed(door servertest.Door, path, content string) {
	d.Helper()
	eventually(d.T, path+" is served", func() bool {
		answer, _ := door.Try("doc_read", servertest.Args{"path": path})
		return answer.OK() && answer.Body == content
	})
}

func (d *desk) untilOnDisk(path, content string) {
	d.Helper()
	eventually(d.T, path+" is on disk", func() bool { return d.read(path) == content })
}

func newDocument(path string) servertest.Args { return servertest.Args{"path": path, "content": "new"} }

func TestShareFromStartToRestart(t *testing.T) {
	d := newDesk(t)
	d.save("My Café/spec/a.md", "one\n")
	d.save("My Café/hr/pay.csv", "secret")
	d.save("My Café/.gitignore", "*.log\n")
	share := d.share("My Café", "--paths", "spec", "--mode", "rw")
	share.says("project my-cafe: 1 file")
	token := share.token()
	door := share.door(token)

	d.call(door, "doc_edit", servertest.Args{"path": "spec/a.md", "oldText": "one", "newText": "two"}, "", "+two")
	d.untilOnDisk("My Café/spec/a.md", "two\n")
	d.save("My Café/spec/a.md", "three\n")
	d.untilServed(door, "spec/a.md", "three\n")
	d.call(door, "doc_read", servertest.Args{"path": "hr/pay.csv"}, "path_not_allowed", "")
	d.call(door, "doc_write", newDocument("spec/a.log"), "invalid_path", "ignored by git")
	d.call(door, "doc_write", newDocument("spec/.git/config"), "invalid_path", "leading dot")

	again := d.start("share", "My Café")
	again.exits(1)
	again.says("being shared already")

	// The server goes on alone, and both sides change.
	share.kill()
	serve := d.start("serve")
	door = servertest.NewAccount(t, serve.says(`serving url=(\S+)`), "default", token).Door("my-cafe")
	d.call(door, "doc_edit", servertest.Args{"path": "spec/a.md", "oldText": "three", "newText": "agent"}, "", "has not reached the disk yet")
	d.save("My Café/spec/a.md", "person\n")
	share = d.share("My Café")
	share.says(`(?s)Joined the server.*may read and edit spec.*postern agent rotate agent --project my-cafe`)
	d.untilServed(door, "spec/a.md", "person\n")
	d.untilServed(door, share.says(`other version is (\S+)`), "agent\n")
	if text := d.call(door, "doc_write", newDocument("spec/b.md"), "", ""); strings.Contains(text, "disk") {
		t.Errorf("while the share runs: %s", text)
	}
	servertest.Must(t, share.stop(syscall.SIGINT))
	d.call(door, "doc_write", newDocument("spec/c.md"), "", "has not reached the disk yet")

	share = d.share("My Café", "--paths", "hr", "--mode", "ro")
	share.says(`(?s)no longer served: spec/a.md.*from rw to ro.*from spec to hr`)
	d.untilServed(door, "hr/pay.csv", "secret")
	d.call(door, "doc_write", newDocument("hr/new.md"), "tool_not_allowed", "")
	if d.read("My Café/spec/a.md") != "person\n" || d.read("My Café/spec/c.md") != "new" {
		t.Errorf("narrowing the paths lost a change: %q", d.tree("My Café/spec"))
	}
}

// openTerminal returns the two ends of a pseudo-terminal.
func openTerminal(t *testing.T) (screen, terminal *os.File) {
	screen, err := os.OpenFile("/dev/ptmx", os.O_RDWR, 0)
	servertest.Must(t, err)
	servertest.Must(t, unix.IoctlSetPointerInt(int(screen.Fd()), unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetInt(int(screen.Fd()), unix.TIOCGPTN)
	servertest.Must(t, err)
	terminal, err = os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0)
	servertest.Must(t, err)
	t.Cleanup(func() { screen.Close() })
	return screen, terminal
}

func TestShareOffersTheConsoleOnlyOnATerminal(t *testing.T) {
	d := newDesk(t)
	d.save("logged/a.md", "a")
	d.save("watched/a.md", "a")
	if printed := d.share("logged").printed(); strings.Contains(printed, "signin") {
		t.Errorf("a log got a login link:\n%s", printed)
	}
	screen, terminal := openTerminal(t)
	cmd := d.command("share", "watched")
	cmd.Stdout = terminal
	servertest.Must(t, errors.Join(cmd.Start(), terminal.Close()))
	t.Cleanup(func() { _ = cmd.Wait() })
	var link string
	for lines := bufio.NewScanner(screen); lines.Scan() && !strings.HasPrefix(lines.Text(), "Watching"); {
		if rest, ok := strings.CutPrefix(lines.Text(), "Console: "); ok {
			link = rest
		}
	}
	response, err := http.Get(link)
	servertest.Must(t, err)
	if response.Body.Close(); response.StatusCode != http.StatusOK {
		t.Errorf("%s: %s", link, response.Status)
	}
}

func TestAShareOfARestoredStoreKeepsTheNewerFiles(t *testing.T) {
	d := newDesk(t)
	d.save("docs/a.md", "main")
	share := d.share("docs")
	door := share.door(share.token())
	d.save("docs/a.md", "branch")
	d.untilServed(door, "a.md", "branch")
	d.start("backup", "old.backup").exits(0)
	d.save("docs/a.md", "main")
	d.save("docs/b.md", "new")
	d.untilServed(door, "a.md", "main")
	d.untilServed(door, "b.md", "new")
	servertest.Must(t, share.stop(syscall.SIGINT))

	stored, err := filepath.Glob(filepath.Join(d.home, "data", "*.db*"))
	servertest.Must(t, err)
	for _, name := range stored {
		servertest.Must(t, os.Remove(name))
	}
	d.start("restore", "old.backup").exits(0)
	other := d.share("docs").says(`other version is (\S+)`)
	if got := d.tree("docs"); !maps.Equal(got, map[string]string{"a.md": "main", "b.md": "new", other: "branch"}) {
		t.Errorf("the folder has %q", got)
	}
}

func TestASecondShareJoinsAndTakesOver(t *testing.T) {
	d := newDesk(t)
	d.save("a/docs/a.md", "a")
	d.save("b/docs/b.md", "b")
	first, second := d.share("a/docs"), d.share("b/docs", "--mode", "rw")
	second.says(`(?s)Joined the server.*project docs-2:`)
	door := second.door(second.token())
	d.call(first.door(first.token()), "doc_write", newDocument("new.md"), "tool_not_allowed", "")

	first.kill()
	d.save("b/docs/b.md", "changed")
	second.says("Took over")
	d.untilServed(door, "b.md", "changed")
	d.call(door, "doc_write", newDocument("new.md"), "", "")
	d.untilOnDisk("b/docs/new.md", "new")

	servertest.Must(t, os.Rename(filepath.Join(d.home, "b/docs"), filepath.Join(d.home, "moved")))
	second.exits(1)
	second.says("vanished")
}

func TestAShareDoesNotTakeOverFromAStricterServer(t *testing.T) {
	d := newDesk(t)
	d.save("docs/a.md", "a")
	serve := d.start("serve", "--global-tools", "doc_read")
	serve.says("serving")
	share := d.share("docs")
	servertest.Must(t, serve.stop(syscall.SIGINT))
	share.says("Lost the server")
	d.start("serve", "--global-tools", "doc_read").says("serving")
	share.says("In step again")
	if strings.Contains(share.printed(), "Took over") {
		t.Error("it took over")
	}
}

// remoteDesk points a desk at the first of two replicas.
func remoteDesk(t *testing.T, db storetest.Database) (d *desk, atOther *servertest.Account) {
	admin := servertest.Start(t, db).NewTenant(t)
	d = &desk{T: t, home: t.TempDir()}
	d.env = []string{"HOME=" + d.home, "POSTERN_DATA=" + filepath.Join(d.home, "data"), "POSTERN_URL=" + admin.URL, "POSTERN_TOKEN=" + admin.Token}
	return d, admin.At(servertest.Start(t, db).URL)
}

func TestShareWithARemoteServerReachesEveryReplica(t *testing.T) {
	storetest.EachEngine(t, func(t *testing.T, db storetest.Database) {
		d, other := remoteDesk(t, db)
		d.save("docs/a.md", "a")
		share := d.share("docs", "--mode", "rw")
		door := servertest.NewAccount(t, other.URL, other.Tenant, share.token()).Door("docs")
		d.call(door, "doc_write", newDocument("draft.md"), "", "")
		d.untilOnDisk("docs/draft.md", "new")

		d.save("docs/.gitignore", "draft*")
		eventually(d.T, "it is withdrawn", func() bool { return door.Call("doc_read", servertest.Args{"path": "draft.md"}).Code == "not_found" })
		d.call(door, "doc_write", newDocument("draft2.md"), "invalid_path", "ignored by git")

		share.kill()
		n := 0
		eventually(d.T, "writes have the note", func() bool {
			n++
			return strings.Contains(door.Call("doc_write", newDocument(fmt.Sprint(n))).Text, "has not reached the disk yet")
		})
		d.start("share", "docs", "--forget").exits(0)
		d.call(door, "doc_write", newDocument("draft2.md"), "", "")
	})
}

func TestAnyBytesSurviveRunsThatAreKilled(t *testing.T) {
	storetest.EachEngine(t, func(t *testing.T, db storetest.Database) {
		d, other := remoteDesk(t, db)
		other.AddProject("p")
		source := rand.NewChaCha8([32]byte{})
		random := rand.New(source)
		for round := range 2 {
			for i := range 280 {
				content := make([]byte, random.IntN(1<<random.IntN(14)))
				_, _ = source.Read(content)
				d.save(fmt.Sprintf("a/%d/100%% é#?%d", i%7, i), string(content))
			}
			d.save("a/largest", strings.Repeat("a", 8<<20))
			for _, command := range [][]string{{"push", "a"}, {"pull", "b"}} {
				// Each is killed soon after it has begun to note down what it does.
				before := d.tree("data/folders")
				run := d.start(append(command, "--project", "p")...)
				eventually(d.T, "it is at work", func() bool {
					return run.printed() != "" || len(fmt.Sprint(d.tree("data/folders"))) > len(fmt.Sprint(before))+200
				})
				time.Sleep(time.Duration(random.IntN(10)) * time.Millisecond)
				run.kill()
				d.start(append(command, "--project", "p")...).exits(0)
			}
			if a, b := d.tree("a"), d.tree("b"); len(a) != 281 || !maps.Equal(a, b) {
				t.Fatalf("round %d: %d files were pushed and %d pulled, or their bytes differ", round, len(a), len(b))
			}
		}
	})
}

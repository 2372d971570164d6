package server_test

import (
	"bytes"
	"fmt"
	"net/http"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/postern-mcp/postern/server/api"
	"github.com/postern-mcp/postern/server/client"
	"github.com/postern-mcp/postern/server/fault"
	"github.com/postern-mcp/postern/server/history"
	"github.com/postern-mcp/postern/server/servertest"
	"github.com/postern-mcp/postern/store/storetest"
)

const noDocument = "(absent)"

// past is a project "p" in which an admin and a second account take turns.
type past struct {
	t            *testing.T
	admin, other *servertest.Account
}

func newPast(t *testing.T, db storetest.Database) past {
	t.Helper()
	admin := servertest.Start(t, db).Default(t)
	admin.AddProject("p")
	admin.AddUser("other", "human")
	admin.Grant("other", "p", "writer")
	return past{t, admin, admin.Issue("other", "account", "")}
}

// write stores each step, which is "a:" for the admin or "o:" for the other, then the content.
func (p past) write(path string, steps ...string) {
	p.t.Helper()
	for _, step := range steps {
		author, content := p.admin, step[2:]
		if step[0] == 'o' {
			author = p.other
		}
		if content != noDocument {
			author.Put("p", path, content)
			continue
		}
		response, err := author.Do(p.t.Context(), http.MethodDelete, client.Path("projects", "p", "docs", path), http.Header{"If-Match": {"*"}}, nil)
		servertest.Must(p.t, err)
		servertest.Must(p.t, response.Body.Close())
	}
}

func (p past) expect(path, want string) {
	p.t.Helper()
	got, exists := p.admin.Read("p", path)
	if !exists {
		got = noDocument
	}
	if got != want {
		p.t.Errorf("%s holds %q, want %q", path, got, want)
	}
}

func (p past) rollBack(id string, body api.RollingBack) map[string]history.Outcome {
	p.t.Helper()
	report, err := client.Call[history.Rollback](p.t.Context(), p.admin.Client, http.MethodPost, client.Path("tokens", id, "rollback"), body)
	servertest.Must(p.t, err)
	outcomes := map[string]history.Outcome{}
	for _, d := range report.Documents {
		outcomes[d.Path] = d.Outcome
	}
	return outcomes
}

func (p past) versions(path string) (numbers []int64, err error) {
	versions, err := client.Get[[]history.Version](p.t.Context(), p.admin.Client, client.Path("projects", "p", "history", path))
	for _, v := range versions {
		numbers = append(numbers, v.Version)
	}
	return numbers, err
}

// laterMoment returns a time after every stored version and before the next.
func laterMoment() time.Time {
	moment := time.Now().Truncate(time.Millisecond).Add(time.Millisecond)
	time.Sleep(time.Until(moment))
	return moment
}

func TestRollbackNeverDiscardsOthersWork(t *testing.T) {
	cases := map[string]struct {
		steps   []string
		outcome history.Outcome
		want    string
	}{
		"changed":            {[]string{"a:one", "o:two", "o:three"}, history.Restored, "one"},
		"created":            {[]string{"o:one", "o:two"}, history.Deleted, noDocument},
		"deleted":            {[]string{"a:\xff\x00", "o:" + noDocument}, history.Restored, "\xff\x00"},
		"emptied":            {[]string{"a:", "o:one"}, history.Restored, ""},
		"built-on":           {[]string{"a:1\r\n2\r\n3\r\n", "o:x\r\n2\r\n3\r\n", "a:x\r\n2\r\nlater\r\n"}, history.Merged, "1\r\n2\r\nlater\r\n"},
		"interleaved":        {[]string{"a:1\n2\n3\n4\n5\n", "o:x\n2\n3\n4\n5\n", "a:x\n2\nkept\n4\n5\n", "o:x\n2\nkept\n4\ny\n"}, history.Merged, "1\n2\nkept\n4\n5\n"},
		"same-line":          {[]string{"a:1\n", "o:x\n", "a:x and more\n"}, history.Left, "x and more\n"},
		"created-then-used":  {[]string{"o:x\n", "a:x\nmore\n"}, history.Left, "x\nmore\n"},
		"deleted-then-new":   {[]string{"a:one", "o:" + noDocument, "a:new"}, history.Left, "new"},
		"binary-then-edited": {[]string{"a:\x00a", "o:\x00b", "a:\x00c"}, history.Left, "\x00c"},
		"deleted-by-another": {[]string{"a:one", "o:two", "a:" + noDocument}, "", noDocument},
		"undone-by-hand":     {[]string{"a:one", "o:two", "a:one"}, "", "one"},
		"locked":             {[]string{"a:one", "o:two"}, history.Left, "two"},
	}
	storetest.EachEngine(t, func(t *testing.T, db storetest.Database) {
		p := newPast(t, db)
		want, stillLeft := map[string]history.Outcome{}, map[string]history.Outcome{}
		for path, c := range cases {
			p.write(path, c.steps...)
			if c.outcome != "" {
				want[path] = c.outcome
			}
			if c.outcome == history.Left {
				stillLeft[path] = c.outcome
			}
		}
		p.admin.Must(http.MethodPut, "/projects/p/locks/locked", api.Lock{LockedFor: []string{"USER"}})
		p.admin.Must(http.MethodDelete, client.Path("tokens", p.other.TokenID), nil)

		if diff := cmp.Diff(want, p.rollBack(p.other.TokenID, api.RollingBack{DryRun: true})); diff != "" {
			t.Errorf("the preview: %s", diff)
		}
		p.expect("changed", "three")

		undoer := p.admin.Issue("admin", "account", "")
		if diff := cmp.Diff(want, (past{t: t, admin: undoer}).rollBack(p.other.TokenID, api.RollingBack{})); diff != "" {
			t.Errorf("the rollback: %s", diff)
		}
		for path, c := range cases {
			p.expect(path, c.want)
		}
		if diff := cmp.Diff(stillLeft, p.rollBack(p.other.TokenID, api.RollingBack{})); diff != "" {
			t.Errorf("a second rollback: %s", diff)
		}

		p.rollBack(undoer.TokenID, api.RollingBack{})
		for path, c := range cases {
			p.expect(path, c.steps[len(c.steps)-1][2:])
		}
	})
}

func TestRollbackSinceAndWhoMay(t *testing.T) {
	p := newPast(t, storetest.SQLite(t))
	p.write("a.md", "a:one", "o:early")
	since := laterMoment()
	p.write("a.md", "o:late")
	for _, id := range []string{p.other.TokenID, "tok_unknown"} {
		err := p.other.Send(t.Context(), http.MethodPost, client.Path("tokens", id, "rollback"), nil)
		if fault.CodeOf(err) != fault.PermissionDenied {
			t.Errorf("a writer rolling back %s got %v", id, err)
		}
	}
	p.rollBack(p.other.TokenID, api.RollingBack{Since: since})
	p.expect("a.md", "early")
}

func TestRollbackSwapsDocumentsAndFoldersBack(t *testing.T) {
	p := newPast(t, storetest.SQLite(t))
	p.write("notes", "a:one", "o:"+noDocument)
	for i := range 210 {
		p.write(fmt.Sprint("notes/", i), "o:new")
	}
	p.write("plans/a", "a:two", "o:"+noDocument)
	p.write("plans", "o:new")
	for _, dryRun := range []bool{true, false} {
		if got := p.rollBack(p.other.TokenID, api.RollingBack{DryRun: dryRun}); got["notes"] != history.Restored || len(got) != 213 {
			t.Fatalf("dry run %v: notes is %q, of %d documents", dryRun, got["notes"], len(got))
		}
	}
	p.expect("notes", "one")
	p.expect("plans/a", "two")
}

func TestPruneKeepsEveryMomentSinceTheCutoff(t *testing.T) {
	storetest.EachEngine(t, func(t *testing.T, db storetest.Database) {
		p := newPast(t, db)
		p.write("a.md", "a:one", "o:two", "a:three")
		p.write("b.md", "a:one", "o:two")
		cutoff := laterMoment()
		p.write("a.md", "a:four")

		if err := p.other.Send(t.Context(), http.MethodPost, "/projects/p/prune", api.Pruning{Before: cutoff}); fault.CodeOf(err) != fault.PermissionDenied {
			t.Errorf("a writer pruning got %v", err)
		}
		for _, dryRun := range []bool{true, false} {
			removed, err := client.Call[history.Removed](t.Context(), p.admin.Client, http.MethodPost, "/projects/p/prune", api.Pruning{Before: cutoff, DryRun: dryRun})
			if err != nil || removed != (history.Removed{Documents: 2, Versions: 3}) {
				t.Fatalf("removed %+v, %v", removed, err)
			}
		}
		if kept, err := p.versions("a.md"); err != nil || !cmp.Equal(kept, []int64{4, 3}) {
			t.Errorf("kept %v, %v", kept, err)
		}
		if got := p.rollBack(p.other.TokenID, api.RollingBack{}); got["b.md"] != history.Left {
			t.Errorf("rolling back past the cutoff gives %v", got)
		}
		current, err := client.Get[[]history.Version](t.Context(), p.admin.Client, "/projects/p/history/a.md")
		servertest.Must(t, err)
		p.admin.Must(http.MethodPost, "/projects/p/restore/a.md", api.Restoring{Version: 3, Hash: current[0].ContentHash})
		p.expect("a.md", "three")
	})
}

func TestPurgeLeavesNoTrace(t *testing.T) {
	const secret = "correct-horse-battery"
	storetest.EachEngine(t, func(t *testing.T, db storetest.Database) {
		p := newPast(t, db)
		p.write("keys/a.md", "a:"+strings.Repeat(secret, 2000), "a:gone", "a:"+secret)
		p.write("b.md", "a:one", "a:two")
		if err := p.other.Send(t.Context(), http.MethodDelete, "/projects/p/history/keys/a.md", nil); fault.CodeOf(err) != fault.PermissionDenied {
			t.Errorf("a writer purging got %v", err)
		}
		p.admin.Must(http.MethodDelete, "/projects/p/history/keys/a.md", nil)

		p.expect("keys/a.md", noDocument)
		if _, err := p.versions("keys/a.md"); fault.CodeOf(err) != fault.NotFound {
			t.Errorf("the history answers %v", err)
		}
		if kept, err := p.versions("b.md"); len(kept) != 2 {
			t.Errorf("another document has the versions %v, %v", kept, err)
		}
		p.write("keys", "a:the folder is gone too")
		files, err := filepath.Glob(db.File() + "*")
		servertest.Must(t, err)
		for _, file := range files {
			// Closing a file that SQLite has open would drop this process's locks on it.
			stored, err := exec.CommandContext(t.Context(), storetest.Program(t, "cat"), file).Output()
			if err != nil || bytes.Contains(stored, []byte(secret)) {
				t.Errorf("%s still holds the secret (%v)", file, err)
			}
		}
	})
}

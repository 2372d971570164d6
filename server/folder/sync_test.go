package folder_test

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/postern-mcp/postern/server/folder"
	"github.com/postern-mcp/postern/server/folder/disk"
)

type files = map[string]string

// pair is a folder and a project.
type pair struct {
	*testing.T
	dir, data string
	project   *memory
}

func newPair(t *testing.T) *pair { return &pair{t, t.TempDir(), t.TempDir(), newMemory()} }

func (p *pair) must(err error) {
	p.Helper()
	if err != nil {
		p.Fatal(err)
	}
}

func (p *pair) name(path string) string { return filepath.Join(p.dir, path) }

// save writes a file, or with no content removes what is there.
func (p *pair) save(path, content string) {
	p.Helper()
	if content == "" {
		p.must(os.RemoveAll(p.name(path)))
		return
	}
	p.must(os.MkdirAll(filepath.Dir(p.name(path)), 0o755))
	p.must(os.WriteFile(p.name(path), []byte(content), 0o644))
}

func (p *pair) onDisk() files {
	found := files{}
	_ = fs.WalkDir(os.DirFS(p.dir), ".", func(path string, _ fs.DirEntry, _ error) error {
		if content, err := os.ReadFile(p.name(path)); err == nil && !strings.HasSuffix(path, ".gitignore") {
			found[path] = string(content)
		}
		return nil
	})
	return found
}

func (p *pair) open(options folder.Options) *folder.Sync {
	p.Helper()
	options.Dir, options.DataDir = p.dir, p.data
	s, err := folder.Open(p.Context(), p.project, options)
	p.must(err)
	return s
}

func (p *pair) try(options folder.Options) (folder.Report, error) {
	s := p.open(options)
	report, err := s.Run(p.Context())
	return report, errors.Join(err, s.Close())
}

func (p *pair) run(options folder.Options) folder.Report {
	p.Helper()
	report, err := p.try(options)
	p.must(err)
	return report
}

func (p *pair) expect(onDisk, inProject files) {
	p.Helper()
	if diff := cmp.Diff([]files{onDisk, inProject}, []files{p.onDisk(), p.project.snapshot()}, cmpopts.EquateEmpty()); diff != "" {
		p.Fatalf("disk and project (-want +got)\n%s", diff)
	}
}

var (
	push       = folder.Options{Direction: folder.Push}
	pull       = folder.Options{Direction: folder.Pull}
	both       = folder.Options{Direction: folder.Both}
	pushDelete = folder.Options{Direction: folder.Push, Delete: true}
	pullDelete = folder.Options{Direction: folder.Pull, Delete: true}
)

func TestThreeWays(t *testing.T) {
	// A side is the content of a.md, then after a "+" that of a conflict copy.
	side := func(text string) files {
		content, copied, _ := strings.Cut(text, "+")
		all := files{"other": "same"}
		if content != "" {
			all["a.md"] = content
		}
		if copied != "" {
			all[disk.ConflictName("a.md", hash(copied), 0)] = copied
		}
		return all
	}
	commands := []folder.Options{push, pushDelete, pull, pullDelete, both}
	for start, wants := range map[string]string{
		// agreed/disk/project: disk/project after each command
		"/d/":   "d/d d/d d/ d/ d/d",
		"//p":   "/p /p p/p p/p p/p",
		"/d/d":  "d/d d/d d/d d/d d/d",
		"/d/p":  "d+p/d+p d+p/d+p d+p/p d+p/p d+p/d+p",
		"a/d/a": "d/d d/d d/a d/a d/d",
		"a/a/p": "a/p a/p p/p p/p p/p",
		"a/d/p": "d+p/d+p d+p/d+p d+p/p d+p/p d+p/d+p",
		"a//a":  "/a / a/a /a /",
		"a/a/":  "a/ a/ a/ / /",
		"a//p":  "/p /p p/p p/p p/p",
		"a/d/":  "d/d d/d d/ d/ d/d",
	} {
		for i, want := range strings.Fields(wants) {
			t.Run(strings.ReplaceAll(start, "/", "-"), func(t *testing.T) {
				p, versions := newPair(t), strings.Split(start, "/")
				p.save("other", "same")
				p.save("a.md", versions[0])
				p.run(push)
				p.save("a.md", versions[1])
				p.project.set("a.md", versions[2])

				dry := commands[i]
				dry.DryRun = true
				p.run(dry)
				p.expect(side(versions[1]), side(versions[2]))
				onDisk, inProject, _ := strings.Cut(want, "/")
				for range 2 {
					p.run(commands[i])
					p.expect(side(onDisk), side(inProject))
				}
			})
		}
	}
}

func TestOnlyWhatDiffersIsSent(t *testing.T) {
	p := newPair(t)
	p.save("a", "1")
	p.save("b", "1")
	p.run(push)
	p.save("a", "1")
	p.save("b", "2")
	if p.run(push); p.project.uploaded != 3 {
		t.Errorf("%d files were sent", p.project.uploaded)
	}
}

func TestAnUnconfirmedUploadIsNotAConflict(t *testing.T) {
	for _, next := range []string{"1", "2", "3"} {
		p := newPair(t)
		p.save("a", "1")
		p.run(push)
		p.save("a", "2")
		p.project.cut = func() bool { return true }
		if _, err := p.try(push); !errors.Is(err, errCut) {
			t.Fatal(err)
		}
		p.project.cut = nil
		p.save("a", next)
		p.run(both)
		p.expect(files{"a": next}, files{"a": next})
	}
}

func TestARestoredProjectTakesNothingFromTheDisk(t *testing.T) {
	p := newPair(t)
	p.save("a", "new")
	p.save("b", "only here")
	p.run(both)
	p.project = newMemory()
	p.project.set("a", "old")
	p.run(both)
	want := files{"a": "new", "b": "only here", disk.ConflictName("a", hash("old"), 0): "old"}
	p.expect(want, want)
}

// A checkout often brings back content that the backup has as an old version.
func TestARestoredProjectTakesNothingThatItOnceHad(t *testing.T) {
	p, backup := newPair(t), newMemory()
	for _, path := range []string{"changed", "deleted"} {
		for _, project := range []*memory{p.project, backup} {
			project.set(path, "main")
			project.set(path, map[string]string{"changed": "branch"}[path])
		}
		p.project.set(path, "main")
	}
	p.run(both)
	p.project = backup
	p.run(both)
	want := files{"changed": "main", "deleted": "main", disk.ConflictName("changed", hash("branch"), 0): "branch"}
	p.expect(want, want)
}

func TestADamagedLedgerLosesNothing(t *testing.T) {
	p := newPair(t)
	p.save("a", "1")
	p.run(push)
	locks, err := filepath.Glob(filepath.Join(p.data, "folders", "*.lock"))
	p.must(err)
	p.must(os.Truncate(strings.TrimSuffix(locks[0], ".lock"), 70))
	p.run(push)
	p.save("a", "2")
	p.run(push)
	p.expect(files{"a": "2"}, files{"a": "2"})
}

func TestOneProcessAtATime(t *testing.T) {
	p := newPair(t)
	defer p.open(both).Close()
	if _, err := folder.Open(t.Context(), p.project, folder.Options{Dir: p.dir, DataDir: p.data, Direction: folder.Push}); !errors.Is(err, folder.ErrBusy) {
		t.Error(err)
	}
}

func TestPullBringsOnlyWhatIsCarried(t *testing.T) {
	p := newPair(t)
	p.save(".gitignore", "*.log\n")
	p.save("hr/a", "1")
	p.must(os.Symlink("hr", p.name("link")))
	for _, path := range []string{".git/hooks/pre-commit", "_vance/config/mcp-access.yaml", "a.log", "link/b", "ok"} {
		p.project.set(path, "1")
	}
	p.run(pull)
	p.expect(files{"hr/a": "1", "ok": "1"}, p.project.snapshot())
}

func TestAFileThatGrowsTooLargeIsNamedAndNotDeleted(t *testing.T) {
	p := newPair(t)
	p.save("a", "1")
	p.run(push)
	p.must(os.Truncate(p.name("a"), disk.MaxFileSize+1))
	if report := p.run(pushDelete); report.Count(folder.Skipped) != 1 || p.project.snapshot()["a"] != "1" {
		t.Error(report)
	}
}

func FuzzBundle(f *testing.F) {
	f.Add([]byte(`[{"path":"a","size":2},{"path":"b","ifMatch":"00","delete":true}]` + "\n\x00\n"))
	f.Add([]byte(`[{"path":"a","size":-1}]`))
	f.Fuzz(func(t *testing.T, bundle []byte) {
		decoded, err := folder.ReadBundle(bytes.NewReader(bundle), -1)
		if err != nil {
			return
		}
		body, length, _ := folder.EncodeBundle(decoded)
		encoded, _ := io.ReadAll(body)
		again, err := folder.ReadBundle(bytes.NewReader(encoded), length)
		if err != nil || int64(len(encoded)) != length || !cmp.Equal(decoded, again, cmpopts.EquateEmpty()) {
			t.Errorf("%q came back as %q: %v", bundle, encoded, err)
		}
	})
}

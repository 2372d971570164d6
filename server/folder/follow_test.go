package folder_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/postern-mcp/postern/server/folder"
	"github.com/postern-mcp/postern/server/folder/carry"
	"github.com/postern-mcp/postern/server/folder/disk"
)

// share follows the folder, starting again after each cut, until stop is called.
// The channel gives the error that ends it otherwise.
func (p *pair) share(options folder.Options) (ended <-chan error, stop func()) {
	ctx, cancel := context.WithCancel(p.Context())
	result := make(chan error, 1)
	var running sync.WaitGroup
	options.Dir, options.DataDir = p.dir, p.data
	running.Go(func() {
		err := errCut
		for errors.Is(err, errCut) {
			var s *folder.Sync
			if s, err = folder.Open(ctx, p.project, options); err == nil {
				err = s.Follow(ctx, folder.Follower{
					Publish: func(context.Context, carry.Rules) error { return nil },
					Report:  func(folder.Report) {},
				})
				err = errors.Join(err, s.Close())
			}
		}
		result <- err
	})
	stop = func() { cancel(); running.Wait() }
	p.Cleanup(stop)
	return result, stop
}

func eventually(done func() bool) {
	// Shorter than the sweep that would make up for a missed event.
	for deadline := time.Now().Add(20 * time.Second); !done() && time.Now().Before(deadline); {
		time.Sleep(20 * time.Millisecond)
	}
}

func (p *pair) await(onDisk, inProject files) {
	p.Helper()
	eventually(func() bool { return maps.Equal(p.project.snapshot(), inProject) && maps.Equal(p.onDisk(), onDisk) })
	p.expect(onDisk, inProject)
}

func (p *pair) awaitBoth(want files) {
	p.Helper()
	p.await(want, want)
}

func (p *pair) fill(prefix string, n int) files {
	all := files{}
	for i := range n {
		path := fmt.Sprintf("%s%d/%d.md", prefix, i%20, i)
		all[path] = path
		p.save(path, path)
	}
	return all
}

func TestFollow(t *testing.T) {
	t.Parallel()
	for name, maxWatches := range map[string]int{"watched": 0, "out of watches": 1} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newPair(t)
			p.save("a/b/c.md", "1")
			p.share(folder.Options{Direction: folder.Both, MaxWatches: maxWatches})
			p.awaitBoth(files{"a/b/c.md": "1"})
			p.project.set("a/b/c.md", "2")
			p.awaitBoth(files{"a/b/c.md": "2"})

			p.must(os.Rename(p.name("a"), p.name("moved")))
			p.awaitBoth(files{"moved/b/c.md": "2"})
			for _, content := range []string{"3", "4"} {
				p.save("moved/b/.c.md.tmp", content)
				p.must(os.Rename(p.name("moved/b/.c.md.tmp"), p.name("moved/b/c.md")))
				p.awaitBoth(files{"moved/b/c.md": content})
			}
			for _, content := range []string{"5", "6"} {
				p.save("moved", "")
				p.save("moved/b/c.md", content)
				p.awaitBoth(files{"moved/b/c.md": content})
			}
			p.save("moved", "")
			p.save("moved", "now a file")
			p.awaitBoth(files{"moved": "now a file"})
			p.project.set("moved", "")
			p.project.set("moved/again", "a folder")
			p.awaitBoth(files{"moved/again": "a folder"})
		})
	}
}

func TestAFileThatBecomesIgnoredStopsBeingServed(t *testing.T) {
	t.Parallel()
	p := newPair(t)
	parent := p.dir
	p.dir = p.name("docs")
	all := files{"a.md": "1", "sub/b.md": "2"}
	for path, content := range all {
		p.save(path, content)
	}
	p.share(both)
	p.awaitBoth(all)
	p.save("sub/.gitignore", "b.md")
	p.await(all, files{"a.md": "1"})
	p.must(os.WriteFile(filepath.Join(parent, ".gitignore"), []byte("a.md"), 0o644))
	p.await(all, files{})
	p.save("sub/.gitignore", "")
	p.await(all, files{"sub/b.md": "2"})
}

func TestAFileAgainstAFolderKeepsBoth(t *testing.T) {
	t.Parallel()
	p := newPair(t)
	p.save("a", "file on disk")
	p.save("b/c", "folder on disk")
	p.project.set("a/c", "x")
	p.project.set("b", "y")
	p.share(both)
	p.awaitBoth(files{
		"a": "file on disk", "b/c": "folder on disk",
		disk.ConflictName("a-c", hash("x"), 0): "x", disk.ConflictName("b", hash("y"), 0): "y",
	})
}

func TestACheckoutOfOtherFiles(t *testing.T) {
	t.Parallel()
	p := newPair(t)
	p.share(both)
	p.awaitBoth(p.fill("old/", 300))
	p.save("old", "")
	p.awaitBoth(p.fill("new/", 300))
}

func TestAShareStopsWhenItsFilesVanish(t *testing.T) {
	t.Parallel()
	mostlyGone := func(err error) bool {
		_, ok := errors.AsType[*folder.MostlyGoneError](err)
		return ok
	}
	p := newPair(t)
	all := p.fill("docs/", 30)
	p.save("README", "1")
	all["README"] = "1"
	ended, _ := p.share(both)
	p.awaitBoth(all)
	p.save("docs", "")
	if err := <-ended; !mostlyGone(err) {
		t.Fatal(err)
	}
	if _, err := p.try(both); !mostlyGone(err) {
		t.Fatal(err)
	}
	p.expect(files{"README": "1"}, all)

	ended, _ = p.share(folder.Options{Direction: folder.Both, Delete: true})
	p.awaitBoth(files{"README": "1"})
	p.save("", "")
	if err := <-ended; !errors.Is(err, disk.ErrVanished) {
		t.Fatal(err)
	}
	p.expect(nil, files{"README": "1"})
}

// Every change adds a line of its own to what is there, so that each line must
// be in some file at the end, unless its file was deleted with the line in view.
func TestRandomChangesOnBothSidesLoseNothing(t *testing.T) {
	t.Parallel()
	for seed := range uint64(4) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			p := newPair(t)
			p.fill("ballast/", 20)
			random, cuts := rand.New(rand.NewPCG(seed, 0)), rand.New(rand.NewPCG(seed, 1))
			p.project.cut = func() bool { return cuts.IntN(12) == 0 }
			_, stop := p.share(both)
			written, deleted := []string(nil), ""
			for step := range 250 {
				path := []string{"a.md", "b.md", "c/d.md", "c/e.md", "c", "f/g/h.md"}[random.IntN(6)]
				line, done := fmt.Sprintf("<%d>\n", step), false
				switch action := random.IntN(100); {
				case action < 40:
					done = p.project.change(path, func(old string) string { return old + line })
				case action < 48:
					p.project.change(path, func(old string) string { deleted += old; return "" })
				case action < 80:
					done = appendTo(p.name(path), line)
				case action < 98:
					// Some editors move the old file away, and then write a new one.
					old := moveAway(p.name(path), filepath.Join(p.data, fmt.Sprint(step)))
					if done = action < 92 && appendTo(p.name(path), old+line); !done {
						deleted += old
					}
				default:
					stop()
					_, stop = p.share(both)
				}
				if done {
					written = append(written, line)
				}
				time.Sleep(time.Duration(random.IntN(15)) * time.Millisecond)
			}
			var lost []string
			var final files
			eventually(func() bool {
				final = p.onDisk()
				all := deleted + strings.Join(slices.Collect(maps.Values(final)), "")
				lost = slices.DeleteFunc(slices.Clone(written), func(line string) bool { return strings.Contains(all, line) })
				return len(lost) == 0 && maps.Equal(final, p.project.snapshot())
			})
			if inProject := p.project.snapshot(); len(lost) > 0 || len(written) < 100 || !maps.Equal(final, inProject) {
				t.Errorf("of %d lines, lost %q\ndisk: %q\nproject: %q", len(written), lost, final, inProject)
			}
		})
	}
}

func appendTo(name, text string) bool {
	_ = os.MkdirAll(filepath.Dir(name), 0o755)
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return false
	}
	_, err = file.WriteString(text)
	return errors.Join(err, file.Close()) == nil
}

// moveAway removes a file or folder at one stroke and returns all that it held.
func moveAway(name, to string) (held string) {
	_ = os.Rename(name, to)
	_ = filepath.WalkDir(to, func(name string, _ os.DirEntry, _ error) error {
		content, _ := os.ReadFile(name)
		held += string(content)
		return nil
	})
	return held
}

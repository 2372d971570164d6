package search

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/postern-mcp/postern/server/fault"
	"github.com/postern-mcp/postern/server/servertest/seeded"
	"github.com/postern-mcp/postern/server/text"
	"github.com/postern-mcp/postern/store"
	"github.com/postern-mcp/postern/store/storetest"
)

// watchedStore counts the rows that a search reads, and lets a test act between a read and its use.
type watchedStore struct {
	*store.Store
	listed, loaded atomic.Int64
	afterRead      func() error
}

func (s *watchedStore) watch(count *atomic.Int64, rows []store.Document, err error) ([]store.Document, error) {
	if count.Add(int64(len(rows))); s.afterRead != nil {
		err = errors.Join(err, s.afterRead())
	}
	return rows, err
}

func (s *watchedStore) ListDocuments(ctx context.Context, tenant, project string, page store.Page) ([]store.Document, error) {
	rows, err := s.Store.ListDocuments(ctx, tenant, project, page)
	return s.watch(&s.listed, rows, err)
}

func (s *watchedStore) DescribeDocuments(ctx context.Context, tenant, project string, paths []string) ([]store.Document, error) {
	rows, err := s.Store.DescribeDocuments(ctx, tenant, project, paths)
	return s.watch(&s.listed, rows, err)
}

func (s *watchedStore) Documents(ctx context.Context, tenant, project string, paths []string) ([]store.Document, error) {
	rows, err := s.Store.Documents(ctx, tenant, project, paths)
	return s.watch(&s.loaded, rows, err)
}

const tenant = "t"

// fixture is a project, an engine over it, and a plain copy of its documents.
type fixture struct {
	*Engine
	t       rapid.TB
	store   *watchedStore
	project string
	docs    map[string]*store.Document
}

func openStore(t *testing.T) *store.Store {
	s := storetest.SQLite(t).Open(t)
	if err := s.CreateTenant(t.Context(), tenant, func(c *store.Change) error { return c.CreateProject(t.Context(), "p") }); err != nil {
		t.Fatal(err)
	}
	return s
}

var serial atomic.Int64

func newFixture(t rapid.TB, s *store.Store, cacheBytes int64) *fixture {
	f := &fixture{t: t, store: &watchedStore{Store: s}, project: fmt.Sprint("p", serial.Add(1)), docs: map[string]*store.Document{}}
	f.Engine = New(f.store, cacheBytes)
	return f
}

const deleted = "(deleted)"

func (f *fixture) write(contents map[string]string) {
	var steps []store.Step
	for path, content := range contents {
		before, after := f.docs[path], &store.Document{Version: store.Version{Path: path, Number: serial.Add(1)}}
		if content != deleted {
			after.Content, after.Hash, after.Size = []byte(content), store.Hash([]byte(content)), int64(len(content))
			f.docs[path] = after
		} else if delete(f.docs, path); before == nil {
			continue
		}
		steps = append(steps, store.NewStep(before, after))
	}
	logged, err := f.store.Change(context.Background(), tenant, func(c *store.Change) error {
		return c.SaveDocuments(context.Background(), f.project, steps)
	})
	if err != nil {
		f.t.Fatal(err)
	}
	f.Observe(tenant, logged.Touches)
}

func (f *fixture) search(q Query) (*Result, error) {
	q.Tenant, q.Project = tenant, f.project
	return f.Search(context.Background(), q)
}

// outcome is every page of a search, joined.
type outcome struct {
	Rows    []string
	Skipped int
}

func row(path string, version int64, line Line) string { return fmt.Sprint(path, "@", version, line) }

func (f *fixture) allPages(q Query) (all outcome, pages int) {
	for {
		page, err := f.search(q)
		if err != nil {
			f.t.Fatal(err)
		}
		chars := 0
		for _, m := range page.Matches {
			if q.PathsOnly {
				all.Rows = append(all.Rows, m.Path)
			}
			for _, line := range m.Lines {
				all.Rows = append(all.Rows, row(m.Path, m.Version, line))
				chars += text.CountChars(fmt.Sprintf("%s:%d:%s\n", m.Path, line.Number, line.Text))
			}
		}
		if len(page.Matches) > q.Limit || chars > MaxPageChars {
			f.t.Fatalf("a page has %d matches and %d characters", len(page.Matches), chars)
		}
		if all.Skipped, pages = all.Skipped+page.Skipped, pages+1; page.Next == nil {
			return all, pages
		}
		if q.From = *page.Next; q.Visible != nil && !q.Visible(q.From.Path) {
			f.t.Fatalf("the cursor names the hidden %q", q.From.Path)
		}
	}
}

// plainSearch reads every line of every document with Go's regexp.
func (f *fixture) plainSearch(q Query) (all outcome) {
	re := regexp.MustCompile(q.Pattern)
	for _, path := range slices.Sorted(maps.Keys(f.docs)) {
		if !strings.HasPrefix(path, q.Within) || q.Visible != nil && !q.Visible(path) || !strings.HasSuffix(path, strings.TrimPrefix(q.Glob, "*")) {
			continue
		}
		decoded := text.Decode(f.docs[path].Content)
		if decoded == nil {
			all.Skipped++
			continue
		}
		lines := slices.Collect(text.Lines(decoded.Body))
		if q.PathsOnly && slices.ContainsFunc(lines, re.MatchString) {
			all.Rows = append(all.Rows, path)
		}
		for i, line := range lines {
			if !q.PathsOnly && slices.ContainsFunc(lines[max(0, i-q.After):min(len(lines), i+q.Before+1)], re.MatchString) {
				all.Rows = append(all.Rows, row(path, f.docs[path].Number, Line{i + 1, line, !re.MatchString(line)}))
			}
		}
	}
	return all
}

func (f *fixture) check(q Query) (pages int) {
	f.t.Helper()
	got, pages := f.allPages(q)
	if want := f.plainSearch(q); !slices.Equal(got.Rows, want.Rows) || got.Skipped != want.Skipped {
		f.t.Fatalf("%+v (-want +got):\n%.2000s", q, cmp.Diff(want, got))
	}
	return pages
}

func TestSearchAgreesWithAPlainScanAsDocumentsChange(t *testing.T) {
	s := openStore(t)
	paths := rapid.SampledFrom([]string{"a.md", "a/b.md", "a/c.txt", "a/d/e.md", "a0/f.md", "A/g.md", "é/h.txt", "z.md"})
	lines := rapid.SliceOfN(rapid.SampledFrom([]string{"pecan\n", "a walnut\r\n", "\n", "Éclair\n", "other\n", "other\n", "wal"}), 0, 12)
	contents := rapid.OneOf(
		rapid.Map(lines, func(l []string) string { return strings.Join(l, "") }),
		rapid.SampledFrom([]string{deleted, "pecan\x00", "\uFEFFpecan", "\xFF\xFEw\x00a\x00l\x00"}))
	seeded.Check(t, 40, func(t *rapid.T) {
		f := newFixture(t, s, rapid.SampledFrom([]int64{0, 1, 4000, 6000, 1 << 20, 1 << 20}).Draw(t, "cacheBytes"))
		defer f.Close()
		for range 8 {
			f.write(rapid.MapOfN(paths, contents, 0, 6).Draw(t, "writes"))
			if rapid.IntRange(0, 5).Draw(t, "gap") == 5 {
				f.Observe(tenant, []store.Touch{{Key: store.Key{Kind: store.KindEverything}}})
			}
			q := Query{
				Pattern: rapid.SampledFrom([]string{"^pecan$", "walnut|pecan", "(?i)éCLAIR", "^$", "wal"}).Draw(t, "pattern"),
				Within:  rapid.SampledFrom([]string{"", "", "a/", "a/d/", "a.md", "none/"}).Draw(t, "within"),
				Glob:    rapid.SampledFrom([]string{"", "*.md"}).Draw(t, "glob"),
				Before:  rapid.IntRange(0, 2).Draw(t, "before"), After: rapid.IntRange(0, 2).Draw(t, "after"),
				Limit: rapid.SampledFrom([]int{1, 2, 100}).Draw(t, "limit"), PathsOnly: rapid.IntRange(0, 3).Draw(t, "mode") == 3,
			}
			if hidden := paths.Draw(t, "hidden"); rapid.Bool().Draw(t, "hides") {
				q.Visible = func(path string) bool { return path != hidden }
			}
			f.check(q)
		}
	})
}

// library fills a project with documents that each have a word of their own.
func (f *fixture) library(documents, lines int) {
	contents := map[string]string{}
	for i := range documents {
		contents[fmt.Sprintf("d%d/%04d.md", i%3, i)] = strings.Repeat("some filling for a line of text\n", lines) + fmt.Sprintf("word%04d\n", i)
	}
	f.write(contents)
}

func TestProjectsLargerThanTheCache(t *testing.T) {
	s := openStore(t)
	for _, cacheBytes := range []int64{0, 100 << 10, 400 << 10, 64 << 20} {
		f := newFixture(t, s, cacheBytes)
		f.library(600, 220)
		for _, pattern := range []string{`^word\d+7$`, "word0123", "^word"} {
			f.check(Query{Pattern: pattern, Limit: 250})
		}
		if held := f.memory.used; cacheBytes > 0 {
			f.memory.texts.CleanUp()
			if held += int64(f.memory.texts.WeightedSize()); held > cacheBytes {
				t.Errorf("%d bytes held of %d", held, cacheBytes)
			}
		}
		f.Close()
	}
}

func TestWhatASearchReads(t *testing.T) {
	f := newFixture(t, openStore(t), 64<<20)
	defer f.Close()
	f.library(1500, 1)
	reads := func(q Query) [2]int64 {
		if _, err := f.search(q); err != nil {
			t.Fatal(err)
		}
		return [2]int64{f.store.listed.Swap(0), f.store.loaded.Swap(0)}
	}
	if got := reads(Query{Pattern: "word", Within: "d1/", Limit: 1}); got[0] != 500 {
		t.Errorf("a search of one folder listed %d documents", got[0])
	}
	rare := Query{Pattern: "word0007", Limit: 10}
	reads(rare)
	if got := reads(rare); got != [2]int64{} {
		t.Errorf("a warm search listed and loaded %v", got)
	}
	f.write(map[string]string{"d0/0000.md": "word0007"})
	if got := reads(rare); got != [2]int64{1, 1} {
		t.Errorf("after one write, a search listed and loaded %v", got)
	}
	f.Observe(tenant, []store.Touch{{Key: store.Key{Kind: store.KindEverything}}})
	if got := reads(rare); got != [2]int64{1500, 0} {
		t.Errorf("after a gap in the log, a search listed and loaded %v", got)
	}
	f.memory.texts.InvalidateAll()
	if got := reads(rare); got[1] > 150 {
		t.Errorf("with signatures and no texts, a rare word loaded %d documents", got[1])
	}
}

func TestAChangeOrFailureDuringAReadLeavesNothingStale(t *testing.T) {
	s := openStore(t)
	q := Query{Pattern: ".", Limit: 10}
	for nth := range int64(4) {
		for _, failure := range []error{nil, store.ErrUnavailable} {
			f := newFixture(t, s, 1<<20)
			var reads atomic.Int64
			f.store.afterRead = func() error {
				if reads.Add(1) != nth+1 {
					return nil
				}
				f.write(map[string]string{"a": "raced", "b": deleted, "c": "new"})
				return failure
			}
			for _, content := range []string{"first", "second"} {
				f.write(map[string]string{"a": content, "b": content, "d": content})
				if _, err := f.search(q); err != nil && !errors.Is(err, failure) {
					t.Fatal(err)
				}
			}
			if f.check(q); f.docs["c"] == nil {
				t.Fatalf("there was no read %d to race", nth+1)
			}
			f.Close()
		}
	}
}

func TestIdleProjectsMakeRoom(t *testing.T) {
	f := newFixture(t, openStore(t), 100<<10)
	defer f.Close()
	for i := range 6 {
		f.project, f.docs = fmt.Sprint("q", i), map[string]*store.Document{}
		f.library(100, 1)
		f.check(Query{Pattern: "word0042", Limit: 10})
	}
	if kept := f.memory.tenants[tenant]; kept["q0"] != nil || kept["q5"] == nil || f.memory.used > f.memory.budget {
		t.Errorf("kept %v in %d bytes", slices.Collect(maps.Keys(kept)), f.memory.used)
	}
}

func TestPagesFitTheirCharacterLimit(t *testing.T) {
	f := newFixture(t, openStore(t), 0)
	f.write(map[string]string{"a": strings.Repeat(strings.Repeat("é", 400)+"\n", 300) + "pecan\n" + strings.Repeat("after\n", 30_000)})
	if pages := f.check(Query{Pattern: "é", Limit: 1000, After: 1}); pages != 3 {
		t.Errorf("%d pages, want 3", pages)
	}
	got, pages := f.allPages(Query{Pattern: "pecan", Limit: 1, Before: 1 << 40, After: 1 << 40})
	if pages != 1 || !slices.Contains(got.Rows, row("a", f.docs["a"].Number, Line{301, "pecan", false})) {
		t.Errorf("endless context crowded out the match")
	}
}

func TestASearchOutOfTimeGoesOnFromItsCursor(t *testing.T) {
	f := newFixture(t, openStore(t), 64<<20)
	defer f.Close()
	f.library(3*batchDocuments, 1)
	q := Query{Pattern: "word0..0", Limit: 1000, Visible: func(path string) bool { return !strings.HasPrefix(path, "d1/") }}
	f.check(q)

	// With no helper, the time runs out at a known place: in the second batch, which is all hidden.
	f.cores.helpers = nil
	ctx, expire := context.WithCancelCause(t.Context())
	first := q
	first.Tenant, first.Project, first.Visible = tenant, f.project, func(path string) bool {
		if !q.Visible(path) {
			expire(errOutOfTime)
		}
		return q.Visible(path)
	}
	page, err := f.Search(ctx, first)
	if err != nil || page.Next == nil || !q.Visible(page.Next.Path) {
		t.Fatalf("page = %+v, error = %v", page, err)
	}
	want := len(f.plainSearch(q).Rows)
	q.From = *page.Next
	if rest, _ := f.allPages(q); len(page.Matches) == 0 || len(page.Matches)+len(rest.Rows) != want {
		t.Errorf("%d and %d matches, want %d in all", len(page.Matches), len(rest.Rows), want)
	}
}

func TestALineThatCannotBeFinishedIsRefused(t *testing.T) {
	f := newFixture(t, openStore(t), 0)
	var noise strings.Builder
	for i := range 200_000 {
		fmt.Fprintf(&noise, "%b", i)
	}
	f.write(map[string]string{"a": noise.String()})
	f.timeLimit = 50 * time.Millisecond
	if _, err := f.search(Query{Pattern: "1[01]{999}[01]{999}[xy]", Limit: 1}); fault.CodeOf(err) != fault.TooLarge {
		t.Errorf("error = %v", err)
	}
}

func TestConcurrentSearchesAndWrites(t *testing.T) {
	f := newFixture(t, openStore(t), 300<<10)
	defer f.Close()
	f.library(600, 10)
	var searchers sync.WaitGroup
	for user := range 8 {
		searchers.Go(func() {
			for range 10 {
				f.MakeWay()
				if page, err := f.search(Query{User: fmt.Sprint(user), Pattern: "word0599", Limit: 5}); err != nil || len(page.Matches) != 1 {
					t.Errorf("page = %+v, error = %v", page, err)
				}
			}
		})
	}
	for i := range 20 {
		f.write(map[string]string{"d0/0000.md": fmt.Sprint("edit ", i)})
		f.check(Query{Pattern: "^edit", Limit: 5})
	}
	searchers.Wait()
}

func TestGlob(t *testing.T) {
	paths := []string{"a.md", "A.MD", "spec/a.md", "spec/b.txt", "spec/sub/c.md", "menü.md", "[id].ts"}
	for glob, want := range map[string]string{
		"*.md":           "a.md spec/a.md spec/sub/c.md menü.md",
		"**/*.md":        "a.md spec/a.md spec/sub/c.md menü.md",
		"spec/*":         "spec/a.md spec/b.txt",
		"/spec/**":       "spec/a.md spec/b.txt spec/sub/c.md",
		"spec/**.md":     "spec/a.md spec/sub/c.md",
		"./spec/**/*.md": "spec/a.md spec/sub/c.md",
		"/a.md":          "a.md",
		"?.{txt,MD}":     "A.MD spec/b.txt",
		"[!a-b].md":      "spec/sub/c.md",
		"spec[!x]a.md":   "",
		"menu\u0308.*":   "menü.md",
		`\[id].ts`:       "[id].ts",
		"sub":            "",
	} {
		matches, err := Glob(glob)
		if err != nil {
			t.Fatalf("%q: %v", glob, err)
		}
		if got := strings.Join(slices.DeleteFunc(slices.Clone(paths), func(p string) bool { return !matches(p) }), " "); got != want {
			t.Errorf("%q matches %q, want %q", glob, got, want)
		}
	}
	for _, glob := range []string{"[a", "{a,b", "[]", "[z-a]"} {
		if _, err := Glob(glob); fault.CodeOf(err) != fault.InvalidArgument {
			t.Errorf("%q: error = %v", glob, err)
		}
	}
}

func FuzzGlob(f *testing.F) {
	f.Add("spec/**/*.{md,[a-z]?}", "spec/a.md")
	f.Fuzz(func(t *testing.T, glob, path string) {
		matches, err := Glob(glob)
		if err != nil && fault.CodeOf(err) == "" {
			t.Fatalf("error = %v", err)
		}
		if err == nil && glob != "" && !strings.ContainsAny(glob, globSpecials+"/") && matches(path) && matches(path+"x") {
			t.Fatalf("the plain name %q matches two names", glob)
		}
	})
}

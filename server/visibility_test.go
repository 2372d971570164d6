package server_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/postern-mcp/postern/server/servertest"
	"github.com/postern-mcp/postern/server/servertest/seeded"
	"github.com/postern-mcp/postern/store"
	"github.com/postern-mcp/postern/store/storetest"
)

const hideSecrets = `package operator

deny contains "hidden" if {
	input.call.tool == "doc_read"
	contains(input.call.paths.path, "secret")
}
`

// The names differ only as a careless prefix test or collation would miss.
var visibilityPaths = []string{
	"README.md", "README.md.bak", "Spec/a.md", "hr/pay.md", "hr/secret.md", "notes", "spec-old/a.md", "spec.md", "spec/a.md", "spec/b.md",
	"spec/secret/a.md", "spec/sub/c.md", "spec/sub/deep/d.md", "spec/sub/secret.md", "spec/é.md", "spec0/a.md",
}

func TestReadListAndGrepAgreeOnWhatIsVisible(t *testing.T) {
	prefixes := rapid.SampledFrom([]string{"spec", "spec/", "spec/sub", "spec/a.md", "README.md", "notes/", "notes", "hr/", "spec/secret", "none"})
	storetest.EachEngine(t, func(t *testing.T, db storetest.Database) {
		servers := []*servertest.Server{servertest.Start(t, db), servertest.Start(t, db, withOperatorPolicy(t, hideSecrets))}
		admin := servers[0].NewTenant(t)
		admin.AddProject("p")
		bot := admin.AddAgent("bot", "p", "reader")
		for _, path := range visibilityPaths {
			admin.Put("p", path, "marker\nmarker\n")
		}
		seeded.Check(t, 12, func(t *rapid.T) {
			opened := rapid.SliceOfN(prefixes, 0, 3).Draw(t, "paths")
			admin.SetAccess("p", fmt.Sprintf("{default: deny, access: [{name: a, mode: ro, paths: [%s]}]}", strings.Join(opened, ", ")))
			v := viewer{t, bot.At(servers[rapid.IntRange(0, 1).Draw(t, "server")].URL).Door("p"), rapid.SampledFrom([]int{1, 3, 1000}).Draw(t, "limit")}

			readable := slices.DeleteFunc(slices.Clone(visibilityPaths), func(path string) bool { return !v.door.Call("doc_read", servertest.Args{"path": path}).OK() })
			var found []string
			for _, prefix := range append(opened, "/", "spec", "Spec", "hr") {
				found = append(found, v.compare(prefix, readable)...)
			}
			if slices.Sort(found); !slices.Equal(slices.Compact(found), readable) {
				t.Fatalf("searches found %q, and reads reach %q", found, readable)
			}
		})
	})
}

type viewer struct {
	t     *rapid.T
	door  servertest.Door
	limit int
}

// rows joins every page, less the access file's rows.
func (v viewer) rows(tool string, args servertest.Args) (rows []string, code string) {
	for args["limit"] = v.limit; ; {
		page := v.door.Call(tool, args)
		for row := range strings.Lines(page.Body) {
			if !strings.HasPrefix(row, "_vance/") {
				rows = append(rows, strings.TrimSuffix(row, "\n"))
			}
		}
		if args["cursor"] = page.Head["nextCursor"]; args["cursor"] == nil {
			return rows, page.Code
		}
	}
}

// compare holds each tool's view of a prefix to the readable documents, and returns those that a search found.
func (v viewer) compare(prefix string, readable []string) []string {
	folder := strings.TrimPrefix(strings.TrimSuffix(prefix, "/")+"/", "/")
	var files, sizes, lines []string
	counts, children := map[string]int{}, map[string]bool{}
	for _, path := range readable {
		rest, under := strings.CutPrefix(path, folder)
		if under || path == prefix {
			files, lines = append(files, path), append(lines, path+":1:marker", path+":2:marker")
		}
		if !under {
			continue
		}
		sizes = append(sizes, path+"\t14")
		if name, _, deeper := strings.Cut(rest, "/"); deeper {
			children[folder+name+"/"] = true
		} else {
			children[path+"\t14"] = true
		}
		for above := range store.FoldersAbove(path) {
			if len(above) > len(folder) {
				counts[above]++
			}
		}
	}
	var folders []string
	for _, above := range slices.Sorted(maps.Keys(counts)) {
		folders = append(folders, fmt.Sprint(above, "\t", counts[above]))
	}

	for _, view := range []struct {
		tool   string
		args   servertest.Args
		want   []string
		exists bool
	}{
		{"doc_list_in_folder", servertest.Args{"recursive": true}, sizes, sizes != nil},
		{"doc_list_in_folder", servertest.Args{}, slices.Sorted(maps.Keys(children)), sizes != nil},
		{"doc_list_folders", servertest.Args{}, folders, sizes != nil},
		{"doc_grep_path", servertest.Args{"pattern": "marker"}, lines, files != nil},
		{"doc_grep_path", servertest.Args{"pattern": "marker", "outputMode": "files_with_matches"}, files, files != nil},
	} {
		view.args["pathPrefix"] = prefix
		got, code := v.rows(view.tool, view.args)
		if code == "scope_required" || code == "path_not_allowed" {
			return nil
		}
		if !slices.Equal(got, view.want) || (code == "not_found") == view.exists {
			v.t.Fatalf("%s %v gave %q %s, want %q", view.tool, view.args, got, code, view.want)
		}
	}
	return files
}

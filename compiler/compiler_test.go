package compiler

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
	"gopkg.in/yaml.v3"
)

var update = flag.Bool("update", false, "rewrite the golden files")

func readFile(t testing.TB, path string) []byte {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return content
}

func matchGolden(t *testing.T, path, got string) {
	t.Helper()
	if *update {
		if err := os.WriteFile(path, []byte(got), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if diff := cmp.Diff(string(readFile(t, path)), got); diff != "" {
		t.Errorf("%s differs (-want +got); -update rewrites it:\n%s", path, diff)
	}
}

// outcome is the compiled data, or else the defects.
func outcome(t *testing.T, name string, src []byte) string {
	t.Helper()
	file, err := Compile(name, src)
	if err != nil {
		return err.Error() + "\n"
	}
	data, err := json.MarshalIndent(file.Data(), "", "  ")
	if err != nil {
		t.Fatal(err)
	}
	return string(data) + "\n"
}

func goldenInputs(t testing.TB) []string {
	t.Helper()
	paths, err := filepath.Glob("testdata/golden/*.yaml")
	if err != nil || len(paths) == 0 {
		t.Fatalf("no golden files: %v", err)
	}
	return paths
}

func encode(t *testing.T, text string, order unicode.Endianness) string {
	t.Helper()
	encoded, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text)
	if err != nil {
		t.Fatal(err)
	}
	return encoded
}

func TestGoldenFilesHoweverTheyAreSaved(t *testing.T) {
	for _, path := range goldenInputs(t) {
		t.Run(filepath.Base(path), func(t *testing.T) {
			text := string(readFile(t, path))
			want := outcome(t, "mcp-access.yaml", []byte(text))
			matchGolden(t, strings.TrimSuffix(path, ".yaml")+".out", want)
			for how, saved := range map[string]string{
				"BOM and CRLF":     "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n"),
				"CR":               strings.ReplaceAll(text, "\n", "\r"),
				"no final newline": strings.TrimSuffix(text, "\n"),
				"UTF-16LE":         encode(t, text, unicode.LittleEndian),
				"UTF-16BE":         encode(t, text, unicode.BigEndian),
			} {
				if diff := cmp.Diff(want, outcome(t, "mcp-access.yaml", []byte(saved))); diff != "" {
					t.Errorf("%s changes the outcome:\n%s", how, diff)
				}
			}
		})
	}
}

type fileCases struct {
	Refused  []struct{ Says, File string }
	Accepted []string
}

func loadCases(t testing.TB) fileCases {
	t.Helper()
	var cases fileCases
	if err := yaml.Unmarshal(readFile(t, "testdata/cases.yaml"), &cases); err != nil {
		t.Fatal(err)
	}
	return cases
}

func TestCases(t *testing.T) {
	cases := loadCases(t)
	for _, c := range cases.Refused {
		if _, err := Compile("f", []byte(c.File)); err == nil || !strings.Contains(err.Error(), c.Says) {
			t.Errorf("%q: got %v, want a defect that says %q", c.File, err, c.Says)
		}
	}
	for _, text := range cases.Accepted {
		if _, err := Compile("f", []byte(text)); err != nil {
			t.Errorf("%q: %v", text, err)
		}
	}
}

func TestPositionsAndTests(t *testing.T) {
	file, err := Compile("f", []byte(`default: deny
access:
  - {name: a, token: t1, users: [Ana], mode: ro, paths: [x, /y/]}
tests:
  - {caller: {user: Ana, oauth: no}, ro: y/, none: [hr]}
`))
	if err != nil {
		t.Fatal(err)
	}
	want := &File{
		Name: "f",
		Entries: []Entry{{
			Name: "a", Token: "t1", Users: []string{"ana"}, Mode: ReadOnly, Paths: []string{"x", "y/"},
			At: Position{3, 5}, TokenAt: Position{3, 22}, UsersAt: []Position{{3, 34}}, PathsAt: []Position{{3, 58}, {3, 61}},
		}},
		Tests: []Test{{
			At: Position{5, 5}, Caller: Caller{User: "ana", OAuth: new(false)},
			Expectations: []Expectation{{NoAccess, "hr", Position{5, 53}}, {ReadOnly, "y/", Position{5, 42}}},
		}},
	}
	if diff := cmp.Diff(want, file); diff != "" {
		t.Error(diff)
	}
}

func TestSecretsAreRefusedAndNeverEchoed(t *testing.T) {
	secret := strings.Repeat("s3cr3T", 8)
	for _, entry := range []string{
		"{name: a, mode: ro, token: %s}", "{name: a, mode: ro, token: Bearer %s}", "{name: %s, mode: ro}", "{name: a, mode: %s}",
		"{name: a, mode: ro, %s: x}", "{name: a, mode: ro, users: '%s,'}", "{name: a, mode: ro, paths: '%s/*'}",
		"{name: a, mode: ro, token: *%s}", "{name: a, mode: ro, token: !%s x}", "{name: a, mode: ro} # %s",
	} {
		_, err := Compile("f", fmt.Appendf(nil, "default: deny\naccess:\n- "+entry, "vk_default_"+secret))
		if err == nil || strings.Contains(err.Error(), "s3cr3T") || !strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: %v", entry, err)
		}
	}
}

func repeatEntry(count int, format string) string {
	var text strings.Builder
	for i := range count {
		fmt.Fprintf(&text, format, i)
	}
	return text.String()
}

func TestLimits(t *testing.T) {
	const head = "default: deny\naccess:\n"
	var doubling strings.Builder
	doubling.WriteString(head + "- &m0 {name: a, mode: ro}\n")
	for i := range 200 {
		fmt.Fprintf(&doubling, "- &m%d {name: n%d, <<: [*m%d, *m%[3]d]}\n", i+1, i, i)
	}
	for name, c := range map[string]struct{ file, says string }{
		"most entries":     {head + repeatEntry(MaxEntries, "- {name: n%d, mode: ro}\n"), ""},
		"too many entries": {head + repeatEntry(MaxEntries+1, "- {name: n%d, mode: ro}\n"), "10,000"},
		"too large":        {strings.Repeat("#", MaxBytes+1), "2 MiB"},
		"too many defects": {head + repeatEntry(2000, "- {name: n%d}\n"), "first 1,000"},
		"deep nesting":     {head + "- " + strings.Repeat("[", 20_000), "depth"},
		"doubling merges":  {doubling.String(), ""},
		"aliased list": {
			head + "- &a {name: a, mode: ro, paths: [" + strings.Repeat("p,", 5000) + "]}\n" + repeatEntry(5000, "- {<<: *a, name: n%d}\n"), "aliases",
		},
		"aliased text": {
			head + "- &a {name: a, mode: ro, paths: " + strings.Repeat("/", 100_000) + "p}\n" + repeatEntry(5000, "- {<<: *a, name: n%d}\n"), "aliases",
		},
	} {
		_, err := Compile("f", []byte(c.file))
		if (err == nil) != (c.says == "") || err != nil && !strings.Contains(err.Error(), c.says) {
			t.Errorf("%s: got %.200v, want %q", name, err, c.says)
		}
	}
}

func addSeeds(f *testing.F) {
	for _, path := range goldenInputs(f) {
		f.Add(readFile(f, path))
	}
	cases := loadCases(f)
	for _, c := range cases.Refused {
		f.Add([]byte(c.File))
	}
	for _, text := range cases.Accepted {
		f.Add([]byte(text))
	}
}

func FuzzCompile(f *testing.F) {
	addSeeds(f)
	f.Fuzz(func(t *testing.T, src []byte) {
		file, err := Compile("f", src)
		if err != nil {
			defects, _ := errors.AsType[Defects](err)
			if len(defects) == 0 || defects[0].Line < 1 || defects[0].Column < 1 {
				t.Fatalf("no position: %v", err)
			}
			return
		}
		for _, entry := range file.Entries {
			if entry.Name == "" || entry.Mode != ReadOnly && entry.Mode != ReadWrite {
				t.Fatalf("accepted %+v", entry)
			}
			for _, path := range entry.Paths {
				if again, err := Prefix(path); again != path || err != nil {
					t.Fatalf("accepted the path %q", path)
				}
			}
		}
	})
}

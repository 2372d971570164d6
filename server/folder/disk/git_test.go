package disk

import (
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/postern-mcp/postern/store/storetest"
)

func put(t *testing.T, dir, path, content string) {
	t.Helper()
	name := filepath.Join(dir, path)
	must(t, os.MkdirAll(filepath.Dir(name), 0o755))
	must(t, os.WriteFile(name, []byte(content), 0o644))
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func scanned(t *testing.T, dir string) *Tree {
	t.Helper()
	tree, err := Open(dir, filepath.Join(dir, "data"), nil)
	must(t, err)
	t.Cleanup(func() { tree.Close() })
	must(t, tree.Scan())
	return tree
}

// newCheckout returns an empty checkout, a home folder of its own, and git.
func newCheckout(t *testing.T) (top, home string, git func(input string, args ...string) string) {
	program := storetest.Program(t, "git")
	top, home = t.TempDir(), t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("XDG_CONFIG_HOME", "")
	t.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	git = func(input string, args ...string) string {
		cmd := exec.Command(program, append([]string{"-C", top}, args...)...)
		cmd.Stdin = strings.NewReader(input)
		out, err := cmd.Output()
		if err != nil && (args[0] != "check-ignore" || cmd.ProcessState.ExitCode() != 1) {
			t.Fatalf("git %v: %v", args, err)
		}
		return string(out)
	}
	git("", "init", "--quiet")
	return top, home, git
}

func TestIgnoreRulesAgreeWithGit(t *testing.T) {
	top, home, git := newCheckout(t)
	var paths []string
	for _, folder := range []string{"", "a/", "a/b/", "b/", "b/a/docs/", "A b/"} {
		for _, name := range []string{"x.md", "x.log", "X.LOG", "ab", "é.md", "{a,b}", "#x", "!x", "[a]", "a-", "7"} {
			paths = append(paths, "docs/"+folder+name)
			put(t, top, "docs/"+folder+name, "")
		}
	}
	names := []string{
		"a", "b", "docs", "*", "**", "***", "*.log", "*.md", "x.*", "**g", "?.md", "??.md", "é.md", "a?", "[ab]", "[!a]*", "[^x]*",
		"[a-c]b", "[c-a]", "[]a]", "a[+-9]", "a[-]", "[[:digit:]]", "a[[:punct:]]", "[[:nope:]]", "[a", `\[a\]`, "{a,b}", `\#x`, "#x", `\!x`, `A\ b`, "A b", `x\`,
	}
	sources := []string{
		filepath.Join(home, ".config/git/ignore"), filepath.Join(top, ".git/info/exclude"), filepath.Join(top, ".gitignore"),
		filepath.Join(top, "docs/.gitignore"), filepath.Join(top, "docs/a/.gitignore"),
	}
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	verdicts := map[bool]int{}
	for range 150 {
		var rules []string
		for _, source := range sources {
			var text strings.Builder
			text.WriteString(pick("", "", "", "\uFEFF"))
			for range random.IntN(4) {
				text.WriteString(pick("", "", "!") + pick("", "", "", "/", "**/", "docs/", pick(names...)+"/") + pick(names...) +
					pick("", "", "", "/", "/**", "/"+pick(names...)) + pick("\n", "\n", "\r\n", "  \n"))
			}
			put(t, "", source, text.String())
			rules = append(rules, text.String())
		}
		ignored := strings.Split(git(strings.Join(paths, "\x00"), "check-ignore", "--stdin", "-z"), "\x00")
		tree := scanned(t, filepath.Join(top, "docs"))
		for _, path := range paths {
			inside := strings.TrimPrefix(path, "docs/")
			_, carried := tree.File(inside)
			why, _ := tree.Filter().Document(inside)
			if want := !slices.Contains(ignored, path); carried != want || (why == "") != want {
				t.Fatalf("%s: carried is %v and the filter says %q, but git keeps it: %v\n%q", path, carried, why, want, rules)
			}
			verdicts[carried]++
		}
	}
	if verdicts[true] < 1000 || verdicts[false] < 1000 {
		t.Errorf("the rules are too one-sided to show anything: %v", verdicts)
	}
}

func TestGitConfigurationAndWorkTrees(t *testing.T) {
	top, home, git := newCheckout(t)
	put(t, home, "ignores", "*.global\n")
	put(t, top, ".git/info/exclude", "*.local\n")
	git("", "config", "--global", "core.excludesFile", "~/ignores")
	git("", "config", "core.ignoreCase", "true")
	git("", "-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "--allow-empty", "-m", "Start")
	linked := filepath.Join(t.TempDir(), "linked")
	git("", "worktree", "add", linked)
	for _, dir := range []string{top, linked} {
		for _, name := range []string{"a.global", "a.LOCAL", "a.md"} {
			put(t, dir, name, "")
		}
		if got := slices.Collect(scanned(t, dir).TakeChanged()); !slices.Equal(got, []string{"a.md"}) {
			t.Errorf("%s carries %q", dir, got)
		}
	}
}

func TestParentsOutsideACheckout(t *testing.T) {
	home := t.TempDir()
	put(t, home, ".gitignore", "*\n")
	put(t, home, "work/.gitignore", "\xff\xfes\x00*\x00\r\x00\n\x00") // "s*", as PowerShell saves it
	put(t, home, "work/docs/secret.md", "")
	put(t, home, "work/docs/a.md", "")
	if got := slices.Collect(scanned(t, filepath.Join(home, "work/docs")).TakeChanged()); !slices.Equal(got, []string{"a.md"}) {
		t.Errorf("carries %q", got)
	}
}

package policy_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/postern-mcp/postern/server/policy"
)

var (
	engine      = must(policy.New(policy.Options{}))
	projectDoor = policy.Route{Door: policy.ProjectDoor, Project: "docs", Exists: true}
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func equal[T any](t testing.TB, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func says(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("missing %q in:\n%s", part, text)
		}
	}
}

func agent(role policy.Role) *policy.Caller {
	return &policy.Caller{
		User: "bot", Kind: policy.Service, Home: "docs", ProjectRoles: map[string]policy.Role{"docs": role},
		Credential: policy.Credential{ID: "t1", Profile: policy.ProfileProject, Project: "docs"},
	}
}

func person(role policy.Role) *policy.Caller {
	return &policy.Caller{
		User: "ana", Kind: policy.Human, ProjectRoles: map[string]policy.Role{"docs": role},
		Credential: policy.Credential{Profile: policy.ProfileAccount},
	}
}

func load(t testing.TB, source string) *policy.File {
	t.Helper()
	file := engine.Load("access.yaml", []byte(source))
	if len(file.Defects) > 0 {
		t.Fatal(file.Defects)
	}
	return file
}

// access loads a file with one entry on each line, from line 3 on.
func access(t testing.TB, entries ...string) *policy.File {
	t.Helper()
	return load(t, "default: deny\naccess:\n- "+strings.Join(entries, "\n- "))
}

func on(tool, path string) policy.Call {
	return policy.Call{Tool: tool, Paths: []policy.Path{{Argument: "path", Value: path}}}
}

func write(t testing.TB, folder, name, content string) {
	t.Helper()
	if err := os.WriteFile(filepath.Join(folder, name), []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
}

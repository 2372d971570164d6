package mcp_test

import (
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func goCommand(t *testing.T, arguments ...string) string {
	t.Helper()
	command := exec.CommandContext(t.Context(), "go", arguments...)
	command.Stderr = t.Output()
	out, err := command.Output()
	if err != nil {
		t.Fatalf("go %s: %v", arguments, err)
	}
	return string(out)
}

func TestLibraryImportsLittle(t *testing.T) {
	light := regexp.MustCompile(`^(github.com/postern-mcp/postern/(server/mcp|store/token)$|` +
		`github.com/go-json-experiment/json|github.com/google/jsonschema-go/|golang.org/x/crypto/)`)
	imported := goCommand(t, "list", "-deps", "-f", "{{if not .Standard}}{{.ImportPath}}{{end}}", ".", "../../store/token")
	for path := range strings.FieldsSeq(imported) {
		if !light.MatchString(path) {
			t.Errorf("the library pulls in %s", path)
		}
	}
}

func TestHostInAnotherModule(t *testing.T) {
	program := filepath.Join(t.TempDir(), "host.exe")
	goCommand(t, "build", "-C", "../../testdata/host", "-o", program)
	host := exec.CommandContext(t.Context(), program)
	host.Stderr = t.Output()
	out, err := host.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := host.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = host.Wait() })
	var url, token string
	if _, err := fmt.Fscanln(out, &url, &token); err != nil {
		t.Fatal(err)
	}

	for credential, want := range map[string]string{token: `"text":"5.5, for acme"`, token + "x": `"code":401`} {
		r, _ := http.NewRequest(http.MethodPost, url, strings.NewReader(callFrame("add", `{"terms":[-2,"7.5"]}`)))
		r.Header.Set("Authorization", "Bearer "+credential)
		response, err := http.DefaultClient.Do(r)
		if err != nil {
			t.Fatal(err)
		}
		body, _ := io.ReadAll(response.Body)
		response.Body.Close()
		if !strings.Contains(string(body), want) {
			t.Errorf("got %s, want %s", body, want)
		}
	}
}

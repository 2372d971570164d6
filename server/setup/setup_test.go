package setup

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

var door = Door{ServerURL: "http://127.0.0.1:8484/", Tenant: "default", Project: "docs.v2", Token: "TOKEN"}

const endpoint = "http://127.0.0.1:8484/brain/default/mcp/docs.v2"

func TestCommandsAndTOML(t *testing.T) {
	for client, want := range map[Client]string{
		ClaudeCode: "claude mcp add --transport http postern-docs-v2 " + endpoint + ` --header "Authorization: Bearer TOKEN"`,
		Gemini:     "gemini mcp add --scope user --transport http postern-docs-v2 " + endpoint + ` --header "Authorization: Bearer TOKEN"`,
		Codex:      "[mcp_servers.postern-docs-v2]\nurl = \"" + endpoint + "\"\nhttp_headers = { Authorization = \"Bearer TOKEN\" }",
	} {
		if got := door.For(client); len(got) != 1 || got[0].Text != want {
			t.Errorf("%s: %q", client, got)
		}
	}
}

func TestJSON(t *testing.T) {
	type server struct {
		Type, URL string
		Headers   map[string]string
	}
	for client, key := range map[Client]string{Cursor: "mcpServers", VSCode: "servers"} {
		var got map[string]map[string]server
		if err := json.Unmarshal([]byte(door.For(client)[0].Text), &got); err != nil {
			t.Fatal(err)
		}
		want := map[string]map[string]server{key: {"postern-docs-v2": {"http", endpoint, map[string]string{"Authorization": "Bearer TOKEN"}}}}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s: %s", client, diff)
		}
	}
}

func TestURLIsOneShellWord(t *testing.T) {
	got := Door{ServerURL: "http://[::1]:8484", Tenant: "t", Project: "p"}.For(ClaudeCode)[0].Text
	if !strings.Contains(got, " 'http://[::1]:8484/brain/t/mcp/p' ") {
		t.Error(got)
	}
}

package server_test

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/postern-mcp/postern/server/servertest"
	"github.com/postern-mcp/postern/store/storetest"
)

// sdkScript is what an official client is asked to do, and sdkReport what it saw.
type (
	sdkScript struct {
		URL     string    `json:"url"`
		Token   string    `json:"token"`
		Version string    `json:"version"`
		Calls   []sdkCall `json:"calls"`
	}
	sdkCall struct {
		Name      string          `json:"name"`
		Arguments servertest.Args `json:"arguments"`
		// want is in the result, and denied says that it is an error.
		want   string
		denied bool
	}
	sdkReport struct {
		Version, Instructions string
		Tools                 []string
		Results               []sdkResult
	}
	sdkResult struct {
		Text    string
		IsError bool
	}
)

func sdkCalls() []sdkCall {
	type args = servertest.Args
	const path, written, edited = "spec/ü/new.md", "one \"1\" <😀>\ntwo\n", "one \"1\" <😀>\n2\n"
	hash := func(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }
	return []sdkCall{
		{Name: "doc_write", Arguments: args{"path": path, "content": written}, want: hash(written)},
		{Name: "doc_read", Arguments: args{"path": path}, want: "}\n" + written},
		{Name: "doc_edit", Arguments: args{"path": path, "edits": []args{{"oldText": "two", "newText": "2"}}}, want: hash(edited)},
		{Name: "doc_replace_lines", want: hash("first\n2\n"),
			Arguments: args{"path": path, "fromLine": 1, "toLine": 1, "newContent": "first", "expectedContentHash": hash(edited)}},
		{Name: "doc_read_lines", Arguments: args{"path": path, "startLine": 2}, want: "}\n2\t2\n"},
		{Name: "doc_list_in_folder", Arguments: args{"pathPrefix": "spec", "recursive": true}, want: path + "\t8\n"},
		{Name: "doc_list_folders", Arguments: args{"pathPrefix": "spec"}, want: "spec/ü/\t1\n"},
		{Name: "doc_grep_path", Arguments: args{"pathPrefix": "spec", "pattern": "^fir"}, want: path + ":1:first\n"},
		{Name: "doc_read", Arguments: args{"path": "hr/pay.md"}, want: "path_not_allowed: ", denied: true},
		{Name: "doc_delete", Arguments: args{"path": path}, want: "tool_not_allowed: ", denied: true},
	}
}

func TestOfficialClients(t *testing.T) {
	s := servertest.Start(t, storetest.SQLite(t))
	for name, drive := range map[string]func(*testing.T, sdkScript) sdkReport{"go": driveGoSDK, "typescript": driveTypeScriptSDK} {
		for _, version := range []string{"2025-11-25", "2026-07-28"} {
			t.Run(name+"/"+version, func(t *testing.T) {
				admin, bot := specProject(t, s)
				script := sdkScript{bot.Door("docs").URL, bot.Token, version, sdkCalls()}
				report := drive(t, script)
				if report.Version != version || !strings.Contains(report.Instructions, "spec/") || !cmp.Equal(report.Tools, projectDoorTools) {
					t.Errorf("saw version %q, tools %q and instructions %q", report.Version, report.Tools, report.Instructions)
				}
				for i, call := range script.Calls {
					if got := report.Results[i]; got.IsError != call.denied || !strings.Contains(got.Text, call.want) {
						t.Errorf("%s: got %+v, want %q", call.Name, got, call.want)
					}
				}
				if stored, _ := admin.Read("docs", "spec/ü/new.md"); stored != "first\n2\n" {
					t.Errorf("stored %q", stored)
				}
			})
		}
	}
}

// sdkBearer is a transport that sends its token with every request.
type sdkBearer string

func (token sdkBearer) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+string(token))
	return http.DefaultTransport.RoundTrip(r)
}

func driveGoSDK(t *testing.T, script sdkScript) sdkReport {
	session, err := sdk.NewClient(&sdk.Implementation{Name: "postern-check", Version: "1"}, nil).Connect(t.Context(),
		&sdk.StreamableClientTransport{Endpoint: script.URL, HTTPClient: &http.Client{Transport: sdkBearer(script.Token)}},
		&sdk.ClientSessionOptions{ProtocolVersion: script.Version})
	servertest.Must(t, err)
	defer session.Close()
	report := sdkReport{Version: session.InitializeResult().ProtocolVersion, Instructions: session.InitializeResult().Instructions}
	for tool, err := range session.Tools(t.Context(), nil) {
		servertest.Must(t, err)
		report.Tools = append(report.Tools, tool.Name)
	}
	for _, call := range script.Calls {
		result, err := session.CallTool(t.Context(), &sdk.CallToolParams{Name: call.Name, Arguments: call.Arguments})
		servertest.Must(t, err)
		report.Results = append(report.Results, sdkResult{result.Content[0].(*sdk.TextContent).Text, result.IsError})
	}
	return report
}

func driveTypeScriptSDK(t *testing.T, script sdkScript) (report sdkReport) {
	input, err := json.Marshal(script)
	servertest.Must(t, err)
	node := servertest.Node(t, "drive.mjs")
	node.Stdin, node.Stderr = bytes.NewReader(input), t.Output()
	output, err := node.Output()
	servertest.Must(t, err)
	servertest.Must(t, json.Unmarshal(output, &report))
	return report
}

// docs/clients.md claims these scenarios, with these counts.
var conformanceScenarios = []struct{ version, name, passed string }{
	{"2025-11-25", "server-initialize", "2/2"},
	{"2025-11-25", "ping", "2/2"},
	{"2025-11-25", "tools-list", "3/3"},
	{"2025-11-25", "dns-rebinding-protection", "2/2"},
	{"2026-07-28", "tools-list", "4/4"},
	{"2026-07-28", "dns-rebinding-protection", "2/2"},
	{"2026-07-28", "http-header-validation", "14/14"},
	{"2026-07-28", "server-stateless", "21/25"},
	{"2026-07-28", "caching", "4/7"},
}

func TestConformance(t *testing.T) {
	s := servertest.Start(t, storetest.SQLite(t))
	_, bot := specProject(t, s)
	target, err := url.Parse(s.URL)
	servertest.Must(t, err)
	// The tool cannot send a token. This proxy adds one, and passes on Host and Origin.
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.Transport = sdkBearer(bot.Token)
	front := httptest.NewServer(proxy)
	t.Cleanup(front.Close)
	door := strings.Replace(bot.Door("docs").URL, s.URL, front.URL, 1)

	for _, scenario := range conformanceScenarios {
		t.Run(scenario.version+"/"+scenario.name, func(t *testing.T) {
			t.Parallel()
			output, err := servertest.Node(t, servertest.Conformance, "server", "--url", door, "--spec-version", scenario.version,
				"--scenario", scenario.name, "--expected-failures", "expected-failures.yaml").CombinedOutput()
			if err != nil || !strings.Contains(string(output), "Passed: "+scenario.passed+",") {
				t.Errorf("want %s passed (%v):\n%s", scenario.passed, err, output)
			}
		})
	}
}

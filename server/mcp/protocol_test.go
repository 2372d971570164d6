package mcp_test

import (
	"context"
	"encoding/json"
	"net/http"
	"strings"
	"testing"
)

func meta(version string) string {
	return `"_meta":{"io.modelcontextprotocol/protocolVersion":"` + version + `","io.modelcontextprotocol/clientCapabilities":{}}`
}

func headers(version, method, name string) http.Header {
	header := http.Header{}
	for key, value := range map[string]string{"MCP-Protocol-Version": version, "Mcp-Method": method, "Mcp-Name": name} {
		if value != "" {
			header.Set(key, value)
		}
	}
	return header
}

const modern = "2026-07-28"

var modernCall = request("tools/call", `"name":"echo","arguments":{"text":"hi"},`+meta(modern))

func TestResults(t *testing.T) {
	const (
		info     = `{"name":"test","version":"1"}`
		greeting = `"capabilities":{"tools":{}},"instructions":"Hello, ana."`
		complete = `"resultType":"complete","_meta":{"io.modelcontextprotocol/serverInfo":` + info + `},`
		private  = complete + `"ttlMs":0,"cacheScope":"private",`
		said     = `"content":[{"type":"text","text":"hi"}],"isError":false`
		tools    = `"tools":[{"name":"echo","description":"Says it back.","_meta":{"anthropic/maxResultSizeChars":9},
			"annotations":{"readOnlyHint":true,"destructiveHint":false,"idempotentHint":false,"openWorldHint":false},
			"inputSchema":{"type":"object","required":["text"],"properties":{"text":{"type":"string","description":"What to say."}}}}]`
	)
	s := newServer(t, func(c *config) {
		c.Tools[0].MaxResultChars = 9
		c.Instructions = func(_ context.Context, name string) (string, error) { return "Hello, " + name + ".", nil }
	})
	for name, test := range map[string]struct {
		header     http.Header
		body, want string
	}{
		"initialize echoes a legacy version": {nil, request("initialize", `"protocolVersion":"2025-03-26"`),
			`"protocolVersion":"2025-03-26","serverInfo":` + info + `,` + greeting},
		"initialize never offers the modern version": {headers(modern, "", ""), request("initialize", `"protocolVersion":"2026-07-28"`),
			`"protocolVersion":"2025-11-25","serverInfo":` + info + `,` + greeting},
		"ping":             {nil, `{"jsonrpc":"2.0","id":7,"method":"ping"}`, ``},
		"null params":      {nil, `{"jsonrpc":"2.0","id":7,"method":"tools/list","params":null}`, tools},
		"legacy resources": {nil, request("resources/list", ``), `"resources":[]`},
		"legacy templates": {nil, request("resources/templates/list", ``), `"resourceTemplates":[]`},
		"legacy prompts":   {nil, request("prompts/list", ``), `"prompts":[]`},
		"legacy call":      {headers("2025-06-18", "", ""), callFrame("echo", `{"text":"hi"}`), said},
		"members in any order, escaped and spaced": {nil,
			` { "params" : { "arguments" : { "\u0074ext" : "h\u0069" } , "name" : "echo" } , "method" : "tools\/call" , "id" : 7 , "jsonrpc" : "2.0" } ` + "\r\n", said},
		"discover": {headers(modern, "server/discover", ""), request("server/discover", meta(modern)),
			private + `"supportedVersions":["2026-07-28","2025-11-25","2025-06-18","2025-03-26","2024-11-05"],` + greeting},
		"modern list":              {headers(modern, "tools/list", ""), request("tools/list", meta(modern)), private + tools},
		"modern call":              {headers(modern, "tools/call", "echo"), modernCall, complete + said},
		"wrapped name":             {headers(modern, "tools/call", "=?base64?ZWNobw==?="), modernCall, complete + said},
		"transport has no headers": {nil, modernCall, complete + said},
	} {
		t.Run(name, func(t *testing.T) {
			r := send(t, s, test.header, test.body)
			if r.Status != http.StatusOK {
				t.Errorf("status %d", r.Status)
			}
			sameJSON(t, r.Body, `{"jsonrpc":"2.0","id":7,"result":{`+test.want+`}}`)
		})
	}
}

func nested(depth int) string {
	// The frame and its params are two levels.
	return request("ping", `"x":`+strings.Repeat("[", depth-2)+strings.Repeat("]", depth-2))
}

var refusals = map[string]struct {
	header       http.Header
	body         string
	status, code int
	id, mentions string
}{
	"empty":                 {nil, ``, 400, -32700, `null`, "no JSON"},
	"cut short":             {nil, `{"jsonrpc":"2.0","id":7`, 400, -32700, `null`, "EOF"},
	"two frames":            {nil, request("ping", ``) + request("ping", ``), 400, -32700, `null`, "more follows"},
	"invalid UTF-8":         {nil, callFrame("echo", "{\"text\":\"\xff\"}"), 400, -32700, `null`, "UTF-8"},
	"lone surrogate":        {nil, callFrame("echo", `{"text":"\ud800 alone"}`), 400, -32700, `null`, "surrogate"},
	"repeated argument":     {nil, callFrame("echo", `{"text":"a","\u0074ext":"b"}`), 400, -32700, `null`, "duplicate"},
	"repeated unused key":   {nil, request("ping", `"x":[{"a":1,"a":1}]`), 400, -32700, `null`, "duplicate"},
	"too deep":              {nil, nested(65), 400, -32700, `null`, "64"},
	"too many values":       {nil, request("ping", `"x":[0`+strings.Repeat(",0", 100_000)+`]`), 400, -32700, `null`, "100000"},
	"batch":                 {nil, `[` + request("ping", ``) + `]`, 400, -32600, `null`, "batch"},
	"not an object":         {nil, `7`, 400, -32600, `null`, "object"},
	"no version":            {nil, `{"id":"a","method":"ping"}`, 400, -32600, `"a"`, "jsonrpc"},
	"names in another case": {nil, `{"jsonrpc":"2.0","id":7,"Method":"ping"}`, 400, -32600, `7`, "method"},
	"null id":               {nil, `{"jsonrpc":"2.0","id":null,"method":"ping"}`, 400, -32600, `null`, "id"},
	"object id":             {nil, `{"jsonrpc":"2.0","id":{},"method":"ping"}`, 400, -32600, `null`, "id"},
	"endless id":            {nil, `{"jsonrpc":"2.0","id":"` + strings.Repeat("x", 4096) + `","method":"ping"}`, 400, -32600, `null`, "4 KiB"},
	"huge id is kept":       {nil, `{"jsonrpc":"2.0","id":12345678901234567890123,"method":"x"}`, 200, -32601, `12345678901234567890123`, `"x"`},
	"legacy discover":       {nil, request("server/discover", ``), 200, -32601, `7`, "server/discover"},
	"unknown tool":          {nil, callFrame("nope", `{}`), 200, -32602, `7`, "nope"},
	"no tool name":          {nil, request("tools/call", `"name":3`), 200, -32602, `7`, "params.name"},
	"arguments are a list":  {nil, callFrame("echo", `["hi"]`), 200, -32602, `7`, "params.arguments"},

	"unknown version header": {headers("1999-01-01", "", ""), request("ping", ``), 400, -32602, `7`, "2025-11-25"},
	"no capabilities": {headers(modern, "tools/list", ""), request("tools/list", `"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28"}`),
		400, -32602, `7`, "clientCapabilities"},
	"no version header":    {headers("", "tools/call", "echo"), modernCall, 400, -32020, `7`, "Version"},
	"other version header": {headers("2025-11-25", "tools/call", "echo"), modernCall, 400, -32020, `7`, "Version"},
	"unsupported version":  {headers("2099-01-01", "", ""), request("tools/list", meta("2099-01-01")), 400, -32022, `7`, "2099-01-01"},
	"other method header":  {headers(modern, "tools/list", "echo"), modernCall, 400, -32020, `7`, "Mcp-Method"},
	"no name header":       {headers(modern, "tools/call", ""), modernCall, 400, -32020, `7`, "Mcp-Name"},
	"other name header":    {headers(modern, "tools/call", "Echo"), modernCall, 400, -32020, `7`, "Mcp-Name"},
	"modern initialize":    {headers(modern, "initialize", ""), request("initialize", meta(modern)), 404, -32601, `7`, "initialize"},
	"modern ping":          {headers(modern, "ping", ""), request("ping", meta(modern)), 404, -32601, `7`, "ping"},
	"modern resources":     {headers(modern, "resources/list", ""), request("resources/list", meta(modern)), 404, -32601, `7`, "resources"},
}

func TestRefusals(t *testing.T) {
	s := newServer(t)
	for name, want := range refusals {
		t.Run(name, func(t *testing.T) {
			r := send(t, s, want.header, want.body)
			if r.Status != want.status || r.Error.Code != want.code || string(r.ID) != want.id || !strings.Contains(r.Error.Message, want.mentions) {
				t.Errorf("got %d %s", r.Status, r.Body)
			}
		})
	}
	if r := send(t, s, nil, nested(64)); r.Error.Code != 0 {
		t.Errorf("64 levels: %s", r.Body)
	}
	sameJSON(t, send(t, s, nil, request("tools/list", meta("2099-01-01"))).Error.Data,
		`{"requested":"2099-01-01","supported":["2026-07-28","2025-11-25","2025-06-18","2025-03-26","2024-11-05"]}`)
}

func TestNotificationsRunNothing(t *testing.T) {
	s := newServer(t, func(c *config) {
		c.CreateContext = func(context.Context, string) (string, error) { t.Error("a method ran"); return "", nil }
	})
	for _, body := range []string{
		`{"jsonrpc":"2.0","method":"notifications/initialized"}`,
		`{"jsonrpc":"2.0","method":"tools/call","params":{"name":"echo","arguments":{"text":"hi"}}}`,
		`{"jsonrpc":"2.0","id":1,"result":{}}`,
	} {
		if r := send(t, s, nil, body); r.Status != http.StatusAccepted || len(r.Body) != 0 {
			t.Errorf("%s: got %d %s", body, r.Status, r.Body)
		}
	}
}

// FuzzFrame holds the one-pass reader against encoding/json.
func FuzzFrame(f *testing.F) {
	f.Add(modernCall)
	f.Add(callFrame("echo", `{"text":"a\n\u00e9\ud83d\ude00"}`))
	for _, refusal := range refusals {
		if len(refusal.body) < 1000 {
			f.Add(refusal.body)
		}
	}
	s := newServer(f)
	f.Fuzz(func(t *testing.T, body string) {
		r := send(t, s, nil, body)
		if r.Status >= 500 || !json.Valid([]byte(body)) && r.Error.Code != -32700 {
			t.Fatalf("got %d %s", r.Status, r.Body)
		}
		if len(r.Result.Content) == 0 || r.Result.IsError {
			return
		}
		value := json.RawMessage(body)
		for _, name := range []string{"params", "arguments", "text"} {
			var members map[string]json.RawMessage
			if err := json.Unmarshal(value, &members); err != nil {
				t.Fatal(err)
			}
			value = members[name]
		}
		var want string
		if err := json.Unmarshal(value, &want); err != nil || r.Result.Content[0].Text != want {
			t.Fatalf("the tool got %q, and encoding/json reads %q (%v)", r.Result.Content[0].Text, want, err)
		}
	})
}

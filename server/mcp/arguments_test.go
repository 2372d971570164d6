package mcp_test

import (
	"context"
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/postern-mcp/postern/server/mcp"
)

type edit struct {
	Old string  `json:"old" mcp:"alias=old_string"`
	New *string `json:"new,omitzero" mcp:"empty"`
	All bool    `json:"all,omitzero"`
}

type common struct {
	ID string `json:"id,omitzero" mcp:"hidden"`
}

type everything struct {
	common
	Folder string         `json:"folder,omitzero" mcp:"alias=dir|parent"`
	Body   *string        `json:"body,omitzero" mcp:"empty"`
	Hash   string         `json:"hash,omitzero" mcp:"opaque,unenforced"`
	Mode   string         `json:"mode,omitzero" mcp:"enum=a|b"`
	Line   *int           `json:"line,omitzero"`
	Limit  int            `json:"limit,omitzero" mcp:"min=1,clamp=100"`
	Shift  int8           `json:"shift,omitzero" mcp:"signed"`
	Ratio  float64        `json:"ratio,omitzero"`
	Dry    bool           `json:"dry,omitzero"`
	Edits  []edit         `json:"edits,omitzero"`
	Counts map[string]int `json:"counts,omitzero"`
	When   time.Time      `json:"when,omitzero"`
}

func mirror[A any]() mcp.Tool[string] {
	return mcp.NewTool(mcp.Definition{Name: "mirror"}, func(_ context.Context, _ string, a A) (mcp.Result, error) { return mcp.JSON(a) })
}

func mirrorServer(t testing.TB) *server {
	return newServer(t, func(c *config) { c.Tools = []mcp.Tool[string]{mirror[everything]()} })
}

var accepted = map[string]string{
	`null`: `{}`,
	`{"folder":null,"hash":"","line":"","dry":null,"edits":"","id":null,"body":null}`: `{}`,
	`{"hash":"null","mode":"null","line":"null","dry":"null","edits":"null"}`:         `{}`,
	`{"folder":"null","body":"null"}`:                                                 `{"folder":"null","body":"null"}`,
	`{"folder":" 7 ","body":"[1]"}`:                                                   `{"folder":" 7 ","body":"[1]"}`,
	`{"body":"","line":0}`:                                                            `{"body":"","line":0}`,
	`{"line":" 2 ","limit":3.0,"ratio":"0.5","shift":-4,"dry":"True"}`:                `{"line":2,"limit":3,"ratio":0.5,"shift":-4,"dry":true}`,
	`{"line":1e2,"limit":1e999}`:                                                      `{"line":100,"limit":100}`,
	`{"dir":"a"}`:                                                                     `{"folder":"a"}`,
	`{"dir":"a","folder":"\u0061","parent":""}`:                                       `{"folder":"a"}`,
	`{"edits":[{"old_string":"a","new":"","all":"true"}]}`:                            `{"edits":[{"old":"a","new":"","all":true}]}`,
	`{"edits":"[{\"old\":\"a\"}]"}`:                                                   `{"edits":[{"old":"a"}]}`,
	`{"edits":["{\"old\":\"a\"}"]}`:                                                   `{"edits":[{"old":"a"}]}`,
	`{"counts":"{\"a\":1}","when":"2027-01-02T03:04:05Z"}`:                            `{"counts":{"a":1},"when":"2027-01-02T03:04:05Z"}`,
}

var rejected = map[string]string{
	`{"Folder":"a"}`: `unknown argument "Folder". The valid names are folder, body, hash, mode, line, limit, shift, ratio, dry, edits, counts, when.`,
	`{"nope":null}`:  `unknown argument "nope"`,
	`{"folder":7}`:   "folder must be a string",
	`{"body":{}}`:    "body must be a string",
	`{"mode":"c"}`:   "mode must be one of a, b",
	`{"line":2.5}`:   "line must be a whole number",
	`{"line":"2x"}`:  "line must be a whole number",
	`{"line":"0x2"}`: "line must be a whole number",
	`{"line":"NaN"}`: "line must be a whole number",
	`{"line":true}`:  "line must be a whole number",
	`{"line":-1}`:    "line must be at least 0",
	`{"limit":0}`:    "limit must be at least 1",
	`{"shift":128}`:  "shift is out of range",
	`{"dry":1}`:      "dry must be true or false",
	`{"dry":"yes"}`:  "dry must be true or false",

	`{"line":9007199254740993}`:                   "line is out of range",
	`{"ratio":1e999}`:                             "ratio is out of range",
	`{"dir":"a","parent":"b"}`:                    "dir and parent are the same argument but differ. Send only folder.",
	`{"edits":{"old":"a"}}`:                       "edits must be an array",
	`{"edits":[null]}`:                            "edits[0] must be an object",
	`{"edits":[{"old":"a"},{"old":""}]}`:          "edits[1].old is required and cannot be empty",
	`{"edits":[{"old":"a","neu":"b"}]}`:           `unknown argument "edits[0].neu". The valid names are old, new, all.`,
	`{"edits":"[{\"old\":\"a\",\"old\":\"b\"}]"}`: "edits must be an array",
	`{"counts":{"a":"b"}}`:                        "counts does not fit its schema",
}

func TestArguments(t *testing.T) {
	s := mirrorServer(t)
	for sent, want := range accepted {
		t.Run(sent, func(t *testing.T) {
			text, _ := call(t, s, "mirror", sent)
			sameJSON(t, []byte(text), want)
		})
	}
	for sent, want := range rejected {
		if text, failed := call(t, s, "mirror", sent); !failed || !strings.HasPrefix(text, "invalid_argument: "+want) {
			t.Errorf("%s: got %q, want %q", sent, text, want)
		}
	}
}

func TestSchemaIsFlat(t *testing.T) {
	sameJSON(t, mirror[everything]().InputSchema(), `{"type":"object","required":["hash"],"properties":{
		"folder":{"type":"string"},"body":{"type":"string"},"hash":{"type":"string"},
		"mode":{"type":"string","enum":["a","b"]},
		"line":{"type":"integer","minimum":0},"limit":{"type":"integer","minimum":1},"shift":{"type":"integer"},
		"ratio":{"type":"number","minimum":0},"dry":{"type":"boolean"},
		"edits":{"type":"array","items":{"type":"object","required":["old"],
			"properties":{"old":{"type":"string"},"new":{"type":"string"},"all":{"type":"boolean"}}}},
		"counts":{"type":"object","additionalProperties":{"type":"integer"}},"when":{"type":"string"}}}`)
	sameJSON(t, mirror[struct{}]().InputSchema(), `{"type":"object","properties":{}}`)
}

type loop struct{ Next []loop }

func TestFaultyArgumentTypesPanic(t *testing.T) {
	for name, build := range map[string]func() mcp.Tool[string]{
		"not a struct": mirror[string],
		"a pointer":    mirror[*edit],
		"a cycle":      mirror[loop],
		"a channel":    mirror[struct{ C chan int }],
		"a misspelt option": mirror[struct {
			A int `mcp:"clmap=1"`
		}],
		"a name taken twice": mirror[struct {
			A int `mcp:"alias=B"`
			B int
		}],
	} {
		t.Run(name, func(t *testing.T) {
			defer func() {
				if message, _ := recover().(string); !strings.Contains(message, "tool mirror") {
					t.Errorf("recovered %q", message)
				}
			}()
			build()
		})
	}
}

// FuzzArguments checks that what a tool receives keeps its rules, and is read the
// same way again.
func FuzzArguments(f *testing.F) {
	for _, seeds := range []map[string]string{accepted, rejected} {
		for seed := range seeds {
			f.Add(seed)
		}
	}
	s := mirrorServer(f)
	f.Fuzz(func(t *testing.T, sent string) {
		r := send(t, s, nil, callFrame("mirror", sent))
		if len(r.Result.Content) == 0 {
			return
		}
		text := r.Result.Content[0].Text
		if r.Result.IsError {
			if !strings.HasPrefix(text, "invalid_argument: ") {
				t.Fatal(text)
			}
			return
		}
		var got everything
		if err := json.Unmarshal([]byte(text), &got); err != nil || got.Limit > 100 || got.Ratio < 0 || got.Line != nil && *got.Line < 0 {
			t.Fatalf("the tool received %s (%v)", text, err)
		}
		again, _ := call(t, s, "mirror", text)
		sameJSON(t, []byte(again), text)
	})
}

func FuzzResult(f *testing.F) {
	f.Add("", "", "")
	f.Add("", "\"body\"", "")
	f.Add("head\\", "\x00é\n", "\"😀\"\u2028")
	f.Add("a\n", "b", "\xff")
	f.Fuzz(func(t *testing.T, text, body, escaped string) {
		got := mcp.Result{Text: text, Body: body, Escaped: mcp.Escape(escaped)}.String()
		if want := string([]rune(text)) + string([]rune(body)) + string([]rune(escaped)); got != want {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}

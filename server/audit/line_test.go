package audit

import (
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

func fullRecord() Record {
	return Record{
		Seq: 7, Time: time.Date(2027, 1, 5, 9, 0, 0, 12000, time.UTC),
		User: "bot", Token: "t1", Entry: "spec", Tool: "doc_read", Paths: []string{"spec/a \"b\"\n.md"},
		Allowed: true, Code: "not_text", Project: "docs", Via: ViaProjectDoor, Action: ActionCall,
		Target: "ada", Detail: "role=writer", Address: "::1", AccessHash: "ab", AccessFrom: "_tenant", Policy: "cd",
		Facts: Facts{
			Profile: "mcp-project", OAuth: true, Pin: "docs", Role: "reader", AllowedTools: []string{"doc_read"},
			Arguments: []string{"path"}, InvalidPath: true, ByID: true, ProjectID: "docs",
		},
		Documents: []Document{{Path: "a", Version: 1, Use: Read}, {Project: "p", Path: "b", Version: 2, Use: Written}},
		Count:     3,
	}
}

func roundTrip(t *testing.T, r Record) (back Record) {
	t.Helper()
	line := r.AppendLine(nil)
	if strings.IndexByte(string(line), '\n') != len(line)-1 {
		t.Fatalf("not one line: %q", line)
	}
	if err := json.Unmarshal(line, &back, json.RejectUnknownMembers(true)); err != nil {
		t.Fatalf("%v in %s", err, line)
	}
	return back
}

func TestLineKeepsEveryField(t *testing.T) {
	for _, want := range []Record{fullRecord(), {Time: time.Unix(1, 0)}, {Time: time.Unix(1, 0), Facts: Facts{ByID: true}}} {
		if diff := cmp.Diff(want, roundTrip(t, want), cmpopts.EquateEmpty()); diff != "" {
			t.Error(diff)
		}
	}
}

func TestLineHoldsNoCredential(t *testing.T) {
	token := "vk_default_" + strings.Repeat("Ab3", 14)
	padding := strings.Repeat("x", maxPath-20)
	for sent, want := range map[string]string{
		"notes/" + token + ".md":                "notes/[secret].md",
		"Bearer eyJhbGciOiJub25l.eyJzdWIi.c2ln": "Bearer [secret]",
		padding + token:                         padding + "[secret]",
		"vo" + token[2:]:                        "[secret]",
		"vr" + token[2:]:                        "[secret]",
		"third_party/vulkan/vk_mem_alloc.h":     "third_party/vulkan/vk_mem_alloc.h",
	} {
		if got := roundTrip(t, Record{Paths: []string{sent}}).Paths[0]; got != want {
			t.Errorf("stored %q, want %q", got, want)
		}
	}
}

func FuzzLine(f *testing.F) {
	for _, seed := range []string{"", "a\x00\xff\n", strings.Repeat("é", 4000), "vk_a_b"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		back := roundTrip(t, Record{Tool: text, Paths: strings.Split(text, "é")})
		if utf8.RuneCountInString(back.Tool) > maxName || len(back.Paths) > maxItems {
			t.Errorf("kept %d bytes and %d paths", len(back.Tool), len(back.Paths))
		}
	})
}

func BenchmarkLine(b *testing.B) {
	r := fullRecord()
	var line []byte
	for b.Loop() {
		line = r.AppendLine(line[:0])
	}
}

package match

import (
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/postern-mcp/postern/server/fault"
	"github.com/postern-mcp/postern/server/servertest/seeded"
	"github.com/postern-mcp/postern/server/text"
)

func goOn() bool { return true }

func scan(p *Pattern, body string, from int) (lines []Line) {
	p.NewScanner(goOn).Scan(body, NewIndex(body, true), from, func(l Line) bool {
		lines = append(lines, l)
		return true
	})
	return lines
}

// agree holds the scanner to Go's regexp, run on each line.
func agree(t rapid.TB, source, body string, ignoreCase bool, from int) {
	p, err := Compile(source, false, ignoreCase)
	if err != nil {
		if fault.CodeOf(err) == "" {
			t.Fatalf("error = %v", err)
		}
		return
	}
	if ignoreCase {
		source = "(?i)" + source
	}
	re := regexp.MustCompile(source)
	var want []Line
	number, start := 1, 0
	for line := range strings.Lines(body) {
		if number >= from && re.MatchString(text.TrimEnding(line)) {
			want = append(want, Line{Number: number, Start: start})
		}
		number, start = number+1, start+len(line)
	}
	got := scan(p, body, from)
	if !slices.EqualFunc(got, want, func(a, b Line) bool { return a.Number == b.Number && a.Start == b.Start }) {
		t.Fatalf("%q in %.300q: lines = %.200v, want %.200v", source, body, got, want)
	}
	if len(want) > 0 && !p.MayMatch(NewIndex(body, true)) {
		t.Fatalf("%q: the signature rules out %.300q", source, body)
	}
}

// The words have letters whose cases differ in length, or number more than two.
var words = []string{"a", "b", "abc", "ABC", "k", "\u212A", "ſ", "Sun", "straße", "STRAẞE", "σος", "ΣΟΣ", "ǅ", "é", "É", "日本語", "🌲", "𐐀", "𐐨", "İ", "i", " ", "_", "1", "\r"}

func anyPattern(depth int) *rapid.Generator[string] {
	atom := rapid.OneOf(rapid.SampledFrom(words), rapid.SampledFrom(words), rapid.SampledFrom([]string{
		".", "^", "$", `\b`, `\B`, `\w`, `\W`, `\s`, `\d`, `\pL`, `\p{Lu}`, `\p{Greek}`, "[a-c]", "[^a]", "[ké]", `\A`, `\z`, `\n`, "(?s:.)", "(?m:$)", "(?i:sun)", `[^\x00-\x{10FFFF}]`, "",
	}))
	if depth == 0 {
		return atom
	}
	sub := anyPattern(depth - 1)
	return rapid.Custom(func(t *rapid.T) string {
		parts := rapid.SliceOfN(sub, 1, 3).Draw(t, "parts")
		return "(" + strings.Join(parts, rapid.SampledFrom([]string{"", "", "|"}).Draw(t, "joint")) + ")" +
			rapid.SampledFrom([]string{"", "", "", "", "+", "?", "*", "{2}", "{1,3}"}).Draw(t, "repeat")
	})
}

func TestScannerAgreesWithRegexp(t *testing.T) {
	patterns := rapid.OneOf(anyPattern(1), anyPattern(2), anyPattern(3))
	pieces := rapid.SliceOfN(rapid.OneOf(rapid.SampledFrom(words), rapid.SampledFrom(words), rapid.SampledFrom([]string{"\n", "\r\n"})), 0, 60)
	seeded.Check(t, 4000, func(t *rapid.T) {
		body := strings.Repeat(strings.Join(pieces.Draw(t, "body"), ""), rapid.SampledFrom([]int{1, 12}).Draw(t, "repeat"))
		body = strings.Repeat("-\n", rapid.SampledFrom([]int{0, 0, 40}).Draw(t, "filler")) + body // makes bytes rare
		agree(t, patterns.Draw(t, "pattern"), body, rapid.Bool().Draw(t, "ignoreCase"), rapid.IntRange(1, 3).Draw(t, "from"))
	})
}

// Random texts seldom match a long pattern, so this draws the text from the pattern.
func TestSignaturesNeverHideAMatch(t *testing.T) {
	patterns := rapid.OneOf(anyPattern(2), anyPattern(3))
	assertions := regexp.MustCompile(`\[\^\\x00[^]]*]|\(\?m:\$\)|\\[bBAzn]|\$|\(\^|\^\)`)
	seeded.Check(t, 4000, func(t *rapid.T) {
		source := patterns.Draw(t, "pattern")
		if assertions.MatchString(source) || strings.Count(source, "^") > strings.Count(source, "[^") {
			return
		}
		agree(t, source, rapid.StringMatching("(?i)"+source).Draw(t, "body"), true, 1)
	})
}

func TestManyBlocksAndAFullTable(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var body strings.Builder
	for range 120_000 {
		body.WriteString([]string{"a", "b", "é"}[random.IntN(3)])
		if random.IntN(60) == 0 {
			body.WriteString([]string{"\n", "\r\n", "c\n"}[random.IntN(3)])
		}
	}
	for _, source := range []string{"a.{24}c$", "aaaaaaaab", "^$", "c$"} {
		for _, from := range []int{1, 700, 1e6} {
			agree(t, source, body.String()+"\nbbbbaaaaaaaab", false, from)
		}
	}
}

func TestSignaturesRuleOutTexts(t *testing.T) {
	x := NewIndex("func main() { println(\"Grüße\") }\n", true)
	for source, want := range map[string]bool{
		"println": true, "(?i)GRÜẞE": true, `\w+`: true, "walnut|main": true,
		"walnut": false, "(?i)СЛОВО": false, "walnut|pecan": false, `func \w+walnut`: false, "[wt]al+nuts?": false, "(pecan.*|.*walnut)+": false,
	} {
		if p, err := Compile(source, false, false); err != nil || p.MayMatch(x) != want {
			t.Errorf("%q: want MayMatch = %v; error = %v", source, want, err)
		}
	}
	x = NewIndex("ok", true)
	for source, want := range map[string]bool{"π": false, `\p{Han}+|é`: false, "(?i)\u212A": true, `\p{Han}?`: true} {
		if p, err := Compile(source, false, false); err != nil || p.MayMatch(x) != want {
			t.Errorf("%q: want MayMatch = %v of ASCII; error = %v", source, want, err)
		}
	}
}

func TestScannerGivesUpInsideALine(t *testing.T) {
	p, err := Compile("a[ab]{900}[cd]", false, false)
	if err != nil {
		t.Fatal(err)
	}
	body := strings.Repeat("x\n", blockBytes) + strings.Repeat("ab", 1000) + strings.Repeat("a", 1<<20)
	if line := p.NewScanner(func() bool { return false }).Scan(body, NewIndex(body, false), 1, nil); line < 2 {
		t.Errorf("unfinished line = %d, want one past the first block", line)
	}
}

func TestExcerptShowsTheFirstMatch(t *testing.T) {
	line := strings.Repeat("é", 6000) + "pecan1" + strings.Repeat(".", 6000) + "pecan2"
	for source, want := range map[string]string{`pecan\d`: "éépecan1..", `n2$`: "..pecan2", `^é`: "éé…", `(?i)PECAN1\.+`: "pecan1.."} {
		p, err := Compile(source, false, false)
		if err != nil {
			t.Fatal(err)
		}
		if got := p.Excerpt(line, scan(p, line, 1)[0].MatchEnd); !strings.Contains(got, want) || text.IsLong(got) {
			t.Errorf("%q: excerpt = %q", source, got)
		}
	}
}

func TestRefusedPatterns(t *testing.T) {
	for source, want := range map[string]fault.Code{
		"a(?=b)": fault.InvalidPattern, `(a)\1`: fault.InvalidPattern, "C++ (": fault.InvalidPattern, "\xff": fault.InvalidPattern,
		strings.Repeat("a{1000}", 500): fault.InvalidPattern, strings.Repeat("a", MaxPatternBytes+1): fault.TooLarge,
		strings.Repeat("a", MaxPatternBytes): "",
	} {
		if _, err := Compile(source, false, false); fault.CodeOf(err) != want {
			t.Errorf("%.20q: error = %v, want code %q", source, err, want)
		}
	}
}

func FuzzScanner(f *testing.F) {
	f.Add(`\bk+$`, "a \u212A\r\nkk\r", true)
	f.Add(`(abc|σος)[d-f]?\pL{2}`, "ΣΟΣé日\n", true)
	f.Fuzz(func(t *testing.T, source, body string, ignoreCase bool) {
		if decoded := text.Decode([]byte(body)); decoded != nil {
			agree(t, source, decoded.Body, ignoreCase, 1)
		}
	})
}

// BenchmarkGoSource scans Go's own source on one core.
func BenchmarkGoSource(b *testing.B) {
	root, err := exec.Command("go", "env", "GOROOT").Output()
	if err != nil {
		b.Fatal(err)
	}
	var bodies []string
	var indexes []*Index
	err = filepath.WalkDir(filepath.Join(strings.TrimSpace(string(root)), "src"), func(path string, _ fs.DirEntry, err error) error {
		stored, _ := os.ReadFile(path) // a folder reads as nothing
		if decoded := text.Decode(stored); decoded != nil {
			bodies, indexes = append(bodies, decoded.Body), append(indexes, NewIndex(decoded.Body, true))
		}
		return err
	})
	if err != nil {
		b.Fatal(err)
	}
	b.Run("sign", func(b *testing.B) {
		for b.Loop() {
			for _, body := range bodies {
				NewIndex(body, true)
			}
		}
	})
	for _, source := range []string{
		"ErrShortWrite", "(?i)deadline exceeded", `func \(\w+ \*Server\)`, "TODO|FIXME|XXX", `\b[A-Z]{12,}\b`,
		`\d{4}-\d{2}-\d{2}`, `\p{Greek}+`, "qz", `^.{300,}$`, `[a-q][^u-z]{13}x`, `\w+\s+\w+\s+\w+\s+\w+\s+\w+\s+\w+\s+\w+;`,
	} {
		b.Run(source, func(b *testing.B) {
			for b.Loop() {
				p, err := Compile(source, false, false)
				if err != nil {
					b.Fatal(err)
				}
				s := p.NewScanner(goOn)
				for i, body := range bodies {
					s.Scan(body, indexes[i], 1, func(Line) bool { return true })
				}
			}
		})
	}
}

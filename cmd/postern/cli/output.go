package cli

import (
	"cmp"
	"fmt"
	"os"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Output is the --json flag. Embed it.
type Output struct {
	JSON bool `help:"Print JSON instead of text for people."`
}

// Print prints value as JSON, or else calls forPeople.
func (o Output) Print(value any, forPeople func()) error {
	if !o.JSON {
		forPeople()
		return nil
	}
	encoded, err := json.Marshal(value, jsontext.WithIndent("  "), json.Deterministic(true))
	if err != nil {
		return err
	}
	_, err = fmt.Printf("%s\n", encoded)
	return err
}

// List prints items as JSON, or else as a table with one row each.
func List[T any](o Output, items []T, header []string, row func(T) []string) error {
	return o.Print(items, func() {
		rows := make([][]string, len(items))
		for i, item := range items {
			rows[i] = row(item)
		}
		Table(header, rows)
	})
}

// Table prints aligned columns of Safe text. An empty cell shows as a dash.
func Table(header []string, rows [][]string) {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	for _, row := range append([][]string{header}, rows...) {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = cmp.Or(Safe(cell), "-")
		}
		fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	_ = table.Flush()
}

// Say prints one Safe line to standard output.
func Say(format string, args ...any) { fmt.Println(Safe(fmt.Sprintf(format, args...))) }

// Remark prints one Safe line to standard error, where it stays out of a script's data.
func Remark(format string, args ...any) { fmt.Fprintln(os.Stderr, Safe(fmt.Sprintf(format, args...))) }

// Safe writes out as escapes the characters that would steer a terminal, break
// a line or reorder it.
func Safe(text string) string { return escape(text, "") }

// SafeLines is Safe for text whose line breaks and tabs are meant.
func SafeLines(text string) string { return escape(strings.ReplaceAll(text, "\r\n", "\n"), "\n\t") }

func escape(text, kept string) string {
	var safe strings.Builder
	for _, c := range text {
		if unicode.In(c, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp) && !strings.ContainsRune(kept, c) {
			safe.WriteString(strings.Trim(strconv.QuoteRuneToASCII(c), "'"))
		} else {
			safe.WriteRune(c)
		}
	}
	return safe.String()
}

// Time formats a moment in the local zone. The zero time is "never".
func Time(t time.Time) string {
	if t.IsZero() {
		return "never"
	}
	return t.Local().Format("2006-01-02 15:04")
}

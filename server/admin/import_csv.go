package admin

import (
	"encoding/csv"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/postern-mcp/postern/compiler"
	"github.com/postern-mcp/postern/server/policy"
	"github.com/postern-mcp/postern/server/text"
)

// headerWithin is how many rows may come before the header, as a sheet's title does.
const headerWithin = 10

var (
	importColumns = []string{"name", "email", "kind", "disabled", "project", "role"}
	columnAliases = map[string]string{"user": "name", "username": "name", "e-mail": "email"}
	truthValues   = map[string]bool{"true": true, "yes": true, "y": true, "1": true, "false": false, "no": false, "n": false, "0": false}
)

// ParseImport reads the rows of a CSV file as spreadsheets save it: with commas,
// semicolons or tabs, and its columns in any order and letter case.
func ParseImport(saved []byte) ([]ImportRow, error) {
	decoded := text.Decode(saved)
	if decoded == nil {
		return nil, invalid(`The file is not UTF-8 text. Save it as "CSV UTF-8".`)
	}
	content := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(decoded.Body)
	for _, separator := range ",;\t" {
		reader := csv.NewReader(strings.NewReader(content))
		reader.Comma, reader.FieldsPerRecord, reader.TrimLeadingSpace = separator, -1, separator != '\t'
		if columns := findHeader(reader); columns != nil {
			return readRows(reader, columns)
		}
	}
	return nil, invalid("The file has no header with a column called name. The columns are: %s.", strings.Join(importColumns, ", "))
}

func findHeader(reader *csv.Reader) []string {
	for range headerWithin {
		record, _ := reader.Read() // a title need not be valid CSV
		if columns := asColumns(record); slices.Contains(columns, "name") {
			return columns
		}
	}
	return nil
}

func asColumns(record []string) []string {
	columns := make([]string, len(record))
	for i, cell := range record {
		columns[i] = strings.ToLower(strings.TrimSpace(cell))
		if name, ok := columnAliases[columns[i]]; ok {
			columns[i] = name
		}
	}
	return columns
}

func readRows(reader *csv.Reader, columns []string) ([]ImportRow, error) {
	for i, column := range columns {
		// Passing over a misspelt "disabled" would leave people in.
		if column != "" && !slices.Contains(importColumns, column) {
			return nil, invalid("Unknown column %s. Rename or remove it; the columns are: %s.", compiler.Quote(column), strings.Join(importColumns, ", "))
		}
		if column != "" && slices.Contains(columns[:i], column) {
			return nil, invalid("The header has the column %s twice.", column)
		}
	}
	var rows []ImportRow
	for {
		record, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return rows, nil
		}
		if err != nil {
			return nil, invalid("The file is not valid CSV: %v.", err)
		}
		// Files that were joined repeat their header.
		if strings.TrimSpace(strings.Join(record, "")) == "" || slices.Equal(asColumns(record), columns) {
			continue
		}
		var row ImportRow
		row.Line, _ = reader.FieldPos(0)
		if err := row.fill(columns, record); err != nil {
			return nil, err
		}
		rows = append(rows, row)
	}
}

func (r *ImportRow) fill(columns, record []string) error {
	cells := map[string]string{}
	for i, cell := range record {
		if cell = strings.TrimSpace(cell); cell == "" {
			continue
		}
		if i >= len(columns) || columns[i] == "" {
			return invalid("line %d: %s is in a column that the header does not name.", r.Line, compiler.Quote(cell))
		}
		cells[columns[i]] = cell
	}
	r.Name, r.Email, r.Project = cells["name"], cells["email"], cells["project"]
	r.Kind, r.Role = policy.Kind(cells["kind"]), policy.Role(cells["role"])
	if written := cells["disabled"]; written != "" {
		disabled, ok := truthValues[strings.ToLower(written)]
		if !ok {
			return invalid("line %d: disabled must be true or false, not %s.", r.Line, compiler.Quote(written))
		}
		r.Disabled = &disabled
	}
	return nil
}

package console

import (
	"slices"
	"strings"

	"github.com/postern-mcp/postern/compiler/docpath"
	"github.com/postern-mcp/postern/server/fault"
	"github.com/postern-mcp/postern/server/policy"
	"github.com/postern-mcp/postern/server/review"
)

const (
	matrixColumns = 5
	// matrixWidth is how much of one folder is shown, and matrixRows when no more are opened.
	matrixWidth = 20
	matrixRows  = 40
)

// matrix crosses a page of callers with a part of the folder tree.
type matrix struct {
	Folder, Up, Next string
	Callers          []*review.Subject
	Rows             []matrixRow
	Pager            pager
}

type matrixRow struct {
	Path, URL string
	Depth     int
	// More stands for the rest of the folder at Path.
	More  bool
	Cells []cell
}

type cell struct {
	// Mode is the most that the caller has, and Partial says that some documents give less.
	Mode    policy.Mode
	Partial bool
	URL     string
}

func (v *visit) drawMatrix() (*matrix, error) {
	folder, err := canonical(docpath.Folder(v.c.QueryParam("in")))
	if err != nil {
		return nil, err
	}
	from := int(v.number("from"))
	picture, err := v.Review.Picture(v.ctx, v.caller, v.Project, from, matrixColumns)
	if err != nil {
		return nil, err
	}
	m := &matrix{Folder: folder, Callers: picture.Callers, Pager: v.pager(from, matrixColumns, picture.Total)}
	if folder != "" {
		m.Up = v.With("in", parent(folder), "after", "")
	}
	m.addRow(v, folder, 0)
	return m, m.addFolder(v, folder, v.c.QueryParam("after"), 1)
}

// addFolder also opens the subfolders in which callers' access differs.
func (m *matrix) addFolder(v *visit, folder, after string, depth int) error {
	paths, next, err := v.children(folder, after, matrixWidth)
	if err != nil {
		return err
	}
	for _, path := range paths {
		divided := slices.ContainsFunc(m.addRow(v, path, depth), func(c cell) bool { return c.Partial })
		if divided && len(m.Rows) < matrixRows && depth < treeDepth {
			if err := m.addFolder(v, path, "", depth+1); err != nil {
				return err
			}
		}
	}
	if next != "" {
		m.Rows = append(m.Rows, matrixRow{Path: folder, Depth: depth, More: true, URL: v.With("in", folder, "after", next)})
	}
	return nil
}

var risingModes = []policy.Mode{policy.NoAccess, policy.ReadOnly, policy.ReadWrite}

func (m *matrix) addRow(v *visit, path string, depth int) []cell {
	row := matrixRow{Path: path, Depth: depth}
	if isFolder(path) && depth > 0 {
		row.URL = v.With("in", path, "after", "")
	}
	for _, subject := range m.Callers {
		samples := subject.Samples(path)
		c := cell{Mode: policy.NoAccess, Partial: len(samples) > 1, URL: query(v.To("access", "cell"), "entry", subject.Position, "path", path)}
		for _, sample := range samples {
			c.Mode = risingModes[max(slices.Index(risingModes, c.Mode), slices.Index(risingModes, sample.Mode))]
		}
		row.Cells = append(row.Cells, c)
	}
	m.Rows = append(m.Rows, row)
	return row.Cells
}

// Heading names a caller of the matrix, and says in a few words who that is.
func (v *visit) Heading(s *review.Subject) (heading struct{ Name, Who string }) {
	entry := s.Entry
	heading.Name = strings.TrimSuffix(entry.Name, "@"+v.Project)
	switch {
	case entry.Name == "" && s.Decider == "":
		heading.Name, heading.Who = "Others", "no entry"
	case entry.Name == "":
		heading.Name, heading.Who = "Others", "as "+s.Decider
	case s.Credential.ID != "" && s.Credential.Status != review.Active:
		heading.Who = string(s.Credential.Status)
	case s.Decider != entry.Name:
		heading.Who = "never matches"
	case entry.Token != "" && s.Credential.ID == "":
		heading.Who = "unknown token"
	case entry.Token != "":
		heading.Who = "token"
	case len(entry.Users) > 0:
		heading.Who = count(len(entry.Users), "user")
	case entry.OAuth == nil:
		heading.Who = "everyone"
	case *entry.OAuth:
		heading.Who = "OAuth"
	default:
		heading.Who = "any token"
	}
	return heading
}

type cellView struct {
	Subject *review.Subject
	Path    string
	Cases   []explained
}

type explained struct {
	review.Sample
	Explanation *policy.Explanation
}

var cellPage = newPage[cellView]("cell")

func explainCell(v *visit) error {
	parsed, err := docpath.Prefix(v.c.QueryParam("path"))
	path, err := canonical(parsed.String(), err)
	if err != nil {
		return err
	}
	picture, err := v.Review.Picture(v.ctx, v.caller, v.Project, int(v.number("entry")), 1)
	if err != nil {
		return err
	}
	if len(picture.Callers) == 0 {
		return fault.New(fault.NotFound, "The access file no longer has that entry. Open the Access page again.")
	}
	page := cellView{Subject: picture.Callers[0], Path: path}
	for _, sample := range page.Subject.Samples(path) {
		explanation, err := page.Subject.Explain(sample)
		if err != nil {
			return err
		}
		page.Cases = append(page.Cases, explained{sample, explanation})
	}
	if v.wantsPart() {
		return cellPage.part(v, "sheet", page)
	}
	return cellPage.show(v, page)
}

package policy

// Mixed is the access to a folder whose documents differ in access.
const Mixed Mode = "mixed"

// Row is what the callers of one entry may do on some paths.
type Row struct {
	Entry string `json:"entry"`
	// Caller is one class that matches the entry. It is nil if the entry is
	// shadowed, and then there are no Modes.
	Caller *Class `json:"caller"`
	Modes  []Mode `json:"modes"`
}

// Matrix crosses up to limit entries, from offset on, with canonical paths. A
// path is a document, unless it ends in a slash or is "". Like Diff, it speaks
// of the file alone.
func (e *Engine) Matrix(file *File, offset, limit int, paths []string) ([]Row, error) {
	s := e.survey(file)
	reached := s.reached()
	var rows []Row
	for i := max(offset, 0); i < len(file.Entries) && len(rows) < limit; i++ {
		row := Row{Entry: file.Entries[i].Name}
		if class, ok := reached[i]; ok {
			row.Caller = &class
			for _, path := range paths {
				row.Modes = append(row.Modes, s.accessThroughout(s.standing(class.member()), path))
			}
		}
		rows = append(rows, row)
	}
	return rows, s.err
}

func (s *survey) accessThroughout(standing *Standing, path string) Mode {
	if !isFolder(path) {
		return s.access(standing, path)
	}
	common := NoAccess
	for i, example := range standing.Examples(path) {
		mode := s.access(standing, example)
		if i > 0 && mode != common {
			return Mixed
		}
		common = mode
	}
	return common
}

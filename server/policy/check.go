package policy

import (
	"fmt"
	"slices"

	"github.com/postern-mcp/postern/compiler"
)

// Check decides whether an access file may be saved. Its error is always
// compiler.Defects: the file's defects, or else its failing tests.
func (e *Engine) Check(name string, source []byte) (*File, error) {
	file := e.Load(name, source)
	if len(file.Defects) > 0 {
		return nil, file.Defects
	}
	if failures := e.failingTests(file); len(failures) > 0 {
		return nil, failures
	}
	return file, nil
}

func (e *Engine) failingTests(file *File) compiler.Defects {
	if len(file.Tests) == 0 {
		return nil
	}
	var failures compiler.Defects
	s, callers := e.survey(file), populationOf(file)
	for _, test := range file.Tests {
		// Callers under one ceiling fare alike, so one stands for all.
		var witnesses []Class
		seen := map[*Standing]bool{}
		for class := range callers.classes(test.Caller) {
			if standing := s.standing(class.member()); !seen[standing] {
				seen[standing] = true
				witnesses = append(witnesses, class)
			}
		}
		for _, expected := range test.Expectations {
			cause := s.counterexample(witnesses, expected)
			if s.err != nil {
				return append(failures, compiler.Defect{File: file.Name, Position: test.At, Cause: "tests: " + s.err.Error()})
			}
			if cause != "" {
				failures = append(failures, compiler.Defect{File: file.Name, Position: expected.At, Cause: cause})
			}
		}
	}
	return failures
}

// counterexample describes a caller and a document that break an expectation.
func (s *survey) counterexample(classes []Class, expected compiler.Expectation) string {
	for _, class := range classes {
		standing := s.standing(class.member())
		s.spend(len(standing.Prefixes) / 5)
		for _, r := range regionsWithin(expected.Path, standing.Prefixes) {
			got := s.access(standing, r.example)
			if s.err != nil {
				return ""
			}
			if got == Mode(expected.Access) {
				continue
			}
			why := "no entry matches"
			if entry := s.entryName(s.position(class.member())); entry != "" {
				why = fmt.Sprintf("entry %q matches", entry)
			}
			if r.path == expected.Path && slices.Contains(standing.Prefixes, expected.Path+"/") {
				why += fmt.Sprintf("; to test only the folder, write %s/", expected.Path)
			}
			return fmt.Sprintf("test failed: %s should be %s, but %s has %s on the document %s (%s)",
				expected.Path, expected.Access, class, got, r.example, why)
		}
	}
	return ""
}

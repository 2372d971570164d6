package folder

import (
	"cmp"
	"slices"

	"github.com/postern-mcp/postern/server/folder/carry"
)

// Action is what happened to a path.
type Action string

// The actions.
const (
	Sent             Action = "sent"
	Received         Action = "received"
	DeletedInProject Action = "deleted in the project"
	DeletedOnDisk    Action = "deleted on disk"
	// Withdrawn is the removal of a document whose file is no longer carried.
	Withdrawn Action = "no longer served"
	// Stranded is Withdrawn for a version that the disk never had.
	Stranded Action = "no longer served, and its last change is only in the project's history"
	// Conflict names the copy in its Detail.
	Conflict Action = "conflict"
	// Kept is a difference that this command does not carry.
	Kept Action = "kept"
	// Skipped is a file that was meant to be carried and cannot be.
	Skipped Action = "left out"
	Failed  Action = "failed"
)

// Event is one thing that was done, or in a dry run would be.
type Event struct {
	Action Action `json:"action"`
	Path   string `json:"path"`
	Detail string `json:"detail,omitempty"`
}

// Report is the outcome of bringing the two sides into step.
type Report struct {
	Events []Event `json:"events"`
	// Files is the number of carried files that the scan found.
	Files int `json:"files"`
	// LeftOut counts the files, folders and documents that are not carried.
	LeftOut map[carry.Reason]int `json:"leftOut"`
	// Notices are remarks about the folder as a whole.
	Notices []string `json:"notices,omitempty"`
}

// Count returns the number of events with an action.
func (r Report) Count(action Action) (n int) {
	for _, event := range r.Events {
		if event.Action == action {
			n++
		}
	}
	return n
}

func (s *Sync) record(action Action, path, detail string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.events = append(s.events, Event{action, path, detail})
}

// takeReport returns what happened since the last one.
func (s *Sync) takeReport() Report {
	r := Report{Events: s.events, Files: s.tree.Count(), LeftOut: map[carry.Reason]int{}, Notices: s.notices}
	s.events, s.notices = nil, nil
	skipped := map[string]carry.Reason{}
	count := func(path string, why carry.Reason) {
		r.LeftOut[why]++
		if !why.Accidental() {
			return
		}
		if skipped[path] = why; s.named[path] != why {
			r.Events = append(r.Events, Event{Skipped, path, string(why)})
		}
	}
	for path, why := range s.tree.LeftOut() {
		count(path, why)
	}
	for path, why := range s.undelivered {
		count(path, why)
	}
	s.named = skipped
	if s.tree.Ignored() && !s.saidIgnored {
		r.Notices = append(r.Notices, "The git checkout around this folder ignores the folder itself, so nothing in it is carried.")
	}
	s.saidIgnored = s.tree.Ignored()
	slices.SortStableFunc(r.Events, func(a, b Event) int { return cmp.Compare(a.Path, b.Path) })
	return r
}

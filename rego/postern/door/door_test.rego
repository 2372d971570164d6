package postern.door_test

import data.postern.door
import data.postern.fixtures_test as fixtures

test_the_gate_and_then_the_call[name] if {
	some name, [changes, path, want] in {
		"allowed": [{}, "spec/a.md", "allowed"],
		"denied": [{}, "hr/a.md", "path_not_allowed"],
		"refused at the gate": [fixtures.holding("none"), "hr/a.md", "permission_denied"],
	}
	request := object.union_n([fixtures.project_door, changes, {"call": {"tool": "doc_read", "paths": {"path": path}}}])
	decision := door.decision with input as request with data.access as fixtures.file("ro", ["spec/"])
	object.get(decision, "code", "allowed") == want
}

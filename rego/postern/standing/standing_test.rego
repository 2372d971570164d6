package postern.standing_test

import data.postern.fixtures_test as fixtures
import data.postern.standing

_summary(request, changes, access) := summary if {
	summary := standing.summary with input as object.union(request, changes) with data.access as access
}

_allowing(names) := {"server": {"has_allow_list": true, "allow_list": names}}

_rw := fixtures.file("rw", [])

test_project_door_tools[name] if {
	some name, [changes, access, want] in {
		"rw": [{}, _rw, fixtures.editing],
		"ro": [{}, fixtures.file("ro", []), fixtures.reading],
		"no file": [{}, {}, []],
		"unknown mode": [{}, fixtures.file("admin", []), []],
		"the file is no grant": [fixtures.holding("reader"), _rw, fixtures.reading],
		"an admin gets no more": [fixtures.holding("admin"), _rw, fixtures.editing],
		"refused at the gate": [fixtures.credential({"project": "other"}), _rw, []],
		"allowed tools": [fixtures.credential({"allowed_tools": ["doc_read", "doc_delete"]}), _rw, ["doc_read"]],
		"allowed tools are null": [fixtures.credential({"allowed_tools": null}), _rw, []],
		"the server's list is for the other door": [_allowing([]), _rw, fixtures.editing],
	}
	_summary(fixtures.project_door, changes, access).tools == want
}

test_global_door_tools[name] if {
	extra := ["project_list", "doc_create", "doc_copy", "doc_move", "doc_delete", "doc_history", "doc_restore"]
	some name, [changes, want] in {
		"writer": [{}, array.concat(fixtures.editing, extra)],
		"reader": [fixtures.holding("reader"), array.concat(fixtures.reading, ["project_list", "doc_history"])],
		"no role": [fixtures.holding("none"), ["project_list"]],
		"unknown project": [{"route": {"exists": false}}, ["project_list"]],
		"the server's list": [_allowing(["doc_move", "doc_read"]), ["doc_read", "doc_move"]],
		"an empty list": [_allowing([]), []],
		"allowed tools": [fixtures.credential({"allowed_tools": ["doc_copy"]}), ["doc_copy"]],
		"a project token": [{"caller": fixtures.agent}, []],
	}
	_summary(fixtures.global_door, changes, fixtures.file("ro", ["spec/"])).tools == want
}

test_the_entry_sets_the_ceiling if {
	summary := _summary(fixtures.project_door, {}, fixtures.file("ro", ["spec/"]))
	[summary.entry, summary.mode, summary.prefixes, summary.scoped] == ["all", "ro", ["spec/"], true]
}

test_the_api_has_no_entry if _summary(fixtures.global_door, {"route": {"door": "api"}}, _rw).mode == "none"

package postern.call_test

import data.postern.call
import data.postern.fixtures_test as fixtures
import data.postern.standing

_standing(request, access) := summary if summary := standing.summary with input as request with data.access as access

_open := _standing(fixtures.project_door, fixtures.file("rw", []))

_scoped := _standing(fixtures.project_door, fixtures.file("rw", ["spec/", "notes"]))

_read_only := _standing(fixtures.project_door, fixtures.file("ro", ["spec/"]))

_unlisted := _standing(fixtures.project_door, {})

_reader := _standing(object.union(fixtures.project_door, fixtures.holding("reader")), fixtures.file("rw", ["spec/"]))

_global := _standing(fixtures.global_door, {})

_no_project := _standing(object.union(fixtures.global_door, {"route": {"project": ""}}), {})

_on(tool, path) := {"tool": tool, "paths": {"path": path}}

_plus(fields) := object.union(_on("doc_read", "spec/a.md"), fields)

test_allowed[name] if {
	some name, [who, what] in {
		"whole project": [_open, _on("doc_write", "a.md")],
		"no path": [_open, {"tool": "doc_grep_path", "paths": {}}],
		"the root": [_open, _on("doc_grep_path", "")],
		"in a folder": [_scoped, _on("doc_write", "spec/a/b.md")],
		"the folder itself": [_scoped, _on("doc_grep_path", "spec/")],
		"a bare name as a document": [_scoped, _on("doc_read", "notes")],
		"a bare name as a folder": [_scoped, _on("doc_read", "notes/a.md")],
		"its own project, in any case": [_scoped, _plus({"project_id": "Docs"})],
		"reading _vance": [_open, _on("doc_read", "_vance/a.md")],
		"copying out of _vance": [_global, {"tool": "doc_copy", "paths": {"path": "_vance/a", "newPath": "a"}}],
		"listing projects": [_no_project, {"tool": "project_list", "paths": {}}],
	}
	call.decision == {"allow": true} with input as {"standing": who, "call": what}
}

# Each case lists every code that applies. The first is the one reported.
test_denied[name] if {
	some name, [who, what, codes] in {
		"no entry": [_unlisted, _on("doc_read", "a.md"), ["no_access_entry", "tool_not_allowed"]],
		"above the mode": [_read_only, _on("doc_write", "spec/a.md"), ["tool_not_allowed"]],
		"the other door's tool": [_open, _on("doc_delete", "a.md"), ["tool_not_allowed"]],
		"tool, then id": [_open, _plus({"tool": "doc_move", "has_id": true}), ["tool_not_allowed", "id_addressing"]],
		"id, then project": [_open, _plus({"has_id": true, "project_id": "x"}), ["id_addressing", "project_mismatch"]],
		"project, then path": [
			_open, _plus({"project_id": "x", "invalid_paths": ["folder"]}),
			["project_mismatch", "invalid_path"],
		],
		"no project": [_no_project, _on("doc_read", "a.md"), ["invalid_argument"]],
		"invalid, then reserved": [
			_open, object.union(_on("doc_write", "_vance/a"), {"invalid_paths": ["folder"]}),
			["invalid_path", "reserved_path"],
		],
		"reserved, then outside": [_scoped, _on("doc_edit", "//_Vance/a"), ["reserved_path", "path_not_allowed"]],
		"copying in": [_global, {"tool": "doc_copy", "paths": {"path": "a", "newPath": "_vance/a"}}, ["reserved_path"]],
		"moving out": [_global, {"tool": "doc_move", "paths": {"path": "_vance/a", "newPath": "a"}}, ["reserved_path"]],
		"no path": [_scoped, {"tool": "doc_grep_path", "paths": {}}, ["scope_required"]],
		"the root": [_scoped, _on("doc_grep_path", ""), ["scope_required", "path_not_allowed"]],
		"a sibling folder": [_scoped, _on("doc_read", "spec-old/a.md"), ["path_not_allowed"]],
		"a sibling document": [_scoped, _on("doc_read", "notes.bak"), ["path_not_allowed"]],
		"a document named like the folder": [_scoped, _on("doc_read", "spec"), ["path_not_allowed"]],
		"another case": [_scoped, _on("doc_read", "Spec/a.md"), ["path_not_allowed"]],
		"one alias outside": [_scoped, _plus({"paths": {"folder": "hr/"}}), ["path_not_allowed"]],
		"a path that is null": [_scoped, _on("doc_read", null), ["path_not_allowed"]],
		"outside, then role": [_reader, _on("doc_write", "a.md"), ["path_not_allowed", "permission_denied"]],
		"role": [_reader, _on("doc_write", "spec/a.md"), ["permission_denied"]],
	}
	request := {"standing": who, "call": what}
	reasons := call.deny | call.withheld with input as request
	{reason.code | some reason in reasons} == {code | some code in codes}
	decision := call.decision with input as request
	[decision.allow, decision.code] == [false, codes[0]]
}

test_malformed_input_is_denied[name] if {
	some name, request in {
		"nothing": {},
		"no standing": {"call": _on("doc_read", "a.md")},
		"no tool": {"standing": _open, "call": {"paths": {}}},
		"no paths": {"standing": _scoped, "call": {"tool": "doc_read"}},
		"paths are null": {"standing": _scoped, "call": {"tool": "doc_read", "paths": null}},
	}
	call.decision.allow == false with input as request
}

test_the_decision_names_the_argument if {
	call.decision.argument == "folder" with input as {"standing": _scoped, "call": _plus({"paths": {"folder": "hr/"}})}
}

test_visibility[name] if {
	grep_only := object.union(fixtures.project_door, fixtures.credential({"allowed_tools": ["doc_grep_path"]}))
	no_tools := object.union(fixtures.project_door, fixtures.credential({"allowed_tools": ["doc_delete"]}))
	some name, [who, path, want] in {
		"inside": [_scoped, "spec/a.md", true],
		"outside": [_scoped, "spec", false],
		"without doc_read": [_standing(grep_only, fixtures.file("ro", [])), "a.md", true],
		"without any tool": [_standing(no_tools, fixtures.file("ro", [])), "a.md", false],
	}
	call.visibility.allow == want with input as {"standing": who, "call": _on("doc_read", path)}
}

test_listed if call.listed == fixtures.reading with input.standing as _reader

# fixtures/operator_test.rego holds the operator's rules that these tests meet.
_under_operator(what) := {"standing": _open, "call": what, "caller": {"user": "watched"}, "time": "noon"}

test_operator_rules_deny[name] if {
	some name, [what, want] in {
		"the call": [_on("doc_edit", "a.md"), {"frozen"}],
		"a hidden document": [_on("doc_read", "a.key"), {"hidden"}],
		"a hidden document, by another tool": [_on("doc_read_lines", "a.key"), {"hidden"}],
		"not a folder": [_on("doc_grep_path", "keys/"), set()],
		"not the rest": [_on("doc_write", "a.md"), set()],
	}
	reasons := call.deny with input as _under_operator(what)
	reasons == {{"code": "policy_denied", "message": message} | some message in want}
}

test_operator_rules_rank_between_the_path_and_the_role if {
	call.decision.code == "path_not_allowed" with input as _under_operator(_on("doc_edit", "a"))
		with input.standing as _reader
	call.decision.code == "policy_denied" with input as _under_operator(_on("doc_edit", "spec/a"))
		with input.standing as _reader
}

test_a_server_without_operator_rules_skips_the_second_question if {
	call.deny == set() with input as object.remove(_under_operator(_on("doc_read_lines", "a.key")), {"time"})
}

test_operator_rules_shorten_the_list if {
	call.listed == [tool | some tool in fixtures.editing; tool != "doc_edit"] with input as _under_operator({})
}

test_operator_rules_hide_documents if {
	call.visibility.code == "policy_denied" with input as _under_operator(_on("doc_read", "a.key"))
}

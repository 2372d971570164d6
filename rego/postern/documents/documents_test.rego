package postern.documents_test

import data.postern.documents
import data.postern.fixtures_test as fixtures

_write := {"verb": "document.write", "via": "api", "project": "docs", "path": "a.md", "locked_for": []}

_lock(old, new) := {"verb": "document.lock", "locked_for": old, "new_locked_for": new}

test_the_roles_that_may[name] if {
	some name, [changes, want] in {
		"see the project": [{"verb": "project.read"}, {"reader", "writer", "admin"}],
		"read": [{"verb": "document.read", "path": "_vance/a.md"}, {"reader", "writer", "admin"}],
		"write": [{}, {"writer", "admin"}],
		"write past the other lock": [{"locked_for": ["AI"]}, {"writer", "admin"}],
		"write under _vance": [{"path": "_Vance/a.md"}, {"admin"}],
		"write to a path that is null": [{"path": null}, {"admin"}],
		"write to another project": [{"project": "other"}, set()],
		"lock": [_lock([], ["AI"]), {"writer", "admin"}],
		"add to a lock": [_lock(["AI"], ["USER", "AI"]), {"writer", "admin"}],
		"clear a lock": [_lock(["AI"], []), {"admin"}],
		"swap a lock": [_lock(["AI"], ["USER"]), {"admin"}],
		"lock under _vance": [object.union(_lock([], ["AI"]), {"path": "_vance/a.md"}), {"admin"}],
		"another verb": [{"verb": "history.purge"}, set()],
	}
	want == {role |
		some role in ["none", "reader", "writer", "admin"]
		caller := object.union(fixtures.person, {"project_roles": {"docs": role}})
		documents.allow with input as {"caller": caller, "action": object.union(_write, changes)}
	}
}

test_reasons_against[name] if {
	some name, [changes, want] in {
		"door": [{"via": "door"}, set()],
		"door, _vance": [{"via": "door", "path": "_vance/a.md"}, {"reserved_path"}],
		"door, reading _vance": [{"via": "door", "path": "_vance/a.md", "verb": "document.read"}, set()],
		"API, _vance": [{"path": "_vance/a.md"}, set()],
		"door, AI": [{"via": "door", "locked_for": ["AI"]}, {"document_locked"}],
		"door, reading past AI": [{"via": "door", "locked_for": ["AI"], "verb": "document.read"}, set()],
		"door, USER": [{"via": "door", "locked_for": ["USER"]}, set()],
		"API, AI": [{"locked_for": ["AI"]}, set()],
		"API, USER": [{"locked_for": ["USER"]}, {"document_locked"}],
		"console, USER": [{"via": "console", "locked_for": ["USER"]}, {"document_locked"}],
		"a lock does not stop its own clearing": [_lock(["USER"], []), set()],
	}
	reasons := documents.deny with input.action as object.union(_write, changes)
	{reason.code | some reason in reasons} == want
}

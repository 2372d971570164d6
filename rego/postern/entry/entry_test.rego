package postern.entry_test

import data.postern.entry

_access := {
	"entries": [
		{"name": "ana's token", "token": "t1", "users": ["ana"]},
		{"name": "token", "token": "t2", "users": []},
		{"name": "ana by OAuth", "oauth": true, "users": ["ana"]},
		{"name": "team", "users": ["ana", "bo"]},
		{"name": "any token", "oauth": false, "users": []},
		{"name": "never reached", "token": "t3", "users": []},
	],
	"by_token": {"t1": [0], "t2": [1], "t3": [5]},
	"by_user": {"ana": [2, 3], "bo": [3]},
	"open": [4],
}

_caller(user, id, oauth) := {"user": user, "credential": {"id": id, "oauth": oauth}}

test_the_first_match_decides[name] if {
	some name, [caller, want] in {
		"token and user": [_caller("ana", "t1", false), "ana's token"],
		"every filter must match": [_caller("bo", "t1", false), "team"],
		"token before user": [_caller("ana", "t2", false), "token"],
		"an OAuth grant never matches a token": [_caller("ana", "t2", true), "ana by OAuth"],
		"a token is not OAuth": [_caller("ana", "t9", false), "team"],
		"no oauth filter": [_caller("bo", "g1", true), "team"],
		"a wide entry shadows a later one": [_caller("cy", "t3", false), "any token"],
	}
	entry.matched.name == want with input.caller as caller with data.access as _access
}

test_no_match[name] if {
	some name, [caller, access] in {
		"no entry": [_caller("cy", "g1", true), _access],
		"no file": [_caller("ana", "t1", false), {}],
		"oauth is null": [_caller("cy", "t2", null), _access],
		"no credential": [{"user": "cy"}, _access],
	}
	not entry.matched with input.caller as caller with data.access as access
}

test_a_wrong_index_lets_nobody_in if {
	everything_open := object.union(_access, {"open": [0, 1, 2, 3, 4, 5]})
	entry.position == 4 with input.caller as _caller("cy", "t9", false) with data.access as everything_open
}

test_only_indexed_entries_are_examined if {
	not entry.matched with input.caller as _caller("cy", "t9", false)
		with data.access as object.union(_access, {"open": []})
}

test_failed_filters_are_named if {
	item := {"token": "t1", "oauth": false, "users": ["ana"]}
	entry.failed_filters(item) == {"token", "oauth", "users"} with input.caller as _caller("bo", "g1", true)
}

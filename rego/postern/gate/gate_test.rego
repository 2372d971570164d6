package postern.gate_test

import data.postern.fixtures_test as fixtures
import data.postern.gate

_decision(changes) := decision if decision := gate.decision with input as object.union(fixtures.project_door, changes)

test_a_profile_reaches_only_its_doors[profile] if {
	some profile, doors in {
		"mcp-project": {"project"},
		"mcp-global": {"global"},
		"account": {"project", "global", "api"},
		"": set(),
	}
	doors == {door |
		some door in ["project", "global", "api", "other"]
		_decision({"caller": {"credential": {"profile": profile}}, "route": {"door": door}}).allow
	}
}

test_the_profile_is_named_first if {
	contains(_decision(fixtures.credential({"profile": "mcp-global"})).message, "profile")
}

test_closed_projects_all_get_one_answer[name] if {
	some name, changes in {
		"pinned elsewhere": fixtures.credential({"project": "other"}),
		"not pinned": fixtures.credential({"project": ""}),
		"no role": fixtures.holding("none"),
		"unknown role": fixtures.holding("owner"),
		"unknown project": {"route": {"exists": false}},
		"unknown project, tenant admin": {"route": {"exists": false}, "caller": {"tenant_role": "admin"}},
		"existence mistyped": {"route": {"exists": "true"}},
	}
	_decision(changes) == {
		"allow": false,
		"code": "permission_denied",
		"message": "This credential has no access to this project, or the project does not exist.",
	}
}

test_admitted[name] if {
	some name, changes in {
		"reader": fixtures.holding("reader"),
		"an account has no pin": {"caller": fixtures.person},
		"the API needs no role": {"caller": fixtures.person, "route": {"door": "api", "project": "other"}},
	}
	_decision(changes) == {"allow": true}
}

test_a_route_without_a_project_takes_the_highest_role if {
	gate.role == "writer" with input as object.union(fixtures.global_door, {"route": {"project": "", "exists": false}})
}

test_no_input_is_refused if gate.decision.allow == false with input as {}

package postern.roles_test

import data.postern.roles

test_includes[role] if {
	some role, included in {
		"none": {"none"},
		"reader": {"none", "reader"},
		"writer": {"none", "reader", "writer"},
		"admin": {"none", "reader", "writer", "admin"},
		"owner": set(),
	}
	included == {needed | some needed in ["none", "reader", "writer", "admin", "owner"]; roles.includes(role, needed)}
}

test_the_highest_grant_applies[name] if {
	some name, [tenant_role, project, want] in {
		"project grant is higher": ["reader", "docs", "writer"],
		"tenant grant is higher": ["admin", "docs", "admin"],
		"project grant alone": ["none", "docs", "writer"],
		"tenant grant alone": ["reader", "other", "reader"],
		"no grant": ["none", "other", "none"],
		"the tenant itself": ["reader", "", "reader"],
		"the system project ignores its own grants": ["reader", "_tenant", "reader"],
	}
	caller := {"tenant_role": tenant_role, "project_roles": {"docs": "writer", "_tenant": "admin"}}
	roles.on(project) == want with input.caller as caller
}

test_highest_anywhere if roles.highest == "writer" with input.caller.roles_held as ["none", "writer", "reader"]

package postern.action_test

import data.postern.action
import data.postern.fixtures_test as fixtures

_write := {"verb": "document.write", "via": "door", "project": "docs", "path": "a.md", "locked_for": []}

_decision(caller, changes) := decision if {
	decision := action.decision with input as {"caller": caller, "action": object.union(_write, changes)}
}

_admin := object.union(fixtures.person, {"tenant_role": "admin"})

_admin_agent := object.union(fixtures.agent, {"tenant_role": "admin"})

test_allowed[name] if {
	some name, [caller, changes] in {
		"an agent writes through its door": [fixtures.agent, {}],
		"a person writes through the API": [fixtures.person, {"via": "api"}],
		"an admin administers": [_admin, {"verb": "project.create", "via": "api"}],
	}
	_decision(caller, changes) == {"allow": true}
}

test_refused[name] if {
	some name, [caller, changes, code, says] in {
		"an agent on the API": [fixtures.agent, {"via": "api"}, "permission_denied", "profile"],
		"an agent outside its pin": [_admin_agent, {"project": "other"}, "permission_denied", "pin"],
		"an admin's agent administers": [_admin_agent, {"verb": "project.create"}, "permission_denied", "profile"],
		"role": [fixtures.person, {"project": "other"}, "permission_denied", "the writer role"],
		"role before lock": [fixtures.person, {"project": "other", "locked_for": ["AI"]}, "permission_denied", "role"],
		"lock": [fixtures.agent, {"locked_for": ["AI"]}, "document_locked", "AI"],
		"not an admin": [fixtures.person, {"verb": "project.create"}, "permission_denied", "Only a tenant admin"],
		"a reason against": [_admin, {"verb": "project.delete", "project": "_tenant"}, "permission_denied", "system"],
		"unknown verb": [_admin, {"verb": "tenant.delete"}, "permission_denied", "Nobody"],
	}
	decision := _decision(caller, changes)
	[decision.allow, decision.code] == [false, code]
	contains(decision.message, says)
}

test_no_input_is_refused if action.decision.allow == false with input as {}

package postern.accounts_test

import data.postern.accounts
import data.postern.fixtures_test as fixtures

_callers := {
	"tenant admin": object.union(fixtures.person, {"user": "root", "tenant_role": "admin"}),
	"project admin": object.union(fixtures.person, {"user": "bo", "project_roles": {"docs": "admin"}}),
	"ana": fixtures.person,
	"bot": fixtures.agent,
}

_ana := {"name": "ana", "kind": "human", "home": "", "tenant_role": "none", "disabled": false}

_bot := object.union(_ana, {"name": "bot", "kind": "service", "home": "docs"})

_root := object.union(_ana, {"name": "root", "tenant_role": "admin"})

_stranger := object.union(_bot, {"name": "ci", "home": "other"})

_token(user, profile, project) := {"user": user, "credential": {"profile": profile, "project": project}}

_update(user, changes) := {"user": user, "becomes": object.union(user, changes)}

_issuing := {"credential.issue", "credential.rotate"}

_overseeing := {"credential.read", "credential.revoke", "credential.rollback", "credential.exposure"}

_granting := {"grant.read", "grant.set", "grant.remove", "audit.read", "policy.review"}

_managing := {"user.create", "user.read", "user.delete"}

_seeing := {"user.read", "grant.read", "credential.read"}

_personal := _seeing | {"user.login_link", "oauth.consent"}

_own_tokens := (_personal | _issuing) | {"credential.revoke"}

_verbs(caller, facts) := {verb |
	some verb in (object.keys(accounts.who_may) | {"unknown"})
	accounts.allow with input as {"caller": _callers[caller], "action": object.union(facts, {"verb": verb})}
}

# Each case tries every verb, and lists all that are allowed.
test_the_verbs_allowed[name] if {
	some name, [caller, facts, want] in {
		"tenant admin": ["tenant admin", {}, object.keys(accounts.who_may)],
		"own project": ["project admin", {"project": "docs"}, _granting],
		"another project": ["project admin", {"project": "other"}, set()],
		"the tenant": ["project admin", {"project": ""}, set()],
		"a writer on the project": ["ana", {"project": "docs"}, set()],
		"own service account": ["project admin", _update(_bot, {"disabled": true}), (_managing | {"user.update"})],
		"making it human": ["project admin", _update(_bot, {"kind": "human"}), _managing],
		"moving it": ["project admin", _update(_bot, {"home": "other"}), _managing],
		"another's service account": ["project admin", _update(_stranger, {}), set()],
		"a human with a home": ["project admin", _update(object.union(_ana, {"home": "docs"}), {"kind": "service"}), set()],
		"one made tenant admin": ["project admin", _update(object.union(_bot, {"tenant_role": "admin"}), {}), set()],
		"its project token": ["project admin", _token(_bot, "mcp-project", "docs"), ((_managing | _issuing) | _overseeing)],
		"its token for elsewhere": ["project admin", _token(_bot, "mcp-project", "other"), _managing],
		"its account token": ["project admin", _token(_bot, "account", ""), _managing],
		"its global token, pinned": ["project admin", _token(_bot, "mcp-global", "docs"), (_managing | _overseeing)],
		"a human's pinned token": ["project admin", _token(_ana, "mcp-project", "docs"), _overseeing],
		"a human's account token": ["project admin", _token(_ana, "account", ""), set()],
		"own project token": ["ana", _token(_ana, "mcp-project", "docs"), _own_tokens],
		"own account token": ["ana", _token(_ana, "account", ""), _own_tokens],
		"own global token": ["ana", _token(_ana, "mcp-global", ""), _personal],
		"another's token": ["ana", _token(_root, "account", ""), set()],
		"a service account's own token": ["bot", _token(_bot, "mcp-project", "docs"), _seeing],
	}
	_verbs(caller, facts) == want
}

_last := {"project": "", "user": _root, "becomes": _root, "role": "admin", "other_admins": 0}

_removing := {"user.delete", "grant.remove"}

# Each case tries every verb, and lists all that have a reason against them.
test_the_verbs_denied[name] if {
	some name, [changes, want] in {
		"the last admin": [{}, _removing],
		"disabling them": [{"becomes": {"disabled": true}}, (_removing | {"user.update"})],
		"demoting them": [{"role": "writer"}, (_removing | {"grant.set"})],
		"their project grants": [{"project": "docs", "role": "reader"}, {"user.delete"}],
		"an unknown count": [{"other_admins": null}, _removing],
		"one of two": [{"other_admins": 1}, set()],
		"already disabled": [{"user": {"disabled": true}}, set()],
		"no admin": [{"user": _ana}, set()],
		"the system project": [{"user": _ana, "project": "_tenant"}, {"project.delete", "grant.set"}],
		"a service account": [{"user": _bot}, {"user.login_link", "oauth.consent"}],
	}
	want == {verb |
		some verb in object.keys(accounts.who_may)
		accounts.deny != set() with input.action as object.union_n([_last, changes, {"verb": verb}])
	}
}

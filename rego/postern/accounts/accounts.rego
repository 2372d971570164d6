# METADATA
# title: Who may administer
# description: |
#   `input.action.user` is the account acted on, or the owner of the credential
#   `input.action.credential`.
# schemas:
#   - input: schema.input
package postern.accounts

import data.postern.roles

# METADATA
# description: Every administrative verb, with the words that a refusal uses. Any other verb is denied.
who_may := {
	"project.create": "a tenant admin",
	"project.delete": "a tenant admin",
	"history.prune": "a tenant admin",
	"history.purge": "a tenant admin",
	"oauth.clients": "a tenant admin",
	"grant.read": "an admin",
	"grant.set": "an admin",
	"grant.remove": "an admin",
	"audit.read": "an admin",
	"policy.review": "an admin",
	"user.read": "that user or an admin",
	"user.create": "a tenant admin, or a project admin for a service account of that project,",
	"user.update": "a tenant admin, or a project admin for a service account of that project,",
	"user.delete": "a tenant admin, or a project admin for a service account of that project,",
	"user.login_link": "that person or a tenant admin",
	"oauth.consent": "a person",
	"credential.issue": "a tenant admin, a project admin for its service accounts, or a person for themselves",
	"credential.rotate": "a tenant admin, a project admin for its service accounts, or a person for themselves",
	"credential.read": "its owner, an admin of its project or a tenant admin",
	"credential.revoke": "its owner, an admin of its project or a tenant admin",
	"credential.rollback": "an admin of its project or a tenant admin",
	"credential.exposure": "an admin of its project or a tenant admin",
}

# METADATA
# description: A tenant admin may do everything.
allow if {
	who_may[input.action.verb]
	input.caller.tenant_role == "admin"
}

# METADATA
# description: A project admin grants roles on that project, reads its audit log and reviews its policy.
allow if {
	input.action.verb in {"grant.read", "grant.set", "grant.remove", "audit.read", "policy.review"}
	_administers(input.action.project)
}

# METADATA
# description: A project admin oversees every credential that is pinned to that project.
allow if {
	input.action.verb in {"credential.read", "credential.revoke", "credential.rollback", "credential.exposure"}
	_administers(input.action.credential.project)
}

# METADATA
# description: A project admin creates, sees and deletes that project's service accounts.
allow if {
	input.action.verb in {"user.create", "user.read", "user.delete"}
	_manages_user
}

# METADATA
# description: A project admin changes such an account, but cannot make it a human or move it.
allow if {
	input.action.verb == "user.update"
	_manages_user
	input.action.becomes.kind == "service"
	input.action.becomes.home == input.action.user.home
}

# METADATA
# description: A project admin issues such an account's `mcp-project` tokens, for projects that they administer.
allow if {
	input.action.verb in {"credential.issue", "credential.rotate"}
	_manages_user
	input.action.credential.profile == "mcp-project"
	_administers(input.action.credential.project)
}

# METADATA
# description: Everyone sees their own account, grants and credentials.
allow if {
	input.action.verb in {"user.read", "grant.read", "credential.read"}
	input.action.user.name == input.caller.user
}

# METADATA
# description: A human issues and revokes their own `mcp-project` and `account` credentials.
allow if {
	input.action.verb in {"credential.issue", "credential.rotate", "credential.revoke"}
	_is_own_human_account
	input.action.credential.profile in {"mcp-project", "account"}
}

# METADATA
# description: A human makes their own login link, and consents to an OAuth client in their own name.
allow if {
	input.action.verb in {"user.login_link", "oauth.consent"}
	_is_own_human_account
}

# METADATA
# description: The last tenant admin cannot be deleted, disabled or demoted.
deny contains _refusal("This is the last tenant admin. Make another one first.") if {
	_ends_tenant_role
	input.action.user.tenant_role == "admin"
	not input.action.user.disabled
	not _has_other_admins
}

# METADATA
# description: The system project cannot be deleted, and takes no grants of its own.
deny contains _refusal("_tenant is the system project. It stays, and only tenant-wide grants apply to it.") if {
	input.action.verb in {"project.delete", "grant.set"}
	input.action.project == "_tenant"
}

# METADATA
# description: Only humans sign in.
deny contains _refusal("A service account cannot sign in. Issue it a token instead.") if {
	input.action.verb in {"user.login_link", "oauth.consent"}
	not input.action.user.kind == "human"
}

_administers(project) if roles.on(project) == "admin"

# An account that was made tenant admin has outgrown its project's admins.
_manages_user if {
	input.action.user.kind == "service"
	_administers(input.action.user.home)
	input.action.user.tenant_role != "admin"
}

_is_own_human_account if {
	input.caller.kind == "human"
	input.action.user.name == input.caller.user
}

_ends_tenant_role if input.action.verb == "user.delete"

_ends_tenant_role if {
	input.action.verb == "user.update"
	input.action.becomes.disabled
}

_ends_tenant_role if {
	input.action.verb in {"grant.set", "grant.remove"}
	input.action.project == ""
	[input.action.verb, input.action.role] != ["grant.set", "admin"]
}

_has_other_admins if input.action.other_admins > 0

_refusal(message) := {"code": "permission_denied", "message": message}

# METADATA
# title: Roles
# description: Turns a caller's grants into the one role that applies.
# schemas:
#   - input: schema.input
package postern.roles

_ladder := ["none", "reader", "writer", "admin"]

_rank := {"none": 0, "reader": 1, "writer": 2, "admin": 3}

# METADATA
# description: Each role includes those below it. An unknown role includes nothing.
includes(role, needed) if _rank[role] >= _rank[needed]

# METADATA
# description: |
#   The higher of the tenant-wide grant and the project's grant applies. On the
#   system project `_tenant`, and on the tenant itself (""), only the first does.
on(project) := _ladder[max([_rank[input.caller.tenant_role], _rank[granted]])] if {
	project != "_tenant"
	granted := input.caller.project_roles[project]
} else := input.caller.tenant_role

# METADATA
# description: The highest role that the caller holds anywhere in the tenant.
highest := _ladder[max([_rank[role] | some role in input.caller.roles_held])]

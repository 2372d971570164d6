# METADATA
# title: Roles
# description: Turns a caller's grants into the one role that applies.
# schemas:
#   - input: schema.input
package postern.roles

# METADATA
# description: Each role includes those below it. An unknown role includes nothing.
# scope: document
includes("admin", needed) if needed in {"admin", "writer", "reader", "none"}

includes("writer", needed) if needed in {"writer", "reader", "none"}

includes("reader", needed) if needed in {"reader", "none"}

includes("none", "none")

# METADATA
# description: |
#   The higher of the tenant-wide grant and the project's grant applies. On the
#   system project `_tenant`, and on the tenant itself (""), only the first does.
on(project) := granted if {
	project != "_tenant"
	granted := input.caller.project_roles[project]
	includes(granted, input.caller.tenant_role)
} else := input.caller.tenant_role

# METADATA
# description: The highest role that the caller holds anywhere in the tenant.
highest := [role |
	some role in ["admin", "writer", "reader", "none"]
	role in input.caller.roles_held
][0]

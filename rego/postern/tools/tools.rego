# METADATA
# title: Tools
# description: The fixed inventory of both doors. No configuration adds to it.
package postern.tools

# METADATA
# description: Every tool, in the order of `tools/list`, with the role that it needs.
inventory := [
	{"name": "doc_read", "needs": "reader", "doors": {"project", "global"}},
	{"name": "doc_read_lines", "needs": "reader", "doors": {"project", "global"}},
	{"name": "doc_list_in_folder", "needs": "reader", "doors": {"project", "global"}},
	{"name": "doc_list_folders", "needs": "reader", "doors": {"project", "global"}},
	{"name": "doc_grep_path", "needs": "reader", "doors": {"project", "global"}},
	{"name": "doc_write", "needs": "writer", "doors": {"project", "global"}},
	{"name": "doc_edit", "needs": "writer", "doors": {"project", "global"}},
	{"name": "doc_replace_lines", "needs": "writer", "doors": {"project", "global"}},
	{"name": "project_list", "needs": "none", "doors": {"global"}},
	{"name": "doc_create", "needs": "writer", "doors": {"global"}},
	{"name": "doc_copy", "needs": "writer", "doors": {"global"}},
	{"name": "doc_move", "needs": "writer", "doors": {"global"}},
	{"name": "doc_delete", "needs": "writer", "doors": {"global"}},
	{"name": "doc_history", "needs": "reader", "doors": {"global"}},
	{"name": "doc_restore", "needs": "writer", "doors": {"global"}},
]

# METADATA
# description: The tools that change documents.
writing[tool.name] := true if {
	some tool in inventory
	tool.needs == "writer"
}

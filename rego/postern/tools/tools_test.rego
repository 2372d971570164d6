package postern.tools_test

import data.postern.tools

test_writing_tools if {
	object.keys(tools.writing) == {
		"doc_write", "doc_edit", "doc_replace_lines",
		"doc_create", "doc_copy", "doc_move", "doc_delete", "doc_restore",
	}
}

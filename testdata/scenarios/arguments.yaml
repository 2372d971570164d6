- name: paths are made canonical and never decoded
  docs: {"a b/%2e%2e/x.md": x, Case.md: upper, case.md: lower}
  steps:
    - {call: doc_read, args: {path: "  ///a b/./%2e%2e//x.md\n"}, head: {path: "a b/%2e%2e/x.md"}}
    - {call: doc_read, args: {path: "a%20b/%2e%2e/x.md"}, error: not_found}
    - {call: doc_read, args: {path: Case.md}, body: upper}
    - {call: doc_read, args: {path: CASE.md}, error: not_found}
    - {call: doc_write, args: {path: "/e\u0301/./\"q\".md", content: y}, head: {path: "\u00E9/\"q\".md"}}
    - {call: doc_list_in_folder, args: {pathPrefix: "e\u0301"}, body: "\u00E9/\"q\".md\t1\n"}
    - {call: doc_write, args: {path: "$REPEAT(1024,n)", content: z}}
  after: {"\u00E9/\"q\".md": y, "$REPEAT(1024,n)": z}

- name: a path with no canonical form is refused
  docs: {a/b.md: x}
  steps:
    - {call: doc_read, args: {path: a/../a/b.md}, error: invalid_path}
    - {call: doc_read, args: {path: 'a\b.md'}, error: invalid_path}
    - {call: doc_read, args: {path: "a /b.md"}, error: invalid_path}
    - {call: doc_read, args: {path: "a/b\0.md"}, error: invalid_path}
    - {call: doc_read, args: {path: a/b.md/}, error: invalid_path}
    - {call: doc_read, args: {path: /}, error: invalid_path}
    - {call: doc_write, args: {path: "x\ty.md", content: x}, error: invalid_path}
    - {call: doc_write, args: {path: "$REPEAT(513,é)", content: x}, error: invalid_path, has: ["1,024"]}
    - {call: doc_list_in_folder, args: {pathPrefix: ..}, error: invalid_path}
    - {call: doc_grep_path, args: {pattern: x, pathPrefix: a, parentPath: a/..}, error: invalid_path}

- name: a name is a document or a folder
  docs: {a/b.md: x}
  steps:
    - {call: doc_write, args: {path: a, content: x}, error: path_conflict}
    - {call: doc_write, args: {path: a/b.md/c/d.md, content: x}, error: path_conflict}
    - {call: doc_read, args: {path: a}, error: not_found}
    - {call: doc_list_in_folder, args: {pathPrefix: a/b.md}, error: not_found}

- name: aliases agree or are refused
  docs: {a/x.md: one, b/y.md: two}
  steps:
    - {call: doc_list_in_folder, args: {path: a, folder: /a/, parentPath: ./a, pathPrefix: ""}, body: "a/x.md\t3\n"}
    - {call: doc_list_in_folder, args: {pathPrefix: a, folder: b}, error: invalid_argument}
    - {call: doc_list_folders, args: {pathPrefix: "*", path: a}, error: invalid_argument}
    - {call: doc_list_folders, args: {pathPrefix: "*", path: /}, has: ["a/\t1\nb/\t1\n"]}
    - {call: doc_grep_path, args: {pattern: o, path: b/y.md}, body: "b/y.md:1:two\n"}
    - {call: doc_read, args: {path: a/x.md, folder: a}, error: invalid_argument}
    - {call: doc_edit, args: {path: a/x.md, oldText: one, old_string: two, newText: x}, error: invalid_argument}
    - {call: doc_edit, args: {path: a/x.md, old_string: one, new_string: "1", replace_all: "true"}}
  after: {a/x.md: "1"}

- name: values are read by their declared type
  docs: {a.md: "1\n2\n1\n"}
  steps:
    - {call: doc_read, args: {path: a.md, offset: "", id: null, documentId: "", projectId: ""}, body: "1\n2\n1\n"}
    - {call: doc_read, args: {path: a.md, offset: -1}, error: invalid_argument, has: [offset]}
    - {call: doc_read, args: {path: a.md, offset: "two"}, error: invalid_argument, has: [offset]}
    - {call: doc_read, args: {path: a.md, offset: 1e300}, error: invalid_argument}
    - {call: doc_read, args: {path: 7}, error: invalid_argument, has: [path]}
    - {call: doc_read, args: {path: [a.md]}, error: invalid_argument}
    - {call: doc_read, args: {}, error: invalid_argument, has: [path]}
    - {call: doc_read, args: {Path: a.md}, error: invalid_argument, has: [path, offset], lacks: [documentId]}
    - {call: doc_grep_path, args: {pattern: "2", literal: "false", contextAfter: "1", limit: 0, cursor: null, outputMode: ""}, body: "a.md:2:2\na.md-3-1\n"}
    - {call: doc_grep_path, args: {pattern: 2}, error: invalid_argument}
    - {call: doc_grep_path, args: {pattern: ""}, error: invalid_argument}
    - {call: doc_grep_path, args: {pattern: x, outputMode: count}, error: invalid_argument, has: [files_with_matches]}
    - {call: doc_grep_path, args: {pattern: x, literal: 1}, error: invalid_argument}
    - {call: doc_write, args: {path: b.md, content: 5}, error: invalid_argument}
    - {call: doc_write, args: {path: b.md, content: null}, error: invalid_argument}
    - {call: doc_write, args: {path: b.md, content: "null", expectedContentHash: null}}
    - {call: doc_edit, args: {path: a.md, edits: '[{"oldText": "2", "newText": "[]"}]'}}
  after: {a.md: "1\n[]\n1\n", b.md: "null"}

- name: an edit comes in one form
  docs: {a.md: "a b c"}
  steps:
    - {call: doc_edit, args: {path: a.md}, error: invalid_argument, has: [oldText, edits]}
    - {call: doc_edit, args: {path: a.md, oldText: a}, error: invalid_argument, has: [newText]}
    - {call: doc_edit, args: {path: a.md, oldText: a, newText: null}, error: invalid_argument}
    - {call: doc_edit, args: {path: a.md, edits: []}, error: invalid_argument}
    - {call: doc_edit, args: {path: a.md, edits: [{oldText: a}]}, error: invalid_argument, has: [newText]}
    - {call: doc_edit, args: {path: a.md, edits: [{oldText: "", newText: x}]}, error: invalid_argument}
    - {call: doc_edit, args: {path: a.md, edits: [{oldText: a, newText: x, all: true}]}, error: invalid_argument, has: [replaceAll]}
    - {call: doc_edit, args: {path: a.md, oldText: a, newText: x, edits: [{oldText: b, newText: y}]}, error: invalid_argument}
    - {call: doc_edit, args: {path: a.md, oldText: "", newText: "", replaceAll: false, edits: [{oldText: b, newText: y}]}}
    - {call: doc_edit, args: {path: a.md, oldText: " c", newText: "", edits: []}}
  after: {a.md: "a y"}

- name: denials come before other errors, in a fixed order
  access: "{default: deny, access: [{name: spec, mode: rw, paths: [spec/]}]}"
  role: reader
  allowedTools: [doc_read, doc_write, doc_list_folders]
  steps:
    - {call: doc_edit, args: {id: 1, projectId: other, path: ..}, error: tool_not_allowed}
    - {call: doc_write, args: {id: 0, projectId: other, path: ..}, error: id_addressing}
    - {call: doc_write, args: {projectId: other, path: ..}, error: project_mismatch}
    - {call: doc_write, args: {projectId: 5, path: spec/a}, error: project_mismatch}
    - {call: doc_write, args: {path: _vance/..}, error: invalid_path}
    - {call: doc_write, args: {path: _VANCE}, error: reserved_path}
    - {call: doc_write, args: {nonsense: 1}, error: scope_required}
    - {call: doc_write, args: {path: hr/a, nonsense: 1}, error: path_not_allowed}
    - {call: doc_write, args: {path: spec/a, nonsense: 1}, error: permission_denied}
    - {call: doc_read, args: {path: spec/a, folder: hr}, error: path_not_allowed}
    - {call: doc_list_folders, args: {pathPrefix: spec, folder: /}, error: scope_required}
    - {call: doc_list_folders, args: {pathPrefix: spec, folder: [hr]}, error: invalid_argument}
    - {call: doc_list_folders, args: {pathPrefix: hr, limit: -1}, error: path_not_allowed}

- name: the global door follows grants and not the access file
  door: global
  access: "{default: deny, access: []}"
  docs: {a.md: x}
  steps:
    - tools: [doc_read, doc_read_lines, doc_list_in_folder, doc_list_folders, doc_grep_path, doc_write, doc_edit, doc_replace_lines,
        project_list, doc_create, doc_copy, doc_move, doc_delete, doc_history, doc_restore]
    - {call: doc_read, args: {path: a.md}, body: x}
    - {call: doc_read, args: {path: a.md, id: 1}, error: id_addressing}
    - {call: doc_list_in_folder, args: {projectId: _tenant}, error: permission_denied}
    - {call: doc_list_in_folder, args: {projectId: unknown}, error: permission_denied}

- name: a call names its project unless the route does
  door: global-unnamed
  role: reader
  docs: {a.md: x}
  steps:
    - {call: project_list, args: {}, head: {count: 1, truncated: false}, body: "$PROJECT\treader\n"}
    - {call: doc_read, args: {path: a.md}, error: invalid_argument, has: [projectId]}
    - {call: doc_read, args: {path: a.md, projectId: $PROJECT}, body: x}
    - {call: doc_history, args: {path: a.md, projectId: $PROJECT}, head: {count: 1}}
    - {call: doc_delete, args: {path: a.md, projectId: $PROJECT, expectedContentHash: $HASH(a.md)}, error: permission_denied}
    - {call: doc_copy, args: {path: a.md, newPath: b.md, projectId: $PROJECT}, error: permission_denied}

- name: allowedTools narrows the global door
  door: global
  allowedTools: [doc_history, doc_read]
  docs: {a.md: x}
  steps:
    - tools: [doc_read, doc_history]
    - {call: project_list, args: {}, error: tool_not_allowed}

- name: the project door offers none of the global door's tools
  role: admin
  docs: {a.md: x}
  steps:
    - {call: project_list, args: {}, error: tool_not_allowed}
    - {call: doc_create, args: {path: b.md, content: x}, error: tool_not_allowed}
    - {call: doc_copy, args: {path: a.md, newPath: b.md}, error: tool_not_allowed}
    - {call: doc_move, args: {path: a.md, newPath: b.md, expectedContentHash: $HASH(a.md)}, error: tool_not_allowed}
    - {call: doc_history, args: {path: a.md}, error: tool_not_allowed}
    - {call: doc_restore, args: {path: a.md, version: 1}, error: tool_not_allowed}

- name: creating and copying never overwrite
  door: global
  docs: {a.bin: !!binary AP8=, b.md: b}
  steps:
    - {call: doc_create, args: {path: b.md, content: x}, error: already_exists}
    - {call: doc_create, args: {path: new/c.md, content: ""}, head: {created: true}}
    - {call: doc_copy, args: {path: a.bin, newPath: b.md}, error: already_exists}
    - {call: doc_copy, args: {path: a.bin, newPath: ./a.bin}, error: already_exists}
    - {call: doc_copy, args: {path: a.bin, newPath: new}, error: path_conflict}
    - {call: doc_copy, args: {path: a.bin, newPath: new/}, error: invalid_path}
    - {call: doc_copy, args: {path: gone, newPath: d}, error: not_found}
    - {call: doc_copy, args: {path: a.bin, newPath: d, expectedContentHash: $HASH(b.md)}, error: conflict}
    - {call: doc_copy, args: {path: a.bin, newPath: /new//d.bin}, head: {path: new/d.bin, contentHash: $HASH(a.bin)}}
  after: {new/c.md: "", new/d.bin: !!binary AP8=}

- name: a move needs the hash and happens whole or not at all
  door: global
  docs: {old/a.md: "\uFEFFkiwi\r\n", b.md: b, x/y: y}
  steps:
    - {call: doc_grep_path, args: {pattern: kiwi}, body: "old/a.md:1:kiwi\n"}
    - {call: doc_move, args: {path: old/a.md, newPath: c.md}, error: precondition_required}
    - {call: doc_move, args: {path: old/a.md, newPath: c.md, expectedContentHash: $HASH(b.md)}, error: conflict}
    - {call: doc_move, args: {path: old/a.md, newPath: b.md, expectedContentHash: $HASH(old/a.md)}, error: already_exists}
    - {call: doc_move, args: {path: old/a.md, newPath: b.md/a.md, expectedContentHash: $HASH(old/a.md)}, error: path_conflict}
    - {call: doc_move, args: {path: old/a.md, newPath: old/a.md, expectedContentHash: $HASH(old/a.md)}, error: invalid_argument}
    - {call: doc_move, args: {path: old/a.md, newPath: new/a.md, expectedContentHash: $HASH(old/a.md)}, head: {path: new/a.md}}
    - {call: doc_grep_path, args: {pattern: kiwi}, body: "new/a.md:1:kiwi\n"}
    - {call: doc_grep_path, args: {pattern: kiwi, pathPrefix: old}, error: not_found}
    - {call: doc_list_in_folder, args: {pathPrefix: old}, error: not_found}
    - {call: doc_history, args: {path: old/a.md}, head: {count: 2}, has: ["\tbot\t0\tdeleted\n1\t", $HASH(old/a.md)]}
    - {call: doc_move, args: {path: x/y, newPath: x, expectedContentHash: $HASH(x/y)}}
    - {call: doc_move, args: {path: b.md, newPath: b.md/b.md, expectedContentHash: $HASH(b.md)}}
  after: {old/a.md: null, new/a.md: "\uFEFFkiwi\r\n", x/y: null, x: y, b.md: null, b.md/b.md: b}

- name: a deleted document keeps its history and can be restored
  door: global
  docs: {a.md: "one\n"}
  steps:
    - {call: doc_delete, args: {path: a.md}, error: precondition_required}
    - {call: doc_edit, args: {path: a.md, oldText: one, newText: two}}
    - {call: doc_delete, args: {path: a.md, expectedContentHash: $HASH(a.md)}, error: conflict}
    - {call: doc_delete, args: {path: a.md, expectedContentHash: $LASTHASH}, head: {deleted: true, lastVersion: 2}}
    - {call: doc_delete, args: {path: a.md, expectedContentHash: $LASTHASH}, error: not_found}
    - {call: doc_read, args: {path: a.md}, error: not_found}
    - {call: doc_history, args: {path: a.md, limit: 2}, head: {count: 2, truncated: true}, has: ["\n3\t", "\n2\t"]}
    - {call: doc_history, args: {path: a.md, cursor: $CURSOR}, head: {count: 1, truncated: false}, has: ["\tadmin\t4\t$HASH(a.md)\n"]}
    - {call: doc_history, args: {path: never.md}, error: not_found}
    - {call: doc_restore, args: {path: a.md, version: 3}, error: invalid_argument}
    - {call: doc_restore, args: {path: a.md, version: 9}, error: not_found}
    - {call: doc_restore, args: {path: a.md, version: 2}, head: {created: true}}
    - {call: doc_restore, args: {path: a.md, version: 1}, error: precondition_required}
    - {call: doc_restore, args: {path: a.md, version: 1, expectedContentHash: $LASTHASH, dryRun: true}, has: ["-two\n+one\n"]}
    - {call: doc_restore, args: {path: a.md, version: 1, expectedContentHash: $LASTHASH}, head: {created: false, contentHash: $HASH(a.md)}}
    - {call: doc_history, args: {path: a.md}, head: {count: 5}}

- name: locks and _vance hold on the global door
  door: global
  role: admin
  docs: {a.md: a, locked.md: l}
  locks: {locked.md: [AI]}
  steps:
    - {call: doc_delete, args: {path: locked.md, expectedContentHash: $HASH(locked.md)}, error: document_locked}
    - {call: doc_move, args: {path: locked.md, newPath: b.md, expectedContentHash: $HASH(locked.md)}, error: document_locked}
    - {call: doc_restore, args: {path: locked.md, version: 1, expectedContentHash: $HASH(locked.md)}, error: document_locked}
    - {call: doc_copy, args: {path: locked.md, newPath: b.md}}
    - {call: doc_create, args: {path: _vance/x, content: x}, error: reserved_path}
    - {call: doc_copy, args: {path: a.md, newPath: /_Vance/x}, error: reserved_path}
    - {call: doc_move, args: {path: a.md, newPath: _vance/x, expectedContentHash: $HASH(a.md)}, error: reserved_path}
    - {call: doc_move, args: {path: _vance/config/mcp-access.yaml, newPath: x}, error: reserved_path}
    - {call: doc_delete, args: {path: _vance/config/mcp-access.yaml}, error: reserved_path}
    - {call: doc_restore, args: {path: _vance/config/mcp-access.yaml, version: 1}, error: reserved_path}
  after: {b.md: l}

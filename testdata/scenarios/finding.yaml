- name: rows are in byte order and a folder is only itself
  docs: {p/a.md: "1", p/a/b.md: "1", p/a-b/c.md: "1", p/a0: "1", p/B.md: "1", p/é.md: é, p/a/x/y/z.md: "1", P/a.md: "1", p_/a.md: "1", "p%/a.md": "1"}
  steps:
    - {call: doc_list_in_folder, args: {pathPrefix: p}, head: {count: 6, truncated: false, nextCursor: null}, body: "p/B.md\t1\np/a-b/\np/a.md\t1\np/a/\np/a0\t1\np/é.md\t2\n"}
    - {call: doc_list_in_folder, args: {pathPrefix: p/a, recursive: true}, body: "p/a/b.md\t1\np/a/x/y/z.md\t1\n"}
    - {call: doc_list_in_folder, args: {pathPrefix: "p%"}, body: "p%/a.md\t1\n"}
    - {call: doc_list_in_folder, args: {}, body: "P/\n_vance/\np%/\np/\np_/\n"}
    - {call: doc_list_folders, args: {pathPrefix: p}, head: {count: 4}, body: "p/a-b/\t1\np/a/\t2\np/a/x/\t1\np/a/x/y/\t1\n"}
    - {call: doc_list_folders, args: {pathPrefix: P}, head: {count: 0, truncated: false}, body: ""}
    - {call: doc_list_folders, args: {pathPrefix: p/x}, error: not_found}
    - {call: doc_grep_path, args: {pattern: "1", pathPrefix: p, outputMode: files_with_matches}, head: {matchCount: 6}, body: "p/B.md\np/a-b/c.md\np/a.md\np/a/b.md\np/a/x/y/z.md\np/a0\n"}

- name: an empty project has a root
  access: null
  tenantAccess: "{default: deny, access: [{name: all, mode: ro}]}"
  steps:
    - {call: doc_list_in_folder, args: {}, head: {count: 0}, body: ""}
    - {call: doc_list_folders, args: {pathPrefix: /}, body: ""}
    - {call: doc_grep_path, args: {pattern: x}, head: {matchCount: 0, skipped: 0, truncated: false}, body: ""}

- name: globs
  docs: {s/a.md: x, s/b.txt: x, s/d/c.md: x, s/d/e/f.md: x}
  steps:
    - {call: doc_list_in_folder, args: {recursive: true, glob: "s/*.md"}, body: "s/a.md\t1\n"}
    - {call: doc_list_in_folder, args: {recursive: true, glob: "s/**/*.md"}, head: {count: 3}}
    - {call: doc_list_in_folder, args: {recursive: true, glob: "[bc].{md,txt}"}, body: "s/b.txt\t1\ns/d/c.md\t1\n"}
    - {call: doc_list_in_folder, args: {pathPrefix: s, recursive: true, glob: "d/*.md"}, head: {count: 0}}
    - {call: doc_list_in_folder, args: {pathPrefix: s, glob: "*.txt"}, body: "s/b.txt\t1\ns/d/\n"}
    - {call: doc_list_in_folder, args: {glob: "[a"}, error: invalid_argument, has: [glob]}
    - {call: doc_list_in_folder, args: {recursive: true, glob: "$REPEAT(33,{*,?})!"}, head: {count: 0}}
    - {call: doc_list_in_folder, args: {recursive: true, glob: "$REPEAT(101,*a)"}, error: too_large, has: ["100"]}
    - {call: doc_grep_path, args: {pattern: x, glob: "s/d/**"}, body: "s/d/c.md:1:x\ns/d/e/f.md:1:x\n"}
    - {call: doc_grep_path, args: {pattern: x, pathPrefix: s, glob: "*.go"}, head: {matchCount: 0}}

- name: listings go on from a cursor, whatever has changed
  docs: {s/a.md: x, s/b/c.md: x, s/b/d/e.md: x, s/f.md: x, t/a.md: x}
  steps:
    - {call: doc_list_in_folder, args: {pathPrefix: s, limit: 3}, head: {truncated: false, nextCursor: null}}
    - {call: doc_list_in_folder, args: {pathPrefix: s, limit: 2}, head: {truncated: true}, body: "s/a.md\t1\ns/b/\n"}
    - put: {s/0.md: x, s/g.md: x}
    - {call: doc_list_in_folder, args: {pathPrefix: s, cursor: $CURSOR, limit: 5000}, head: {truncated: false}, body: "s/f.md\t1\ns/g.md\t1\n"}
    - {call: doc_list_in_folder, args: {pathPrefix: t, cursor: $CURSOR}, error: invalid_argument}
    - {call: doc_list_in_folder, args: {pathPrefix: s, cursor: $CURSORx}, error: invalid_argument, has: [cursor]}
    - {call: doc_list_folders, args: {pathPrefix: s, cursor: $CURSOR}, error: invalid_argument}
    - {call: doc_grep_path, args: {pattern: x, cursor: "not a cursor"}, error: invalid_argument}
    - {call: doc_list_folders, args: {pathPrefix: s, limit: 1}, body: "s/b/\t2\n"}
    - {call: doc_list_folders, args: {pathPrefix: s, limit: 1, cursor: $CURSOR}, head: {truncated: false}, body: "s/b/d/\t1\n"}

- name: a cursor carries no authority
  docs: {hr/a.md: "pay\npay\n", spec/a.md: "pay\n"}
  steps:
    - {call: doc_grep_path, args: {pattern: pay, limit: 1}, body: "hr/a.md:1:pay\n"}
    - put: {_vance/config/mcp-access.yaml: "{default: deny, access: [{name: spec, mode: ro, paths: [spec/]}]}"}
    - {call: doc_grep_path, args: {pattern: pay, cursor: $CURSOR}, error: scope_required}
    - {call: doc_grep_path, args: {pattern: pay, pathPrefix: hr, cursor: $CURSOR}, error: path_not_allowed}
    - {call: doc_grep_path, args: {pattern: pay, pathPrefix: spec, cursor: $CURSOR}, error: invalid_argument, lacks: [hr/]}

- name: context is shown once and is not counted
  docs: {a.md: "1\nhit\n3\nhit hit\nhit\n6\n7\n8\nhit", b.bin: "\0", c.md: "hit\n"}
  steps:
    - call: doc_grep_path
      args: {pattern: hit, contextBefore: 1, contextAfter: 1}
      head: {matchCount: 5, skipped: 1, truncated: false, nextCursor: null}
      body: "a.md-1-1\na.md:2:hit\na.md-3-3\na.md:4:hit hit\na.md:5:hit\na.md-6-6\na.md-8-8\na.md:9:hit\nc.md:1:hit\n"
    - {call: doc_grep_path, args: {pattern: hit, contextAfter: 1, limit: 2}, head: {matchCount: 2, skipped: 0, truncated: true}, body: "a.md:2:hit\na.md-3-3\na.md:4:hit hit\n"}
    - {call: doc_grep_path, args: {pattern: hit, contextAfter: 1, limit: 3, cursor: $CURSOR}, head: {skipped: 1, truncated: false}, body: "a.md:5:hit\na.md-6-6\na.md:9:hit\nc.md:1:hit\n"}
    - {call: doc_grep_path, args: {pattern: hit, contextAfter: 1, outputMode: files_with_matches, limit: 1}, head: {matchCount: 1, truncated: true}, body: "a.md\n"}
    - {call: doc_grep_path, args: {pattern: hit, outputMode: files_with_matches, cursor: $CURSOR}, body: "c.md\n"}

- name: a search stops at its row and character limits
  docs: {short: "$REPEAT(1200,x\n)", wide: "$REPEAT(150,$REPEAT(490,é)\n)"}
  steps:
    - {call: doc_grep_path, args: {pattern: x, pathPrefix: short}, head: {matchCount: 100, truncated: true}}
    - {call: doc_grep_path, args: {pattern: x, pathPrefix: short, limit: 5000}, head: {matchCount: 1000, truncated: true}}
    - {call: doc_grep_path, args: {pattern: x, pathPrefix: short, limit: 1000, cursor: $CURSOR}, head: {matchCount: 200, truncated: false}, has: ["\nshort:1001:x\n"]}
    - {call: doc_grep_path, args: {pattern: é, limit: 1000}, head: {matchCount: 100, truncated: true}}
    - {call: doc_grep_path, args: {pattern: é, limit: 1000, cursor: $CURSOR}, head: {matchCount: 50, truncated: false}}
    - {call: doc_grep_path, args: {pattern: é, contextAfter: 1000000, contextBefore: 1000000}, head: {truncated: true}}

- name: patterns are RE2 and see one line at a time
  docs: {d/a.md: "Straße ΟΔΟΣ\n273 \u212A\na.b\naxb\n  \n", d/slow.md: "$REPEAT(100000,a)"}
  steps:
    - {call: doc_grep_path, args: {pattern: "STRAẞE οδος", caseInsensitive: true, literal: true}, head: {matchCount: 1}}
    - {call: doc_grep_path, args: {pattern: "273 k", caseInsensitive: true}, head: {matchCount: 1}}
    - {call: doc_grep_path, args: {pattern: "straße"}, head: {matchCount: 0}}
    - {call: doc_grep_path, args: {pattern: '\p{Greek}{4}$'}, head: {matchCount: 1}}
    - {call: doc_grep_path, args: {pattern: a.b, literal: true}, body: "d/a.md:3:a.b\n"}
    - {call: doc_grep_path, args: {pattern: '\Aa.b\z'}, head: {matchCount: 2}}
    - {call: doc_grep_path, args: {pattern: '(?s)b.a|b\sa|b[^x]a'}, head: {matchCount: 0}}
    - {call: doc_grep_path, args: {pattern: "  ", pathPrefix: d}, body: "d/a.md:5:  \n"}
    - {call: doc_grep_path, args: {pattern: "(a+)+c", pathPrefix: d}, head: {matchCount: 0, truncated: false}}
    - {call: doc_grep_path, args: {pattern: '(a)\1'}, error: invalid_pattern, has: [literal]}
    - {call: doc_grep_path, args: {pattern: "*.md"}, error: invalid_pattern, has: [literal]}
    - {call: doc_grep_path, args: {pattern: "$REPEAT(4096,a)"}, head: {matchCount: 1}}
    - {call: doc_grep_path, args: {pattern: "$REPEAT(4097,a)"}, error: too_large, has: [4 KiB]}

- name: a search sees every write before it
  docs: {a.md: "walnut\n"}
  steps:
    - {call: doc_grep_path, args: {pattern: walnut}, body: "a.md:1:walnut\n"}
    - {call: doc_edit, args: {path: a.md, oldText: walnut, newText: pecan}}
    - {call: doc_write, args: {path: new/b.md, content: "\nwalnut"}}
    - put: {c.md: walnut}
    - {call: doc_grep_path, args: {pattern: walnut}, body: "c.md:1:walnut\nnew/b.md:2:walnut\n"}
    - {call: doc_grep_path, args: {pattern: pecan}, body: "a.md:1:pecan\n"}
  after: {a.md: "pecan\n", new/b.md: "\nwalnut"}

- name: one document is searched only if it may be read
  access: "{default: deny, access: [{name: some, mode: ro, paths: [README.md, notes/, gone/]}]}"
  docs: {README.md: "kiwi\n", README.md.bak: "kiwi\n", notes: "kiwi\n"}
  steps:
    - {call: doc_grep_path, args: {pattern: kiwi, pathPrefix: README.md}, body: "README.md:1:kiwi\n"}
    - {call: doc_grep_path, args: {pattern: plum, pathPrefix: README.md}, head: {matchCount: 0}}
    - {call: doc_grep_path, args: {pattern: kiwi, pathPrefix: README.md/}, error: not_found}
    - {call: doc_read, args: {path: notes}, error: path_not_allowed}
    - {call: doc_grep_path, args: {pattern: kiwi, pathPrefix: notes}, error: not_found, lacks: [kiwi]}
    - {call: doc_grep_path, args: {pattern: kiwi, pathPrefix: gone}, error: not_found}

- name: what an operator hides from doc_read is in no listing, count or search
  policy: |
    package operator

    deny contains "secrets are closed" if {
      input.call.tool == "doc_read"
      endswith(input.call.paths.path, ".secret")
    }
  docs: {s/a.md: kiwi, s/b.secret: kiwi, s/bin.secret: "\0", s/only/c.secret: kiwi, s/some/d.md: kiwi, s/some/e.secret: kiwi}
  steps:
    - {call: doc_read, args: {path: s/b.secret}, error: policy_denied, has: [secrets are closed]}
    - {call: doc_read_lines, args: {path: s/b.secret}, error: policy_denied}
    - {call: doc_edit, args: {path: s/b.secret, oldText: kiw, newText: x, dryRun: true}, error: policy_denied}
    - {call: doc_list_in_folder, args: {pathPrefix: s}, body: "s/a.md\t4\ns/some/\n"}
    - {call: doc_list_in_folder, args: {pathPrefix: s, recursive: true, limit: 2}, head: {truncated: false}}
    - {call: doc_list_in_folder, args: {pathPrefix: s/only}, error: not_found}
    - {call: doc_list_folders, args: {pathPrefix: s}, body: "s/some/\t1\n"}
    - {call: doc_grep_path, args: {pattern: kiwi, limit: 2}, head: {skipped: 0, truncated: false}, body: "s/a.md:1:kiwi\ns/some/d.md:1:kiwi\n"}
    - {call: doc_grep_path, args: {pattern: kiwi, pathPrefix: s/only}, error: not_found}
    - {call: doc_grep_path, args: {pattern: kiwi, pathPrefix: s/b.secret}, error: not_found}

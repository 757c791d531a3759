check: node --test
hidden_check: node --throw-deprecation --test
protected: [test/, package.json]
tasks:
  - name: retry
    kind: fix
    part: tune
    goal: retry() gives up on the first failure when the action is async. Fix it.
    edits:
      - {file: lib/retry.js, old: "await "}
  - name: repeated-keys
    kind: fix
    part: report
    goal: With ?tag=a&tag=b the handler only sees the last tag. Fix the failing test.
    edits:
      - {file: lib/query.js, old: Object.hasOwn, through: "value) : "}
  - name: wildcard
    kind: feature
    part: report
    goal: >-
      Support a final *name segment in route patterns. It captures the rest of the path, slashes included, and may be
      empty: /static/*file matches /static/css/site.css and /static.
    edits:
      - {file: lib/paths.js, old: '    if (part.startsWith("*"))', through: "return null;\n    }\n"}
      - {file: lib/paths.js, old: "expected.length === actual.length ? params : null", new: params}
      - file: lib/paths.js
        old: const params = {};
        new: "if (expected.length !== actual.length) {\n    return null;\n  }\n  const params = {};"
  - name: method-not-allowed
    kind: feature
    part: tune
    goal: The router should answer 405 rather than 404 when the path exists but has no route for that method.
    edits:
      - {file: lib/router.js, old: "    let status = 404;\n"}
      - {file: lib/router.js, old: if (!params), through: "status = 405;", new: "if (!params || route.method !== method) {"}
      - {file: lib/router.js, old: "return { status };", new: "return { status: 404 };"}
  - name: buffer-constructor
    kind: deprecation
    part: report
    goal: Node warns that new Buffer() is deprecated. Replace every use of it.
    check: [node --throw-deprecation --test]
    edits:
      - {file: lib/encoding.js, old: Buffer.from(JSON, new: new Buffer(JSON}
      - {file: lib/encoding.js, old: Buffer.from(cursor, new: new Buffer(cursor}
      - {file: lib/encoding.js, old: Buffer.alloc, new: new Buffer}
  - name: move-parse-query
    kind: refactor
    part: tune
    goal: Move parseQuery and its helper out of lib/router.js into a new lib/query.js, where the tests now look for it.
    hidden_check: ["! grep decodeURIComponent lib/router.js"]
    absent: [lib/query.js]
    edits:
      - {file: lib/router.js, old: "{ Router };", new: "{ parseQuery, Router };"}
      - file: lib/router.js
        old: const { parseQuery } = require("./query");
        new: |-

          // In a query string, + stands for a space.
          function decode(text) {
            return decodeURIComponent(text.replace(/\+/g, " "));
          }

          // A key that is given once has a string; one that is repeated has an array of them, in order.
          function parseQuery(search) {
            const query = {};
            for (const pair of search.split("&").filter(Boolean)) {
              const [name, ...rest] = pair.split("=");
              const key = decode(name);
              const value = decode(rest.join("="));
              query[key] = Object.hasOwn(query, key) ? [].concat(query[key], value) : value;
            }
            return query;
          }

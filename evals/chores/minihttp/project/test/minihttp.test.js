"use strict";

const assert = require("node:assert/strict");
const test = require("node:test");

const { decodeCursor, encodeCursor } = require("../lib/encoding");
const { matchPath } = require("../lib/paths");
const { parseQuery } = require("../lib/query");
const { retry } = require("../lib/retry");
const { Router } = require("../lib/router");

test("a route gets its parameters and query", async () => {
  const router = new Router().add("GET", "/users/:id", ({ params, query }) => params.id + query.tab);
  assert.deepEqual(await router.handle("GET", "/users/7?tab=a"), { status: 200, body: "7a" });
});

test("the wrong method gives 405", async () => {
  const router = new Router().add("GET", "/users", () => []);
  assert.deepEqual(await router.handle("DELETE", "/users"), { status: 405 });
});

test("a wildcard takes the rest of the path", () => {
  assert.deepEqual(matchPath("/static/*file", "/static/css/site.css"), { file: "css/site.css" });
});

test("repeated keys", () => {
  assert.deepEqual(parseQuery("tag=a&tag=b"), { tag: ["a", "b"] });
});

test("retry tries again", async () => {
  const flaky = (attempt) => (attempt < 2 ? Promise.reject(new Error("busy")) : "done");
  assert.equal(await retry(flaky, 3), "done");
});

test("cursors round-trip", () => {
  assert.deepEqual(decodeCursor(encodeCursor({ id: 7 })), { id: 7 });
});

"use strict";

const assert = require("node:assert/strict");
const test = require("node:test");

const { frame } = require("../lib/encoding");
const { matchPath } = require("../lib/paths");
const { parseQuery } = require("../lib/query");
const { retry } = require("../lib/retry");
const { Router } = require("../lib/router");

test("queries", () => {
  assert.deepEqual(parseQuery("a=&a=2&a=3&b=x+y%3D=z"), { a: ["", "2", "3"], b: "x y==z" });
});

test("paths", () => {
  assert.deepEqual(matchPath("/:user/*rest", "/me/a/b"), { user: "me", rest: "a/b" });
  assert.deepEqual(matchPath("/static/*file", "/static"), { file: "" });
  assert.equal(matchPath("/static/*file", "/other/a"), null);
  assert.equal(matchPath("/users/:id", "/users"), null);
  assert.equal(matchPath("/users/:id", "/users/1/2"), null);
});

test("methods", async () => {
  const router = new Router().add("GET", "/a", () => 1).add("POST", "/a", () => Promise.reject(new Error("no")));
  assert.deepEqual(await router.handle("POST", "/a"), { status: 500, body: "no" });
  assert.deepEqual(await router.handle("POST", "/b"), { status: 404 });
});

test("retry gives up with the last error", async () => {
  await assert.rejects(retry((attempt) => Promise.reject(new Error(`try ${attempt}`)), 3), /try 3/);
});

test("frames", () => {
  assert.deepEqual([...frame(Buffer.from("hi"))], [0, 2, 104, 105]);
});

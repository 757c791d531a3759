"use strict";

const { matchPath } = require("./paths");
const { parseQuery } = require("./query");

class Router {
  routes = [];

  add(method, pattern, handler) {
    this.routes.push({ method, pattern, handler });
    return this;
  }

  // Never rejects: a handler that fails gives status 500.
  async handle(method, url) {
    const [path, search = ""] = url.split("?");
    let status = 404;
    for (const route of this.routes) {
      const params = matchPath(route.pattern, path);
      if (!params) {
        continue;
      }
      if (route.method !== method) {
        status = 405;
        continue;
      }
      try {
        return { status: 200, body: await route.handler({ params, query: parseQuery(search) }) };
      } catch (error) {
        return { status: 500, body: error.message };
      }
    }
    return { status };
  }
}

module.exports = { Router };

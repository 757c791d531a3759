"use strict";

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

module.exports = { parseQuery };

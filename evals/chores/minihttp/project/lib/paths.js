"use strict";

function segments(path) {
  return path.split("/").filter(Boolean);
}

// The values of the pattern's :parameters, or null if the path does not fit.
function matchPath(pattern, path) {
  const expected = segments(pattern);
  const actual = segments(path);
  const params = {};
  for (const [index, part] of expected.entries()) {
    if (part.startsWith("*")) {
      return { ...params, [part.slice(1)]: actual.slice(index).join("/") };
    }
    if (index >= actual.length) {
      return null;
    }
    if (part.startsWith(":")) {
      params[part.slice(1)] = actual[index];
    } else if (part !== actual[index]) {
      return null;
    }
  }
  return expected.length === actual.length ? params : null;
}

module.exports = { matchPath, segments };

"use strict";

// Call `action` until it succeeds, at most `attempts` times; then reject with its last error.
async function retry(action, attempts) {
  let lastError;
  for (let attempt = 1; attempt <= attempts; attempt++) {
    try {
      return await action(attempt);
    } catch (error) {
      lastError = error;
    }
  }
  throw lastError;
}

module.exports = { retry };

import assert from "node:assert/strict";
import test from "node:test";

import { shippingCost } from "../src/shipping.js";

test("standard shipping is free from $50", () => {
  assert.deepEqual([shippingCost(4999), shippingCost(5000)], [499, 0]);
});

test("express is never free", () => {
  assert.deepEqual([shippingCost(100, true), shippingCost(9000, true)], [999, 999]);
});

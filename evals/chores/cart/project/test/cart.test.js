import assert from "node:assert/strict";
import test from "node:test";

import { addItem, cheapestFirst } from "../src/cart.js";
import { discount } from "../src/coupons.js";
import * as format from "../src/format.js";
import { receipt } from "../src/receipt.js";

const mug = { sku: "mug", price: 900, quantity: 1 };
const lamp = { sku: "lamp", price: 2500, quantity: 2 };

test("adding the same item twice raises its quantity", () => {
  assert.deepEqual(addItem(addItem([], mug), mug), [{ ...mug, quantity: 2 }]);
});

test("cheapest first", () => {
  assert.deepEqual(cheapestFirst([lamp, mug]), [mug, lamp]);
});

test("a percent coupon", () => {
  assert.equal(discount([lamp], { type: "percent", percent: 10 }), 500);
});

test("three for two", () => {
  assert.equal(discount([{ ...mug, quantity: 3 }], { type: "multibuy", sku: "mug", every: 3 }), 900);
});

test("a voucher worth more than the cart leaves only shipping", () => {
  assert.match(receipt([mug], { type: "fixed", amount: 2000 }), /Total: \$4\.99$/);
});

test("formatPrice", () => {
  assert.equal(format.formatPrice(1250), "$12.50");
});

import assert from "node:assert/strict";
import test from "node:test";

import { addItem, cheapestFirst } from "../src/cart.js";
import { discount } from "../src/coupons.js";
import { receipt } from "../src/receipt.js";

const line = (sku, price, quantity) => Object.freeze({ sku, price, quantity });
const cart = Object.freeze([line("lamp", 2500, 1), line("mug", 900, 7), line("pen", 1000, 1)]);

test("adding leaves the old cart alone", () => {
  assert.deepEqual(addItem(cart, line("mug", 900, 2)), [cart[0], line("mug", 900, 9), cart[2]]);
});

test("sorting leaves the old cart alone", () => {
  assert.deepEqual(cheapestFirst(cart), [cart[1], cart[2], cart[0]]);
});

test("coupons", () => {
  assert.equal(discount(cart, { type: "multibuy", sku: "mug", every: 3 }), 1800);
  assert.equal(discount(cart, { type: "multibuy", sku: "pen", every: 2 }), 0);
  assert.equal(discount(cart, { type: "multibuy", sku: "hat", every: 2 }), 0);
  assert.equal(discount(cart, { type: "fixed", amount: 99999 }), 9800);
  assert.equal(discount(cart, { type: "fixed", amount: 5 }), 5);
  assert.throws(() => discount(cart, { type: "other" }));
});

test("the receipt", () => {
  assert.equal(receipt(cart), "1 lamp: $25.00\n7 mugs: $63.00\n1 pen: $10.00\nShipping: $0.00\nTotal: $98.00");
});

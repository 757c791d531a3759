import { subtotal } from "./cart.js";
import { discount } from "./coupons.js";
import { formatPrice, plural } from "./format.js";
import { shippingCost } from "./shipping.js";

export function receipt(cart, coupon) {
  const goods = subtotal(cart) - (coupon ? discount(cart, coupon) : 0);
  const shipping = shippingCost(goods);
  return [
    ...cart.map((line) => `${plural(line.quantity, line.sku)}: ${formatPrice(line.price * line.quantity)}`),
    `Shipping: ${formatPrice(shipping)}`,
    `Total: ${formatPrice(goods + shipping)}`,
  ].join("\n");
}

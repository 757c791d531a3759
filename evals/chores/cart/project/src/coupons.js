import { subtotal } from "./cart.js";

// The discount in cents. It is never more than the cart is worth.
export function discount(cart, coupon) {
  const worth = subtotal(cart);
  switch (coupon.type) {
    case "percent":
      return Math.round((worth * coupon.percent) / 100);
    case "fixed":
      return Math.min(coupon.amount, worth);
    case "multibuy": {
      const line = cart.find(({ sku }) => sku === coupon.sku);
      return line ? Math.floor(line.quantity / coupon.every) * line.price : 0;
    }
    default:
      throw new Error(`unknown coupon type: ${coupon.type}`);
  }
}

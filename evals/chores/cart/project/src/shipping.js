// Free from $50. Otherwise $4.99, or $9.99 for express. Express is never free.
export function shippingCost(subtotal, express = false) {
  if (express) {
    return 999;
  }
  return subtotal >= 5000 ? 0 : 499;
}

export function formatPrice(cents) {
  return `$${(cents / 100).toFixed(2)}`;
}

export function plural(count, noun) {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

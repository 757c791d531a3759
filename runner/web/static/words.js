// Numbers and times as people read them.

export const counted = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
export const compact = new Intl.NumberFormat("en", { notation: "compact" }).format;

export function duration(seconds) {
  const minutes = Math.round(seconds / 60);
  if (seconds < 100) return `${seconds.toFixed(seconds < 10 ? 1 : 0)} s`;
  return minutes < 60 ? `${minutes} min` : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

export function clock(at, withSeconds = true) {
  return new Date(at * 1000).toLocaleTimeString([], { timeStyle: withSeconds ? "medium" : "short", hourCycle: "h23" });
}

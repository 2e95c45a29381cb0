// Numbers for people.

const exact = new Intl.NumberFormat('en');
const short = new Intl.NumberFormat('en', {maximumSignificantDigits: 3});
const compact = new Intl.NumberFormat('en', {notation: 'compact', maximumSignificantDigits: 3});

/** @param {number} n */
export const count = n => exact.format(n);

/** @param {number} n */
export const rough = n => compact.format(n < 10 ? Math.round(n * 10) / 10 : Math.round(n));

/** @type {(n: number, one: string, many?: string) => string} */
export const plural = (n, one, many = one + 's') => `${n ? count(n) : 'no'} ${n === 1 ? one : many}`;

/** @param {number} percentage */
export const percent = percentage => `${short.format(percentage)}%`;

/** @type {(n: number, step: number, units: string[]) => string} */
function scaled(n, step, units) {
  let i = 0;
  for (; n >= step && i < units.length - 1; i++) n /= step;
  return `${short.format(n)} ${units[i]}`;
}

/** @param {number} bytes */
export const size = bytes => scaled(bytes, 1024, ['B', 'KiB', 'MiB', 'GiB', 'TiB']);

/** @param {number} n */
export const micros = n => scaled(Math.round(n * 100) / 100, 1000, ['µs', 'ms', 's']);

/** Gives the two largest units, such as "3 h 20 min".
 * @param {number} seconds */
export function span(seconds) {
  const s = Math.round(seconds);
  /** @type {[number, string][]} */
  const parts = [[s / 86400, 'd'], [s / 3600 % 24, 'h'], [s / 60 % 60, 'min'], [s % 60, 's']];
  const first = parts.findIndex(([n]) => n >= 1);
  return first < 0 ? '0 s' : parts.slice(first, first + 2).filter(([n]) => n >= 1).map(([n, unit]) => `${Math.floor(n)} ${unit}`).join(' ');
}

/** @param {number} millis Since 1970. */
export const clock = millis => new Date(millis).toLocaleTimeString('en-GB');

/** @param {number} millis Since 1970. */
export const moment = millis => new Date(millis).toLocaleString('sv'); // Sweden writes ISO dates.

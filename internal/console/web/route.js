// What is on screen is in the address, as #/view?name=bytes, so that it can be linked to.

import {encode, hex} from './bytes.js';

/** @typedef {Record<string, string | undefined>} Params */

/**
 * @typedef {object} View
 * @property {HTMLElement} element
 * @property {(params: Params, returning: boolean) => unknown} show Called when it appears, and when its address changes.
 */

/** @returns {{view: string, params: Params}} */
export function current() {
  const [, view, query] = /^#?\/?([^?]*)\??(.*)$/s.exec(location.hash) ?? ['', '', ''];
  /** @param {string} text */
  const unescape = text => encode(text).replace(/%([0-9a-f]{2})/gi, (_, code) => String.fromCharCode(parseInt(code, 16)));
  return {view, params: Object.fromEntries(Array.from(query.matchAll(/([a-z]+)=([^&]*)/g), ([, name, value]) => [name, unescape(value)]))};
}

/** @type {(view: string, params?: Params) => string} */
export function link(view, params = {}) {
  const query = Object.entries(params).flatMap(([name, value]) =>
    value === undefined ? [] : `${name}=${value.replace(/[^\w:./@-]/g, byte => `%${hex(byte)}`)}`);
  return `#/${view}${query.length ? '?' : ''}${query.join('&')}`;
}

/**
 * Changes some of the present view's parameters.
 * @param {Params} changes
 * @param {{replace?: boolean}} [options] replace keeps the step out of the history.
 */
export function amend(changes, {replace = false} = {}) {
  const {view, params} = current();
  location[replace ? 'replace' : 'assign'](link(view, {...params, ...changes}));
}

/** Reads a whole number, or returns least if it is absent or no good.
 * @type {(text: string | undefined, least: number) => number} */
export const whole = (text, least) => /^\d{1,12}$/.test(text ?? '') ? Math.max(Number(text), least) : least;

// Keys and values are bytes. Here they are strings with one character for each
// byte, and become readable only on their way to the screen.

import {h} from './dom.js';

const encoder = new TextEncoder();
const decoder = new TextDecoder('utf-8', {ignoreBOM: true});

/** @param {string} text */
export const encode = text => Array.from(encoder.encode(text), byte => String.fromCharCode(byte)).join('');

/** @param {string} bytes */
export const decode = bytes => decoder.decode(Uint8Array.from(bytes, byte => byte.charCodeAt(0)));

/** @param {string} byte */
export const hex = byte => byte.charCodeAt(0).toString(16).padStart(2, '0');

const tail = '[\\x80-\\xbf]';
// A run of plain ASCII, one character of UTF-8, or one stray byte.
const piece = new RegExp([
  '[ -~]+', `[\\xc2-\\xdf]${tail}`,
  `(?:\\xe0[\\xa0-\\xbf]|\\xed[\\x80-\\x9f]|[\\xe1-\\xec\\xee\\xef]${tail})${tail}`,
  `(?:\\xf0[\\x90-\\xbf]|\\xf4[\\x80-\\x8f]|[\\xf1-\\xf3]${tail})${tail}{2}`, '([^])',
].join('|'), 'g');
// These would be invisible, or would reorder their neighbours. Joiners belong to words and emoji.
const unseen = /(?![\u200c\u200d])[\p{C}\p{Zl}\p{Zp}]/u;

/** @type {Record<string, string>} */
const named = {'\n': '\\n', '\r': '\\r', '\t': '\\t'};

/**
 * Divides bytes into runs that can be read and runs that must be escaped.
 * @param {string} bytes
 * @param {boolean} lines Whether line breaks and tabs stay as they are.
 */
function runs(bytes, lines) {
  /** @type {{text: string, escaped: boolean}[]} */
  const found = [];
  for (const {0: part, 1: stray, index} of bytes.matchAll(piece)) {
    const layout = lines && (part === '\n' || part === '\t' || bytes.startsWith('\r\n', index));
    const readable = part < '\x80' || stray ? part : decode(part);
    const escaped = !layout && (stray !== undefined || unseen.test(readable));
    const text = escaped ? Array.from(part, byte => named[byte] ?? `\\x${hex(byte)}`).join('') : readable;
    const last = found.at(-1);
    if (last?.escaped === escaped) last.text += text;
    else found.push({text, escaped});
  }
  return found;
}

/**
 * Returns bytes as text. Escapes are marked, to tell them from a real backslash.
 * @param {string} bytes
 * @param {{lines?: boolean, most?: number}} [options] most is how many bytes to show.
 */
export function show(bytes, {lines = false, most = Infinity} = {}) {
  const element = h('span', {class: 'bytes'});
  if (bytes === '') element.append(h('i', {}, 'empty'));
  let end = Math.min(most, bytes.length);
  for (let back = 0; back < 3 && /[\x80-\xbf]/.test(bytes[end] ?? ''); back++) end--;
  for (const {text, escaped} of runs(bytes.slice(0, end), lines)) element.append(escaped ? h('b', {}, text) : text);
  if (end < bytes.length) element.append(h('i', {}, '…'));
  return element;
}

/** @param {string} bytes */
export function looksBinary(bytes) {
  const start = bytes.slice(0, 512);
  const escapes = runs(start, true).reduce((total, run) => total + (run.escaped ? run.text.split('\\').length - 1 : 0), 0);
  return escapes > start.length / 4;
}

/** Returns what to type for bytes.
 * @param {string} bytes */
export const toTyped = bytes => runs(bytes.replaceAll('\\', '\\\\'), false).map(run => run.text).join('');

/** @param {string} text */
export const fromTyped = text => encode(text).replace(/\\(x[0-9a-fA-F]{2}|[nrt\\])/g, (escape, code) =>
  code.length > 1 ? String.fromCharCode(parseInt(code.slice(1), 16)) : Object.keys(named).find(byte => named[byte] === escape) ?? '\\');

/** Returns bytes as one word for the prompt.
 * @param {string} bytes */
export const toWord = bytes => /^[!#-&(-[\]-~]+$/.test(bytes) ? bytes : `"${toTyped(bytes).replaceAll('"', '\\"')}"`;

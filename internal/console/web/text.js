// One string, shown as text, as JSON or in hexadecimal.

import {decode, hex, looksBinary, show} from './bytes.js';
import {fill, h} from './dom.js';
import {size} from './format.js';
import {openDialog, select} from './widgets.js';

/** @import {Reply} from './api.js' */

const longestCell = 160;
const deepestIndent = 24;

/** @param {string} bytes */
function isJSON(bytes) {
  try {
    return /^\s*[[{]/.test(bytes) && Boolean(JSON.parse(decode(bytes)));
  } catch {
    return false;
  }
}

/** @param {string} bytes */
export const usualFormat = bytes => isJSON(bytes) ? 'json' : looksBinary(bytes) ? 'hex' : 'text';

/** @type {(bytes: string, format: string, choose: (format: string) => unknown) => HTMLElement} */
export const formatChooser = (bytes, format, choose) =>
  select('Format', [['text', 'Text'], ['hex', 'Hex'], ...isJSON(bytes) ? [/** @type {[string, string]} */ (['json', 'JSON'])] : []], format, choose);

/** @type {(bytes: string, format: string, start: number) => HTMLElement} */
export function formatted(bytes, format, start) {
  if (format === 'hex' && bytes) return h('pre', {class: 'hex'}, dump(bytes, start));
  return h('pre', {}, show(format === 'json' && isJSON(bytes) ? indent(bytes) : bytes, {lines: true}));
}

/** Changes only the blanks: to parse and print would round large numbers.
 * @param {string} json */
function indent(json) {
  let depth = 0;
  const line = () => `\n${'  '.repeat(Math.min(depth, deepestIndent))}`;
  return json.replace(/"(?:[^"\\]|\\.)*"|[[{]\s*[\]}]|[[\]{},:]|\s+/gs, token => {
    if (token === '[' || token === '{') return depth++, token + line();
    if (token === ']' || token === '}') return depth--, line() + token;
    return token === ',' ? `,${line()}` : token === ':' ? ': ' : token.trim();
  });
}

/** @type {(bytes: string, start: number) => string} */
const dump = (bytes, start) => (bytes.match(/[^]{1,16}/g) ?? []).map((row, i) =>
  `${(start + 16 * i).toString(16).padStart(8, '0')}  ${Array.from(row, hex).join(' ').padEnd(47)}  ${row.replace(/[^ -~]/g, '·')}`).join('\n');

/** Returns a string for a table. One that is long, or has a shape, opens in full.
 * @param {Reply} reply */
export function cell(reply) {
  const text = show(reply.text, {most: longestCell});
  if (reply.text.length <= longestCell && usualFormat(reply.text) === 'text') return text;
  return h('button', {class: 'cell', title: 'Show in full', click: () => open(reply)}, text);
}

/** @param {Reply} reply */
function open({text, omitted = 0}) {
  const page = h('div', {class: 'page', tabindex: 0});
  /** @param {string} format */
  const draw = format => fill(page, formatted(text, format, 0));
  draw(usualFormat(text));
  openDialog(omitted ? `The first ${size(text.length)} of ${size(text.length + omitted)}` : size(text.length),
    page, h('footer', {}, formatChooser(text, usualFormat(text), draw)));
}

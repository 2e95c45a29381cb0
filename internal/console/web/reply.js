// Any reply, laid out much as redis-cli does.

import {items, pairs} from './api.js';
import {show} from './bytes.js';
import {h} from './dom.js';
import {count, size} from './format.js';

/** @import {Reply} from './api.js' */

/** @type {Record<string, string | undefined>} */
const styles = {'-': 'error', '+': 'status', ':': 'numeric', ',': 'numeric', '(': 'numeric', '#': 'numeric', '_': 'remark', i: 'remark'};

/** @param {Reply} reply */
export const renderReply = reply => h('div', {class: 'reply'}, render(reply));

/** @type {(reply: Reply) => HTMLElement} */
function render(reply) {
  const {kind, text, omitted} = reply;
  if (kind === '>') return h('div', {class: 'push'}, ...items(reply).map(render));
  if ('*~%'.includes(kind)) return renderItems(reply);
  const content = kind === '_' ? '(nil)' : kind === '#' ? String(text === 't') : text && show(text, {lines: kind === '='});
  return h('div', {class: styles[kind]},
    kind === '$' && '"', content, kind === '$' && '"',
    !!omitted && h('span', {class: 'remark'}, ` and ${size(omitted)} more`));
}

/** @param {Reply} reply */
function renderItems(reply) {
  const isMap = reply.kind === '%', omitted = (reply.omitted ?? 0) / (isMap ? 2 : 1);
  const list = h('div', {class: 'items'});
  if (isMap) pairs(reply).forEach(([name, value]) => list.append(h('div', {class: 'name'}, name.items ? render(name) : show(name.text)), render(value)));
  else items(reply).forEach((item, i) => list.append(h('div', {class: 'index'}, `${i + 1})`), render(item)));
  if (omitted) list.append(h('div', {class: 'remark wide'}, `and ${count(omitted)} more`));
  return list.childElementCount ? list : h('div', {class: 'remark'}, '(empty)');
}

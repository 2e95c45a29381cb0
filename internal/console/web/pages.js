// A page of each type of value.

import {fields, good, items, number, pairs, run} from './api.js';
import {h, icon} from './dom.js';
import {count, moment, plural, size} from './format.js';
import {amend, whole} from './route.js';
import {cell, formatChooser, formatted, usualFormat} from './text.js';
import {select, table} from './widgets.js';

/** @import {Command, Reply} from './api.js' */
/** @import {Child} from './dom.js' */
/** @import {Params} from './route.js' */

/** @typedef {{db: number, key: string, params: Params}} Place */
/** @typedef {{extent: string, content: Child[], controls: Child[]}} Page */

const rowsPerPage = 50;
const bytesPerPage = 32 << 10;

/** @type {Record<string, ((place: Place) => Promise<Page>) | undefined>} */
const readers = {string: stringPage, hash: hashPage, set: setPage, zset: zsetPage, list: listPage, stream: streamPage};

/** @type {(type: string, place: Place) => Promise<Page>} */
export const pageOf = (type, place) => readers[type]?.(place) ?? Promise.reject(new Error(`The console cannot show a ${type}.`));

/** @type {(place: Place, ...commands: Command[]) => Promise<Reply[]>} */
const ask = async ({db}, ...commands) => (await run(db, commands)).map(good);

/** Returns the buttons that turn pages. Each is given the address that it leads to, if there is one.
 * @type {(to: Record<'first' | 'previous' | 'next' | 'last', Params | false>, middle?: Child) => HTMLElement} */
function turner(to, middle) {
  /** @type {(which: keyof typeof to, label: string, shortcut?: string) => HTMLElement} */
  const button = (which, label, shortcut) => h('button', {
    class: 'quiet', 'aria-label': label, title: label, 'aria-keyshortcuts': shortcut, disabled: !to[which], click: () => amend(to[which] || {}),
  }, icon(which === 'next' ? 'chevron' : which));
  return h('div', {class: 'turner'},
    button('first', 'First page'), button('previous', 'Previous page', '['), middle, button('next', 'Next page', ']'), button('last', 'Last page'));
}

/** @type {(params: Params, total: number, perPage: number) => Child} */
function numberedTurner(params, total, perPage) {
  const page = whole(params.page, 1), pages = Math.max(Math.ceil(total / perPage), 1);
  /** @param {number} n */
  const to = n => n !== page && n >= 1 && n <= pages && {page: String(n)};
  const input = h('input', {
    inputmode: 'numeric', value: page, size: String(pages).length, 'aria-label': 'Page',
    change: () => amend({page: String(Math.min(whole(input.value.replaceAll(',', ''), 1), pages))}),
  });
  return (pages > 1 || page > 1) && turner({first: to(1), previous: to(Math.min(page - 1, pages)), next: to(page + 1), last: to(pages)},
    h('label', {}, 'Page', input, `of ${count(pages)}`));
}

/** @type {(params: Params, perPage?: number) => number} */
const offsetOf = (params, perPage = rowsPerPage) => (whole(params.page, 1) - 1) * perPage;

/** @type {(columns: string[], rows: Child[][]) => Child} */
const rowsOrNote = (columns, rows) => rows.length ? table(columns, rows) : h('p', {class: 'note'}, 'There is nothing on this page.');

/** @typedef {[name: string, label: string, ...options: string[]]} Order */

/** Reads a page with HPAGE, SPAGE or ZPAGE.
 * @type {(place: Place, command: string, orders: Order[]) => Promise<{total: number, found: Reply, controls: Child[]}>} */
async function orderedPage(place, command, orders) {
  const {key, params} = place;
  const [order, , ...options] = orders.find(([name]) => name === params.order) ?? orders[0];
  const [reply] = await ask(place, [command, key, 'LIMIT', rowsPerPage, 'OFFSET', offsetOf(params), ...options]);
  const [, total, found] = items(reply);
  return {total: number(total), found, controls: [
    select('Order', orders.map(([name, label]) => [name, label]), order, order => amend({order, page: undefined})),
    numberedTurner(params, number(total), rowsPerPage),
  ]};
}

/** @type {(place: Place) => Promise<Page>} */
async function hashPage(place) {
  const {total, found, controls} = await orderedPage(place, 'HPAGE', [
    ['oldest', 'Oldest first'], ['newest', 'Newest first', 'REV'], ['natural', 'By field', 'BY', 'NATURAL'],
  ]);
  return {extent: plural(total, 'field'), controls, content: [rowsOrNote(['Field', 'Value'], pairs(found).map(pair => pair.map(cell)))]};
}

/** @type {(place: Place) => Promise<Page>} */
async function setPage(place) {
  const {total, found, controls} = await orderedPage(place, 'SPAGE', [
    ['natural', 'Ascending', 'BY', 'NATURAL'], ['reverse', 'Descending', 'BY', 'NATURAL', 'REV'],
  ]);
  return {extent: plural(total, 'member'), controls, content: [rowsOrNote(['Member'], items(found).map(member => [cell(member)]))]};
}

/** @type {(place: Place) => Promise<Page>} */
async function zsetPage(place) {
  const {total, found, controls} = await orderedPage(place, 'ZPAGE', [['lowest', 'Lowest first'], ['highest', 'Highest first', 'REV']]);
  const rows = pairs(found).map(([member, score], i) => [count(offsetOf(place.params) + i), score.text, cell(member)]);
  return {extent: plural(total, 'member'), controls, content: [rowsOrNote(['Rank#', 'Score#', 'Member'], rows)]};
}

/** @type {(place: Place) => Promise<Page>} */
async function listPage(place) {
  const {key, params} = place, start = offsetOf(params);
  const [length, found] = await ask(place, ['LLEN', key], ['LRANGE', key, start, start + rowsPerPage - 1]);
  return {
    extent: plural(number(length), 'element'),
    content: [rowsOrNote(['Index#', 'Element'], items(found).map((element, i) => [count(start + i), cell(element)]))],
    controls: [numberedTurner(params, number(length), rowsPerPage)],
  };
}

/** @type {(place: Place) => Promise<Page>} */
async function stringPage(place) {
  const {key, params} = place, start = offsetOf(params, bytesPerPage);
  const [length, {text}] = await ask(place, ['STRLEN', key], ['GETRANGE', key, start, start + bytesPerPage - 1]);
  const format = params.as ?? usualFormat(text);
  return {
    extent: size(number(length)),
    content: [formatted(text, format, start)],
    controls: [formatChooser(text, format, as => amend({as})), numberedTurner(params, number(length), bytesPerPage)],
  };
}

/** A stream has no offsets, so its pages are found by ID. The newest entry is on top.
 * @type {(place: Place) => Promise<Page>} */
async function streamPage(place) {
  const {key, params: {before, after}} = place;
  const range = after ? ['XRANGE', key, `(${after}`, '+'] : ['XREVRANGE', key, before ? `(${before}` : '+', '-'];
  const [length, found, oldest, newest, groups] = await run(place.db, [
    ['XLEN', key], [...range, 'COUNT', rowsPerPage], ['XRANGE', key, '-', '+', 'COUNT', 1], ['XREVRANGE', key, '+', '-', 'COUNT', 1], ['XINFO', 'GROUPS', key],
  ]);
  const entries = after ? items(good(found)).toReversed() : items(good(found));
  /** @param {Reply | undefined} entry */
  const idOf = entry => items(entry)[0]?.text;
  const top = idOf(entries[0]), bottom = idOf(entries.at(-1));
  const newer = top !== idOf(items(newest)[0]), older = bottom !== idOf(items(oldest)[0]);
  return {
    extent: plural(number(length), 'entry', 'entries'),
    content: [items(groups).length > 0 && groupsTable(groups), rowsOrNote(['ID', 'Fields'], entries.map(entryRow))],
    controls: [h('span', {}, 'Newest first'), (newer || older) && turner({
      first: newer && {before: undefined, after: undefined},
      previous: newer && {before: undefined, after: top},
      next: older && {before: bottom, after: undefined},
      last: older && {before: undefined, after: '0-0'},
    })],
  };
}

/** @param {Reply} entry */
function entryRow(entry) {
  const [id, values] = items(entry), millis = parseInt(id?.text);
  const isTime = millis > Date.UTC(2001, 0) && millis < Date.UTC(2200, 0);
  return [
    h('div', {class: 'id'}, h('code', {}, id?.text), isTime && h('small', {}, moment(millis))),
    h('div', {class: 'entry'}, ...pairs(values).flat().map(cell), !!values?.omitted && h('i', {}, `and ${count(values.omitted / 2 | 0)} more`)),
  ];
}

/** @param {Reply} groups */
const groupsTable = groups => table(['Group', 'Consumers#', 'Pending#', 'Lag#'], items(groups).map(fields).map(group => [
  group.name && cell(group.name), ...[group.consumers, group.pending, group.lag].map(n => Number.isNaN(number(n)) ? '–' : count(number(n))),
]));

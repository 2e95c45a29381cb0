// The parts that several views share.

import {fill, h, icon} from './dom.js';

/** @import {Child, Icon} from './dom.js' */

/** @type {(name: Icon, label: string, click: () => unknown) => HTMLButtonElement} */
export const iconButton = (name, label, click) => h('button', {class: 'quiet', title: label, 'aria-label': label, click}, icon(name));

/** @type {(title: string, ...rest: Child[]) => HTMLElement} */
export const heading = (title, ...rest) => h('header', {class: 'heading'}, h('h1', {}, title), ...rest);

/** @type {(name: Icon, title: string, ...advice: Child[]) => HTMLElement} */
export const empty = (name, title, ...advice) => h('div', {class: 'empty'}, icon(name), h('h2', {}, title), h('p', {}, ...advice));

/** @type {Record<string, string>} */
const failureTitles = {
  NOPERM: 'Your user may not see this',
  LOADING: 'The server is loading its data',
  BUSY: 'A script is keeping the server busy',
  MOVED: 'Another member of the cluster serves this',
  CLUSTERDOWN: 'The cluster cannot serve this now',
  DENIED: 'Protected mode is on',
};

/** @param {unknown} error */
export const messageOf = error => error instanceof Error ? error.message : String(error);

/** @type {(error: unknown, retry?: () => unknown) => HTMLElement} */
export function failure(error, retry) {
  const message = messageOf(error);
  const element = empty('warning', failureTitles[message.split(' ')[0]] ?? 'That did not work', message);
  element.setAttribute('role', 'alert');
  if (retry) element.append(h('button', {click: retry}, 'Try again'));
  return element;
}

/**
 * Returns a function that fills target with what a request yields, or with its
 * failure. Only the latest request counts, and a slow one shows the given note.
 * @param {HTMLElement} target
 * @param {string} [slowNote]
 */
export function loader(target, slowNote = 'Waiting for the server.') {
  let latest = 0;
  /** @param {() => Promise<Child[]>} request */
  return async function load(request) {
    const mine = ++latest;
    const slow = setTimeout(() => mine === latest && fill(target, h('p', {class: 'waiting'}, slowNote)), 500);
    target.ariaBusy = 'true';
    /** @type {Child[]} */
    const children = await request().catch(error => [failure(error, () => load(request))]);
    clearTimeout(slow);
    if (mine !== latest) return;
    const focused = target.contains(document.activeElement) && document.activeElement?.ariaLabel;
    fill(target, ...children);
    target.ariaBusy = 'false';
    if (focused) /** @type {HTMLElement | null} */ (target.querySelector(`[aria-label="${CSS.escape(focused)}"]`))?.focus();
  };
}

/** @type {(label: string, options: [value: string, text: string][], current: string, choose: (value: string) => unknown) => HTMLSelectElement} */
export function select(label, options, current, choose) {
  const element = h('select', {'aria-label': label, title: label, change: () => choose(element.value)},
    ...options.map(([value, text]) => h('option', {value, selected: value === current}, text)));
  return element;
}

/** A column's name may end in "#" for numbers.
 * @type {(columns: string[], rows: Child[][]) => HTMLTableElement} */
export function table(columns, rows) {
  const style = columns.map(name => ({class: name.endsWith('#') && 'number'}));
  return h('table', {},
    h('thead', {}, h('tr', {}, ...columns.map((name, i) => h('th', style[i], name.replace(/#$/, ''))))),
    h('tbody', {}, ...rows.map(cells => h('tr', {}, ...cells.map((cell, i) => h('td', style[i], cell))))));
}

/** Leaves out the facts that have no value.
 * @param {[name: string, value: Child][]} pairs */
export const facts = pairs =>
  h('dl', {}, ...pairs.filter(([, value]) => value).map(([name, value]) => h('div', {}, h('dt', {}, name), h('dd', {}, value))));

/** @type {(title: Child, ...content: Child[]) => void} */
export function openDialog(title, ...content) {
  /** @type {HTMLDialogElement} */
  const dialog = h('dialog', {close: () => dialog.remove(), closedby: 'any'},
    h('header', {}, h('h2', {}, title), iconButton('close', 'Close', () => dialog.close())), ...content);
  document.body.append(dialog);
  dialog.showModal();
}

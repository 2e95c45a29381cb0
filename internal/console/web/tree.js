// The tree of keys. It is one flat list of rows, to which a folder adds its own when it opens.

import {request} from './api.js';
import {show, toTyped} from './bytes.js';
import {h, icon, styled} from './dom.js';
import {count, plural} from './format.js';
import {link} from './route.js';
import {empty, loader, messageOf} from './widgets.js';

/** @typedef {{db: number, prefix: string, separator: string}} Scope */
/** @typedef {{name: string, count?: number, type?: string, tooLong?: boolean}} Entry */
/** @typedef {{entries: Entry[], total: number, next: string | null}} Level */

const longestLabel = 200;

/** @param {Element | null} row */
const depthOf = row => Number(row?.ariaLevel ?? 0);

export class Tree {
  element = h('div', {class: 'tree', role: 'tree', 'aria-label': 'Keys', keydown: event => this.#onKey(event)});
  summary = h('p');
  #load = loader(this.element, 'Indexing the keys. This happens once, and other clients do not wait for it.');
  /** @type {Scope} */
  #scope = {db: -1, prefix: '', separator: ''};
  /** @type {string | undefined} */
  #chosen;
  /** @type {Set<string>} The folders that are open, or will be when they appear. */
  #opened = new Set();
  /** @type {WeakMap<Element, string>} */
  #keyOf = new WeakMap();
  #total = -1;
  #choose;

  /** @param {(key: string, replace: boolean) => void} choose replace is set when the arrows pass over a key. */
  constructor(choose) {
    this.#choose = choose;
  }

  /** @type {(scope: Scope, chosen: string | undefined) => void} */
  show(scope, chosen) {
    this.#chosen = chosen;
    for (const row of this.element.children) this.#mark(row);
    if (JSON.stringify(scope) === JSON.stringify(this.#scope)) return;
    this.#scope = scope;
    this.#opened.clear();
    this.reload();
  }

  reload() {
    const scope = this.#scope;
    this.#total = -1;
    this.#load(async () => {
      const level = await this.#read(scope.prefix);
      if (scope !== this.#scope) return [];
      this.#total = level.total;
      this.summary.textContent = plural(level.total, scope.prefix ? 'match' : 'key', scope.prefix ? 'matches' : 'keys');
      if (level.entries.length > 0) return this.#rows(level, scope.prefix, 1, true);
      return [scope.prefix
        ? empty('keys', 'No match', 'No key starts with ', h('code', {}, show(scope.prefix, {most: longestLabel})), '. This is a prefix, not a pattern.')
        : empty('keys', 'No keys here', 'Try ', h('code', {}, 'SET greeting hello'), ' at the ', h('a', {href: link('prompt')}, 'prompt'), '.')];
    });
  }

  /** Reloads, which loses the reader's place, only if the number of keys has changed. */
  async catchUp() {
    const level = await this.#read(this.#scope.prefix).catch(() => undefined);
    if (level?.total !== this.#total) this.reload();
  }

  focus() {
    this.#focus(this.element.querySelector('[tabindex="0"]'));
  }

  /** @type {(prefix: string, after?: string) => Promise<Level>} */
  #read(prefix, after) {
    return request('POST', 'tree', {...this.#scope, prefix, after});
  }

  /** @type {(level: Level, prefix: string, depth: number, first: boolean) => HTMLElement[]} */
  #rows({entries, next}, prefix, depth, first) {
    const rows = entries.map(entry => {
      const name = depth > 1 ? entry.name.slice(prefix.length) : entry.name;
      const label = h('span', {class: 'label', title: toTyped(entry.name.slice(0, 4 * longestLabel))}, show(name, {most: longestLabel}));
      return entry.count ? this.#folderRow(entry, label, depth, first && !next && entries.length === 1) : this.#keyRow(entry, label, depth);
    });
    if (next !== null) rows.push(this.#moreRow(prefix, next, depth));
    if (depth === 1 && first) rows[0].tabIndex = 0;
    return rows;
  }

  /** @type {(kind: string, depth: number, press: () => unknown, ...children: (Node | string)[]) => HTMLElement} */
  #row(kind, depth, press, ...children) {
    const click = () => {
      this.#focus(row);
      press();
    };
    const row = h('div', {class: `row ${kind}`, role: 'treeitem', 'aria-level': depth, tabindex: -1, click}, ...children);
    return styled(row, {'--depth': depth - 1});
  }

  /** @type {(entry: Entry, label: Node, depth: number) => HTMLElement} */
  #keyRow({name, type = '', tooLong}, label, depth) {
    if (tooLong) return this.#row('unusable', depth, () => {}, label, h('small', {}, 'too long to open'));
    const row = this.#row('key', depth, () => this.#choose(name, false), label, h('small', {class: 'type', 'data-type': type}, type));
    this.#keyOf.set(row, name);
    this.#mark(row);
    return row;
  }

  /** @type {(entry: Entry, label: Node, depth: number, alone: boolean) => HTMLElement} */
  #folderRow({name, count: keys = 0}, label, depth, alone) {
    const toggle = () => {
      const opening = row.ariaExpanded === 'false';
      row.ariaExpanded = String(opening);
      this.#opened[opening ? 'add' : 'delete'](name);
      while (depthOf(row.nextElementSibling) > depth) row.nextElementSibling?.remove();
      if (opening) row.after(this.#moreRow(name, undefined, depth + 1));
    };
    const row = this.#row('folder', depth, toggle, icon('chevron'), label, h('small', {}, count(keys)));
    row.ariaExpanded = 'false';
    if (alone || this.#opened.has(name) || this.#chosen?.startsWith(name)) setTimeout(() => row.isConnected && toggle());
    return row;
  }

  /** Returns a row that stands for the rest of a folder, and is replaced by it: at once, if that is all of it.
   * @type {(prefix: string, after: string | undefined, depth: number) => HTMLElement} */
  #moreRow(prefix, after, depth) {
    const load = async () => {
      if (row.ariaBusy === 'true') return;
      row.ariaBusy = 'true';
      row.textContent = 'Loading…';
      try {
        const rows = this.#rows(await this.#read(prefix, after), prefix, depth, after === undefined);
        const successor = rows[0] ?? row.previousElementSibling, focused = row === document.activeElement;
        row.replaceWith(...rows);
        if (focused) this.#focus(successor);
      } catch (error) {
        row.ariaBusy = 'false';
        row.textContent = row.title = `Try again: ${messageOf(error)}`;
      }
    };
    const row = this.#row('more', depth, load, 'Show more');
    if (after === undefined) load();
    return row;
  }

  /** @param {Element} row */
  #mark(row) {
    if (this.#keyOf.has(row)) row.ariaSelected = String(this.#keyOf.get(row) === this.#chosen);
  }

  /** Makes row the tree's one stop for the Tab key.
   * @param {Element | null | undefined} row */
  #focus(row) {
    if (!(row instanceof HTMLElement)) return;
    this.element.querySelector('[tabindex="0"]')?.setAttribute('tabindex', '-1');
    row.tabIndex = 0;
    row.focus();
  }

  /** @param {KeyboardEvent} event */
  #onKey(event) {
    const row = /** @type {HTMLElement} */ (event.target);
    /** @param {Element | null} to */
    const move = to => {
      this.#focus(to);
      const key = to ? this.#keyOf.get(to) : undefined;
      if (key !== undefined) this.#choose(key, true);
    };
    const parent = () => {
      let above = row.previousElementSibling;
      while (above && depthOf(above) >= depthOf(row)) above = above.previousElementSibling;
      return above;
    };
    /** @type {Record<string, (() => void) | undefined>} */
    const actions = {
      ArrowDown: () => move(row.nextElementSibling),
      ArrowUp: () => move(row.previousElementSibling),
      ArrowRight: () => row.ariaExpanded === 'true' ? move(row.nextElementSibling) : row.click(),
      ArrowLeft: () => row.ariaExpanded === 'true' ? row.click() : move(parent()),
      Home: () => move(this.element.firstElementChild),
      End: () => move(this.element.lastElementChild),
      Enter: () => row.click(),
    };
    const action = actions[event.key];
    if (!action || !row.matches('.row') || event.altKey || event.metaKey) return;
    event.preventDefault();
    action();
  }
}

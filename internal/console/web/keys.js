// The key browser: a tree on the left, and the chosen key's value on the right.

import {parseInfo} from './api.js';
import {fromTyped, toTyped} from './bytes.js';
import {h} from './dom.js';
import {rough} from './format.js';
import {amend, current, link, whole} from './route.js';
import {Tree} from './tree.js';
import {valueOf} from './value.js';
import {empty, heading, iconButton, loader, select} from './widgets.js';

/** @import {Identity} from './api.js' */
/** @import {View} from './route.js' */
/** @import {Sampler} from './sampler.js' */

/** @type {[string, string][]} */
const separators = [...[':', '/', '.', '_', '-', '|'].map(s => /** @type {[string, string]} */ ([s, `Fold at ${s}`])), ['', 'Do not fold']];
const typingMillis = 120;

/** @type {(identity: Identity, sampler: Sampler) => View} */
export function keysView(identity, sampler) {
  const tree = new Tree((key, replace) => {
    const {db, prefix, fold} = current().params;
    location[replace ? 'replace' : 'assign'](link('keys', {db, prefix, fold, key}));
  });
  let typing = 0;
  const filter = h('input', {
    type: 'search', placeholder: 'Keys that start with…', 'aria-label': 'Prefix', 'aria-keyshortcuts': '/', spellcheck: 'false', autocapitalize: 'off',
    input() {
      clearTimeout(typing);
      typing = setTimeout(() => element.hidden || amend({prefix: fromTyped(filter.value) || undefined}, {replace: true}), typingMillis);
    },
    keydown(event) {
      if (event.key !== 'ArrowDown' && event.key !== 'Enter') return;
      event.preventDefault();
      tree.focus();
    },
  });
  const databases = select('Database', Array.from({length: identity.databases}, (_, i) => [String(i), `db ${i}`]), '0',
    db => location.assign(link('keys', {db, fold: current().params.fold})));
  const fold = select('Separator', separators, ':', fold => amend({fold}));
  const value = h('section', {class: 'card value'});
  const loadValue = loader(value, 'Waiting for the server. The first page of a large value builds an index.');
  const element = h('div', {class: 'view fills'},
    heading('Keys', tree.summary, !identity.cluster && databases, fold),
    h('div', {class: 'browser'},
      h('section', {class: 'card listing'}, h('header', {}, filter, iconButton('refresh', 'Reload the keys', () => tree.reload())), tree.element),
      value));

  function labelDatabases() {
    for (const option of document.activeElement === databases ? [] : databases.options) {
      const keys = parseInfo(sampler.latest?.info[`db${option.value}`] ?? '', ',', '=').keys;
      option.text = `db ${option.value}${keys ? ` (${rough(Number(keys))})` : ''}`;
    }
  }
  sampler.watch(labelDatabases);

  let shownValue = '';
  /** @type {View['show']} */
  function show({prefix = '', fold: separator = ':', ...params}, returning) {
    const db = whole(params.db, 0), key = params.key;
    if (document.activeElement !== filter) filter.value = toTyped(prefix);
    databases.value = String(db);
    fold.value = separator;
    labelDatabases();
    tree.show({db, prefix, separator}, key);
    if (returning) tree.catchUp();
    if (shownValue === JSON.stringify(params) && !returning) return;
    shownValue = JSON.stringify(params);
    const reload = () => loadValue(async () => key === undefined
      ? [empty('keys', 'Choose a key', 'Its value appears here, a page at a time. Press ', h('kbd', {}, '/'), ' to find one by its prefix.')]
      : valueOf({db, key, params}, reload));
    reload();
  }
  return {element, show};
}

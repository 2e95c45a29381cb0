// The value of one key: its facts, and a page of it.

import {failed, good, number, run} from './api.js';
import {show, toTyped} from './bytes.js';
import {h} from './dom.js';
import {size, span} from './format.js';
import {pageOf} from './pages.js';
import {empty, iconButton} from './widgets.js';

/** @import {Child} from './dom.js' */
/** @import {Place} from './pages.js' */

/** @type {(place: Place, reload: () => unknown) => Promise<Child[]>} */
export async function valueOf(place, reload) {
  const {db, key} = place;
  const [type, ttl, memory, encoding] = await run(db, [['TYPE', key], ['PTTL', key], ['MEMORY', 'USAGE', key], ['OBJECT', 'ENCODING', key]]);
  const title = h('header', {},
    h('h2', {}, show(key, {most: 1024})),
    navigator.clipboard && iconButton('copy', 'Copy the name', () => navigator.clipboard.writeText(toTyped(key))),
    iconButton('refresh', 'Reload the value', reload));
  if (good(type).text === 'none') return [title, empty('keys', 'No such key', 'It may have expired or been deleted.')];

  const page = await pageOf(type.text, place);
  const about = [
    page.extent,
    number(memory) > 0 && `${size(number(memory))} in memory`,
    !failed(encoding) && encoding.text,
    !failed(ttl) && (number(ttl) < 0 ? 'no deadline' : `expires in ${span(number(ttl) / 1000)}`),
  ];
  return [
    title,
    h('p', {class: 'about'}, h('span', {class: 'type', 'data-type': type.text}, type.text), about.filter(Boolean).join(' · ')),
    h('div', {class: 'page', tabindex: 0, 'aria-label': 'Value'}, ...page.content),
    h('footer', {}, ...page.controls),
  ];
}

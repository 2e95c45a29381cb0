import {fields, good, items, number, run} from './api.js';
import {decode, encode, show, toWord} from './bytes.js';
import {h} from './dom.js';
import {micros, moment, plural} from './format.js';
import {amend} from './route.js';
import {empty, heading, iconButton, loader, select, table} from './widgets.js';

/** @import {Reply} from './api.js' */
/** @import {Params, View} from './route.js' */

// With 32 arguments each, this many fit in one reply.
const mostEntries = 200;
const setting = 'slowlog-log-slower-than';

/** @returns {View} */
export function slowlogView() {
  const summary = h('p');
  const content = h('section', {class: 'card slowlog'});
  const load = loader(content);
  const order = select('Order', [['newest', 'Newest first'], ['slowest', 'Slowest first']], 'newest', order => amend({order}));
  const reload = () => load(async () => {
    const [log, config] = await run(0, [['SLOWLOG', 'GET', mostEntries], ['CONFIG', 'GET', setting]]);
    const entries = items(good(log)).map(items).filter(entry => entry.length >= 6), threshold = number(fields(config)[setting]);
    const which = threshold >= 0 ? `of ${micros(threshold)} or more` : `slower than ${setting}`;
    summary.textContent = entries.length ? plural(entries.length, 'call') + (threshold >= 0 ? ` · threshold ${micros(threshold)}` : '') : '';
    if (threshold < 0 && entries.length === 0) return [empty('slowlog', 'The slow log is off', 'Set ', h('code', {}, setting), ' to turn it on.')];
    if (entries.length === 0) return [empty('slowlog', 'Nothing has been slow', `Calls ${which} appear here.`)];
    if (order.value === 'slowest') entries.sort((a, b) => number(b[2]) - number(a[2]));
    return [table(['When', 'Took#', 'Command', 'Client'], entries.map(row))];
  });
  return {
    element: h('div', {class: 'view'}, heading('Slow log', summary, order, iconButton('refresh', 'Reload', reload)), content),
    /** @param {Params} params */
    show(params) {
      order.value = params.order === 'slowest' ? 'slowest' : 'newest';
      reload();
    },
  };
}

/** @param {Reply[]} entry */
const row = ([, time, took, args, address, name]) => [
  moment(1000 * number(time)),
  h('strong', {}, micros(number(took))),
  show(encode(items(args).map(({text}) => toWord(text)).join(' ')), {most: 600}),
  h('div', {class: 'id'}, decode(address.text), name.text && h('small', {}, decode(name.text))),
];

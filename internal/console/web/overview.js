import {parseInfo} from './api.js';
import {Chart} from './chart.js';
import {fill, h, styled} from './dom.js';
import {count, micros, percent, plural, rough, size, span} from './format.js';
import {link} from './route.js';
import {sum} from './sampler.js';
import {facts, failure, heading, messageOf, table} from './widgets.js';

/** @import {Spec} from './chart.js' */
/** @import {View} from './route.js' */
/** @import {Sample, Sampler} from './sampler.js' */

/** @type {Spec[]} */
const specs = [
  {title: 'Operations', lines: [['operations', 'a second']], format: rough, least: 10},
  {title: 'Latency', lines: [['mean', 'mean'], ['p99', 'p99']], format: micros, least: 1, silence: 'No commands yet'},
  {title: 'Memory', lines: [['used', 'data'], ['resident', 'resident']], format: size, least: 1024, base: 1024},
  {title: 'Hit rate', lines: [['hitRate', 'of reads']], format: percent, least: 100, silence: 'No reads yet'},
  {title: 'Clients', lines: [['clients', 'connected'], ['blocked', 'blocked']], format: rough, least: 4},
  {title: 'Network', lines: [['sent', 'out'], ['received', 'in']], format: bytes => `${size(bytes)}/s`, least: 1024, base: 1024},
];

const recentSamples = 10;
const busiestShown = 6;

/** @type {(sampler: Sampler) => View} */
export function overviewView(sampler) {
  const charts = specs.map(spec => new Chart(spec));
  const summary = h('p');
  const alert = h('p', {class: 'banner', role: 'alert'});
  const commands = h('div');
  const server = h('div');
  const element = h('div', {class: 'view'}, heading('Overview', summary), alert,
    h('div', {class: 'charts'}, ...charts.map(chart => chart.element)),
    h('div', {class: 'panels'},
      h('section', {class: 'card'}, h('h2', {}, 'Busiest commands'), commands),
      h('section', {class: 'card'}, h('h2', {}, 'Server'), server)));

  function show() {
    if (element.hidden) return;
    if (sampler.denied) return fill(element, heading('Overview'), failure(sampler.error));
    const info = sampler.latest?.info;
    alert.textContent = sampler.error ? `${messageOf(sampler.error)} Trying again.` : info ? trouble(info) : '';
    element.classList.toggle('stale', Boolean(sampler.error));
    for (const chart of charts) chart.draw(sampler.samples);
    fill(commands, busiest(sampler.samples.slice(-recentSamples)));
    if (!info) return;
    summary.textContent = `${plural(keysIn(info, 'keys'), 'key')}${info.cluster_enabled === '1' ? ' on this member' : ''} · up ${span(Number(info.uptime_in_seconds))}`;
    if (!server.contains(document.activeElement)) fill(server, describe(info));
  }
  sampler.watch(show);
  return {element, show};
}

/** @param {Record<string, string>} info */
function trouble(info) {
  if (info.loading === '1') return `Loading the data: ${percent(Number(info.loading_loaded_perc ?? 0))}.`;
  if (info.aof_last_write_status === 'err') return 'The journal cannot be written, so writes are refused. The log has the cause.';
  if (info.rdb_last_bgsave_status === 'err') return 'The last save failed. The log has the cause.';
  return info.master_link_status === 'down' ? 'This replica has lost its primary.' : '';
}

/** @type {(info: Record<string, string>, field: string) => number} */
const keysIn = (info, field) => Object.entries(info)
  .reduce((total, [name, list]) => total + (/^db\d+$/.test(name) ? Number(parseInfo(list, ',', '=')[field]) : 0), 0);

/** @param {Sample[]} samples */
function busiest(samples) {
  const seconds = samples.reduce((total, sample) => total + sample.seconds, 0);
  const usages = [...samples.at(-1)?.commands.keys() ?? []]
    .map(name => ({name, ...sum(samples.flatMap(sample => sample.commands.get(name) ?? []))}))
    .filter(({calls}) => calls > 0)
    .sort((a, b) => b.calls - a.calls);
  if (usages.length === 0) return h('p', {class: 'note'}, 'Nothing has run in the last few seconds.');
  return table(['Command', '', 'A second#', 'Mean#'], usages.slice(0, busiestShown).map(({name, calls, micros: spent}) => [
    h('code', {}, name.toUpperCase().replace('|', ' ')),
    styled(h('div', {class: 'bar'}), {'--share': calls / usages[0].calls}),
    rough(calls / seconds),
    micros(spent / calls),
  ]));
}

/** @param {Record<string, string>} info */
function roleOf(info) {
  if (info.cluster_enabled === '1') return info.role === 'master' ? 'Leader of its shard' : 'Follower';
  return info.role === 'master' ? `Primary, ${plural(Number(info.connected_slaves), 'replica')}` : `Replica of ${info.master_host}:${info.master_port}`;
}

/** @param {Record<string, string>} info */
function describe(info) {
  const limit = Number(info.maxmemory), slow = Number(info.slowlog_commands_count);
  return facts([
    ['Role', roleOf(info)],
    ['Journal', info.aof_enabled === '1' ? `On${info.aof_current_size ? `, ${size(Number(info.aof_current_size))}` : ''}` : 'Off'],
    ['Memory limit', limit ? `${size(limit)}, ${info.maxmemory_policy}` : 'None'],
    ['Keys with a deadline', count(keysIn(info, 'expires'))],
    ['Expired, evicted', `${count(Number(info.expired_keys))}, ${count(Number(info.evicted_keys))}`],
    ['Error replies', count(Number(info.total_error_replies))],
    ['Slow commands', slow ? h('a', {href: link('slowlog')}, count(slow)) : '0'],
  ]);
}

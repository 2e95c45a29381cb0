// The cluster's shards and their leaders, as this member sees them.

import {fields, good, items, number, pairs, parseInfo, run} from './api.js';
import {decode} from './bytes.js';
import {fill, h, styled} from './dom.js';
import {count, percent, plural} from './format.js';
import {empty, failure, heading, messageOf, table} from './widgets.js';

/** @import {Identity, Reply} from './api.js' */
/** @import {View} from './route.js' */
/** @import {Sampler} from './sampler.js' */

/** @typedef {{id: string, address: string, leads: boolean, health: string, offset: number}} Member */
/** @typedef {{ranges: [number, number][], slots: number, members: Member[]}} Shard */

const allSlots = 16384;
const rangesShown = 6;
const interval = 2000;

/** @type {(identity: Identity, sampler: Sampler) => View} */
export function clusterView(identity, sampler) {
  const summary = h('p');
  const content = h('div');
  const element = h('div', {class: 'view'}, heading('Cluster', summary), content);
  let timer = 0, drawn = '';

  async function show() {
    if (!identity.cluster) return fill(content, standalone(sampler.latest?.info));
    let again = true;
    try {
      const replies = (await run(0, [['CLUSTER', 'SHARDS'], ['CLUSTER', 'INFO'], ['CLUSTER', 'MYID']])).map(good);
      // Drawing only what has changed lets an address be selected.
      if (drawn !== (drawn = JSON.stringify(replies[0]) + parseInfo(replies[1].text).cluster_state)) draw(replies);
    } catch (error) {
      again = !messageOf(error).startsWith('NOPERM');
      drawn = summary.textContent = '';
      fill(content, failure(error));
    }
    clearTimeout(timer);
    if (again) timer = setTimeout(() => element.hidden || show(), interval);
  }

  /** @param {Reply[]} replies */
  function draw([list, info, self]) {
    const shards = items(list).map(toShard).sort((a, b) => (a.ranges[0]?.[0] ?? allSlots) - (b.ranges[0]?.[0] ?? allSlots));
    const owned = shards.reduce((total, shard) => total + shard.slots, 0);
    summary.textContent = owned === 0 ? '' : `${plural(shards.length, 'shard')} · ${plural(shards.flatMap(shard => shard.members).length, 'member')}`;
    if (owned === 0) return fill(content, h('section', {class: 'card'},
      empty('cluster', 'No slot has an owner yet', 'This member is waiting for ', h('code', {}, 'riffle cluster create'), '.')));
    fill(content,
      parseInfo(info.text).cluster_state !== 'ok' && h('p', {class: 'banner'}, 'Some slots are not being served.'),
      h('section', {class: 'card'}, h('h2', {}, owned === allSlots ? 'Slots' : `Only ${count(owned)} of ${count(allSlots)} slots have an owner`), slotMap(shards)),
      h('div', {class: 'shards'}, ...shards.map((shard, i) => shardCard(shard, i, self.text))));
  }
  return {element, show};
}

/** @type {(reply: Reply) => Shard} */
function toShard(reply) {
  const {slots, nodes} = fields(reply);
  /** @type {[number, number][]} */
  const ranges = pairs(slots).map(([first, last]) => [number(first), number(last)]);
  const members = items(nodes).map(fields).map(node => ({
    id: node.id?.text ?? '',
    address: `${decode(node.endpoint?.text || node.ip?.text || '')}:${(node.port ?? node['tls-port'])?.text}`,
    leads: node.role?.text === 'master',
    health: node.health?.text ?? '',
    offset: number(node['replication-offset']),
  }));
  members.sort((a, b) => a.address.localeCompare(b.address, 'en', {numeric: true}));
  return {ranges, members, slots: ranges.reduce((total, [first, last]) => total + last - first + 1, 0)};
}

/** The golden angle keeps any number of shards apart.
 * @param {number} index */
const colour = index => ({'--hue': 190 + 137.5 * index});

/** @param {Shard[]} shards */
const slotMap = shards => h('div', {class: 'slots'}, ...shards.flatMap((shard, i) => shard.ranges.map(([first, last]) =>
  styled(h('span', {title: `Shard ${i + 1}: ${first}–${last}`}), {...colour(i), '--from': first / allSlots, '--share': (last - first + 1) / allSlots}))));

/** @type {(shard: Shard, index: number, self: string) => HTMLElement} */
function shardCard({ranges, slots, members}, index, self) {
  const listed = ranges.slice(0, rangesShown).map(([first, last]) => first === last ? first : `${first}–${last}`).join(', ');
  // For the sake of clients, a shard without a majority still names a primary.
  const online = members.filter(({health}) => health === 'online');
  const led = online.some(({leads}) => leads) && 2 * online.length > members.length;
  return styled(h('section', {class: 'card shard'},
    h('header', {}, h('h2', {}, `Shard ${index + 1}`), !led && h('span', {class: 'problem'}, 'No leader'), h('small', {}, `${percent(100 * slots / allSlots)} of slots`)),
    h('p', {}, listed || 'No slots', ranges.length > rangesShown && ` and ${plural(ranges.length - rangesShown, 'more range')}`),
    table(['Member', 'Role', 'Offset#'], members.map(({id, address, leads, health, offset}) => [
      h('div', {class: 'member', 'data-health': health, title: `${id} is ${health}`}, h('code', {}, address), id === self && h('small', {}, 'here')),
      health !== 'online' ? h('span', {class: 'problem'}, health === 'loading' ? 'Loading' : 'Unreachable') : leads && led ? h('strong', {}, 'Leader') : 'Follower',
      count(offset),
    ]))), colour(index));
}

/** @param {Record<string, string> | undefined} info */
function standalone(info) {
  const role = !info ? '' : info.role === 'master'
    ? `It is a primary with ${plural(Number(info.connected_slaves), 'replica')}. `
    : `It is a replica of ${info.master_host}:${info.master_port}. `;
  return h('section', {class: 'card'},
    empty('cluster', 'This server is not in a cluster', role, 'To try one on this machine, run ', h('code', {}, 'riffle cluster dev'), '.'));
}

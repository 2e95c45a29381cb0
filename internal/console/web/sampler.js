// Reads the server's counters every second, and turns their changes into rates.

import {failed, fields, good, number, pairs, parseInfo, run} from './api.js';
import {messageOf} from './widgets.js';

/** @import {Reply} from './api.js' */

const interval = 1000;
const patience = 5000;
const keptMillis = 5 * 60_000;

// What the console itself sends each second, which would keep an idle server from looking idle.
const ownCommands = new Set(['hello', 'info', 'latency|histogram', 'cluster|shards', 'cluster|info', 'cluster|myid']);

/** @typedef {{calls: number, micros: number}} Usage */

/**
 * The counters at one moment.
 * @typedef {object} Reading
 * @property {number} time
 * @property {Record<string, string>} info
 * @property {Map<string, Usage>} commands
 * @property {Map<number, number>} buckets Calls, by the microseconds at which their bucket ends.
 */

/**
 * What happened between two readings. NaN means that nothing is known.
 * @typedef {object} Sample
 * @property {number} time
 * @property {number} seconds
 * @property {Map<string, Usage>} commands
 * @property {Record<Measure, number>} values
 */

/** @typedef {'operations' | 'mean' | 'p99' | 'used' | 'resident' | 'hitRate' | 'clients' | 'blocked' | 'received' | 'sent'} Measure */

export class Sampler {
  /** @type {Sample[]} */
  samples = [];
  /** @type {Reading | undefined} */
  latest;
  /** @type {unknown} Why the last reading failed, if it did. */
  error;
  state = 'Connecting';
  #histograms = true;
  /** @type {(() => unknown)[]} */
  #watchers = [];

  constructor() {
    this.#poll();
  }

  /** @param {() => unknown} watcher Called after each attempt to read. */
  watch(watcher) {
    this.#watchers.push(watcher);
  }

  async #poll() {
    if (!document.hidden || !this.latest) await this.read();
    // To keep asking for what is denied would flood the ACL log.
    if (!this.denied) setTimeout(() => this.#poll(), interval);
  }

  get denied() {
    return messageOf(this.error).startsWith('NOPERM');
  }

  async read() {
    try {
      const commands = [['INFO', 'default', 'commandstats'], ...this.#histograms ? [['LATENCY', 'HISTOGRAM']] : []];
      const [info, histograms] = await run(0, commands, AbortSignal.timeout(patience));
      if (histograms && failed(histograms) && histograms.text.startsWith('NOPERM')) this.#histograms = false;
      this.#add(toReading(good(info), histograms));
      this.error = undefined;
      this.state = this.latest?.info.loading === '1' ? 'Loading' : 'Connected';
    } catch (error) {
      this.error = error;
      this.state = this.denied ? 'Connected' : 'No answer';
    }
    for (const watcher of this.#watchers) watcher();
  }

  /** @param {Reading} reading */
  #add(reading) {
    const before = this.latest;
    this.latest = reading;
    if (!before || before.info.run_id !== reading.info.run_id) return;
    this.samples = [...this.samples.filter(({time}) => time > reading.time - keptMillis), compare(before, reading)];
  }
}

/** @type {(reply: Reply, histograms: Reply | undefined) => Reading} */
function toReading(reply, histograms) {
  const info = parseInfo(reply.text);
  /** @type {Reading} */
  const reading = {time: Date.now(), info, commands: new Map(), buckets: new Map()};
  for (const [field, list] of Object.entries(info)) {
    const name = field.replace(/^cmdstat_/, '');
    if (name === field || ownCommands.has(name)) continue;
    const {calls, usec} = parseInfo(list, ',', '=');
    reading.commands.set(name, {calls: Number(calls), micros: Number(usec)});
  }
  for (const [name, histogram] of pairs(histograms)) {
    let below = 0;
    for (const [end, calls] of ownCommands.has(name.text) ? [] : pairs(fields(histogram).histogram_usec)) {
      reading.buckets.set(number(end), (reading.buckets.get(number(end)) ?? 0) + number(calls) - below);
      below = number(calls);
    }
  }
  return reading;
}

/** A counter that has fallen was reset.
 * @type {(before: number | undefined, after: number) => number} */
const rise = (before = 0, after) => after >= before ? after - before : after;

/** @type {(before: Reading, after: Reading) => Sample} */
function compare(before, after) {
  const seconds = Math.max(after.time - before.time, 1) / 1000;
  /** @param {string} field */
  const change = field => rise(Number(before.info[field]), Number(after.info[field]));
  const commands = new Map(Array.from(after.commands, ([name, {calls, micros}]) =>
    [name, {calls: rise(before.commands.get(name)?.calls, calls), micros: rise(before.commands.get(name)?.micros, micros)}]));
  const {calls, micros} = sum(commands.values());
  const hits = change('keyspace_hits');
  return {time: after.time, seconds, commands, values: {
    operations: calls / seconds,
    mean: calls ? micros / calls : NaN,
    p99: percentile(Array.from(after.buckets, ([end, calls]) => [end, rise(before.buckets.get(end), calls)]), 0.99),
    used: Number(after.info.used_memory),
    resident: Number(after.info.used_memory_rss),
    hitRate: 100 * hits / (hits + change('keyspace_misses')),
    clients: Number(after.info.connected_clients) - 1, // One is this reading's.
    blocked: Number(after.info.blocked_clients),
    received: change('total_net_input_bytes') / seconds,
    sent: change('total_net_output_bytes') / seconds,
  }};
}

/** @type {(usages: Iterable<Usage>) => Usage} */
export const sum = usages => [...usages].reduce((a, b) => ({calls: a.calls + b.calls, micros: a.micros + b.micros}), {calls: 0, micros: 0});

/** Takes the calls of a bucket to be spread evenly over it.
 * @type {(buckets: [end: number, calls: number][], fraction: number) => number} */
function percentile(buckets, fraction) {
  let rank = fraction * buckets.reduce((total, [, calls]) => total + calls, 0);
  for (const [end, calls] of buckets.sort(([a], [b]) => a - b)) {
    const start = end > 1 ? end / 2 : 0;
    if (calls > 0 && rank <= calls) return start + (end - start) * rank / calls;
    rank -= calls;
  }
  return NaN;
}

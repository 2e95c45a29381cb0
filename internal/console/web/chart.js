// A line chart of the latest samples.

import {fill, h, svg} from './dom.js';
import {clock, span} from './format.js';

/** @import {Measure, Sample} from './sampler.js' */

/**
 * @typedef {object} Spec
 * @property {string} title
 * @property {[Measure, label: string][]} lines The first is the headline.
 * @property {(value: number) => string} format
 * @property {number} least The lowest that the top of the scale may be.
 * @property {number} [base] 1024 for bytes.
 * @property {string} [silence] What it means when there are no values.
 */

const margin = {left: 58, right: 2, top: 8, bottom: 20};
const shortestMillis = 30_000;
const gapMillis = 4000;

/** Returns a round number of at least value, whose half is round too.
 * @type {(value: number, base: number) => number} */
function roundUp(value, base) {
  const unit = base ** Math.floor(Math.log(value) / Math.log(base));
  const power = 10 ** Math.floor(Math.log10(value / unit));
  const round = power * ([1, 2, 3, 4, 6, 8].find(step => step * power * unit >= value) ?? 10);
  return (round < 1000 ? round : base) * unit;
}

/** Returns the runs of points that are to be joined.
 * @type {(samples: Sample[], measure: Measure) => Sample[][]} */
function unbroken(samples, measure) {
  /** @type {Sample[][]} */
  const runs = [];
  samples.forEach((sample, i) => {
    const previous = samples[i - 1];
    if (Number.isNaN(sample.values[measure])) return;
    if (previous && !Number.isNaN(previous.values[measure]) && sample.time - previous.time < gapMillis) runs.at(-1)?.push(sample);
    else runs.push([sample]);
  });
  return runs;
}

export class Chart {
  #spec;
  /** @type {Sample[]} */
  #samples = [];
  /** @type {number | undefined} Where the pointer is, in pixels. */
  #pointer;
  #legend = h('div', {class: 'legend'});
  #when = h('time');
  /** @type {HTMLElement} */
  #plot = h('div', {
    class: 'plot',
    pointermove: event => this.#point(event.clientX - this.#plot.getBoundingClientRect().left),
    pointerleave: () => this.#point(undefined),
  });

  /** @param {Spec} spec */
  constructor(spec) {
    this.#spec = spec;
    this.element = h('section', {class: 'card chart'}, h('header', {}, h('h2', {}, spec.title), this.#when), this.#legend, this.#plot);
    new ResizeObserver(() => this.draw(this.#samples)).observe(this.#plot);
  }

  /** @param {number | undefined} x */
  #point(x) {
    this.#pointer = x;
    this.draw(this.#samples);
  }

  /** @param {Sample[]} samples */
  draw(samples) {
    this.#samples = samples;
    const {title, lines, format, least, base = 1000, silence} = this.#spec;
    const right = this.#plot.clientWidth - margin.right, floor = this.#plot.clientHeight - margin.bottom;
    if (floor < 0) return;
    const end = samples.at(-1)?.time ?? 0;
    const millis = Math.max(end - (samples[0]?.time ?? 0), shortestMillis), past = span(Math.round(millis / 5000) * 5);
    const known = lines.flatMap(([measure]) => samples.map(({values}) => values[measure])).filter(Number.isFinite);
    const top = roundUp(Math.max(least, ...known), base);
    /** @param {number} time */
    const x = time => right - (right - margin.left) * (end - time) / millis;
    /** @param {number} value */
    const y = value => floor - (floor - margin.top) * value / top;

    const pointer = this.#pointer;
    const pointed = pointer === undefined ? undefined : samples.toSorted((a, b) => Math.abs(x(a.time) - pointer) - Math.abs(x(b.time) - pointer))[0];
    this.#describe(pointed ?? samples.at(-1));
    this.#when.textContent = pointed ? clock(pointed.time) : '';

    const grid = [0, top / 2, top].flatMap(value => [
      svg('line', {x1: margin.left, x2: right, y1: y(value), y2: y(value)}),
      svg('text', {x: margin.left - 8, y: y(value) + 4, 'text-anchor': 'end'}, value ? format(value) : '0'),
    ]);
    const curves = lines.flatMap(([measure], i) => unbroken(samples, measure).flatMap(run => {
      const d = `M${run.map(({time, values}) => `${x(time).toFixed(1)} ${y(values[measure]).toFixed(1)}`).join('L')}h0`;
      return [svg('path', {class: `line series${i}`, d}), i === 0 && svg('path', {class: 'area', d: `${d}V${floor}H${x(run[0].time)}z`})];
    }));
    fill(this.#plot, svg('svg', {role: 'img', 'aria-label': `${title} over the last ${past}`},
      ...grid, ...curves.reverse(),
      svg('text', {x: margin.left, y: floor + 16}, `${past} ago`),
      svg('text', {x: right, y: floor + 16, 'text-anchor': 'end'}, 'now'),
      pointed && svg('line', {class: 'cursor', x1: x(pointed.time), x2: x(pointed.time), y1: margin.top, y2: floor}),
      known.length === 0 && samples.length > 0 && svg('text', {x: (margin.left + right) / 2, y: y(top * 0.75) + 4, 'text-anchor': 'middle'}, silence)));
  }

  /** @param {Sample | undefined} sample */
  #describe(sample) {
    fill(this.#legend, ...this.#spec.lines.map(([measure, label], i) => {
      const value = sample?.values[measure] ?? NaN;
      return h('span', {class: `series${i}`}, h('strong', {}, Number.isFinite(value) ? this.#spec.format(value) : '–'), label);
    }));
  }
}

// Completion and syntax for the prompt, from the server's own account of its commands.

import {fields, items, run} from './api.js';
import {h} from './dom.js';

/** @import {Command, Reply} from './api.js' */
/** @import {Child} from './dom.js' */

const mostSuggested = 12;

/** A user who may not ask goes without hints.
 * @param {Command} command */
const ask = command => run(0, [command]).then(([reply]) => reply, () => undefined);

/** @param {string} line */
const normal = line => line.trimStart().replace(/\s+/g, ' ').toUpperCase();

export class Hints {
  /** @type {string[]} Such as "GET" and "CONFIG SET". */
  #names = [];
  #listed = ask(['COMMAND', 'LIST']).then(reply => {
    this.#names = items(reply).map(({text}) => normal(text.replace('|', ' '))).sort();
  });
  /** @type {Map<string, Promise<Reply | undefined>>} */
  #docs = new Map();

  /** Returns the names that line could become, by finishing its last word.
   * @param {string} line */
  #candidates(line) {
    const typed = normal(line);
    return typed ? this.#names.filter(name => name.startsWith(typed) && !name.includes(' ', typed.length)) : [];
  }

  /** Returns line, extended as far as its candidates agree.
   * @param {string} line */
  complete(line) {
    const names = this.#candidates(line);
    if (names.length < 2) return names.length ? `${names[0]} ` : line;
    const [first] = names, last = names[names.length - 1];
    const shared = [...`${first} `].findIndex((letter, i) => letter !== last[i]);
    return shared > normal(line).length ? first.slice(0, shared) : line;
  }

  /** @type {(line: string) => Promise<Child[]>} */
  async describe(line) {
    await this.#listed;
    const name = this.#names.findLast(name => `${normal(line)} `.startsWith(`${name} `));
    const candidates = this.#candidates(line);
    if (!name || candidates.length > 0 && !candidates.includes(name)) {
      return [h('code', {}, candidates.slice(0, mostSuggested).join('   '), candidates.length > mostSuggested && '   …')];
    }
    if (!this.#docs.has(name)) this.#docs.set(name, ask(['COMMAND', 'DOCS', name.replace(' ', '|')]));
    const docs = fields(items(await this.#docs.get(name))[1]);
    return [h('code', {}, h('b', {}, name), ' ', items(docs.arguments).map(syntax).join(' ')), docs.summary?.text];
  }
}

/** @type {(argument: Reply) => string} */
function syntax(argument) {
  const {name, type, token, flags, arguments: parts} = fields(argument);
  /** @param {string} flag */
  const is = flag => items(flags).some(({text}) => text === flag);
  const choice = type?.text === 'oneof';
  let text = type?.text === 'pure-token' ? '' : parts ? items(parts).map(syntax).join(choice ? '|' : ' ') : name?.text ?? '';
  if (is('multiple')) text += ' …';
  text = [token?.text, text].filter(Boolean).join(' ');
  return is('optional') ? `[${text}]` : text;
}

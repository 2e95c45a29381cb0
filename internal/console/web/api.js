// Talks to the server. Arguments and the text of replies are bytes: see bytes.js.

import {decode} from './bytes.js';

/**
 * @typedef {object} Reply
 * @property {string} kind RESP3's type byte.
 * @property {string} text
 * @property {Reply[]} [items] In a map, keys and values alternate.
 * @property {number} [omitted] How many bytes or items were left off the end.
 */
/** @typedef {{user: string, signedIn: boolean, version: string, cluster: boolean, databases: number}} Identity */
/** @typedef {(string | number)[]} Command */

export class Refusal extends Error {
  /**
   * @param {string} message
   * @param {number} status
   */
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

/** @type {(method: string, path: string, body?: object, signal?: AbortSignal) => Promise<any>} */
export async function request(method, path, body, signal) {
  const response = await fetch(`api/${path}`, {method, signal, body: JSON.stringify(body), headers: {'Content-Type': 'application/json'}})
    .catch(() => Promise.reject(new Error('The server is not answering.')));
  // Starting over asks for a password, and leaves none of the old user's data behind.
  if (response.status === 401 && path !== 'session') location.reload();
  if (!response.ok) throw new Refusal((await response.text()).trim(), response.status);
  return response.status === 204 ? undefined : response.json();
}

/** Runs commands, any of whose replies may be an error.
 * @type {(db: number, commands: Command[], signal?: AbortSignal) => Promise<Reply[]>} */
export const run = (db, commands, signal) => request('POST', 'run', {db, commands: commands.map(args => args.map(String))}, signal);

/** @param {Reply} reply */
export const failed = reply => reply.kind === '-';

/** Throws if the reply is an error.
 * @param {Reply} reply */
export function good(reply) {
  if (failed(reply)) throw new Error(decode(reply.text));
  return reply;
}

/** @param {Reply | undefined} reply */
export const items = reply => reply?.items ?? [];

/** @param {Reply | undefined} reply */
export const number = reply => reply && !failed(reply) && reply.kind !== '_' ? Number(reply.text) : NaN;

/** @type {(reply: Reply | undefined) => [Reply, Reply][]} */
export const pairs = reply => items(reply).flatMap((item, i, all) => i % 2 ? [[all[i - 1], item]] : []);

/** @type {(reply: Reply | undefined) => Record<string, Reply | undefined>} */
export const fields = reply => Object.fromEntries(pairs(reply).map(([name, value]) => [name.text, value]));

/** Reads the text of INFO, or with "," and "=" one of its lists.
 * @type {(text: string, between?: string, assignment?: string) => Record<string, string>} */
export const parseInfo = (text, between = '\r\n', assignment = ':') => Object.fromEntries(text.split(between).flatMap(line => {
  const at = line.indexOf(assignment);
  return at < 0 ? [] : [[line.slice(0, at), line.slice(at + 1)]];
}));

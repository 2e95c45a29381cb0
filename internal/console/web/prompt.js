// The command prompt: a terminal for one connection.

import {request} from './api.js';
import {fill, h} from './dom.js';
import {Hints} from './hints.js';
import {renderReply} from './reply.js';
import {heading} from './widgets.js';

/** @import {Reply} from './api.js' */
/** @import {View} from './route.js' */

const keptBlocks = 500;
const keptLines = 200;
const signedOut = 4401;
const upgradeRequired = 426;
const secret = /^(\s*(?:auth|(?:hello|migrate)(?=.*\sauth)|acl\s+setuser\s+\S+|config\s+set(?=.*(?:pass|auth|secret))))\s.*$/is;
const streaming = /^\s*(?:[ps]?subscribe|monitor)\b/i;

/** @returns {View} */
export function promptView() {
  const prompt = new Prompt();
  return {element: prompt.element, show: () => prompt.input.focus()};
}

class Prompt {
  /** @type {Promise<WebSocket> | undefined} Made by the first line after each hang-up. */
  #socket;
  #listening = false;
  /** @type {string[]} */
  #history = [];
  #recalled = 0;
  #hints = new Hints();
  #hint = h('div', {class: 'hint'});
  #log = h('div', {class: 'log', role: 'log', tabindex: 0}, welcome());
  #stop = h('button', {type: 'button', hidden: true, click: () => this.#interrupt()}, 'Stop');
  input = h('input', {
    'aria-label': 'Command', autocomplete: 'off', autocapitalize: 'off', spellcheck: 'false',
    keydown: event => this.#onKey(event), input: () => this.#showHint(),
  });
  element = h('div', {class: 'view fills'},
    heading('Prompt', h('p'), h('button', {click: () => fill(this.#log)}, 'Clear')),
    h('section', {class: 'card terminal'}, this.#log,
      h('form', {submit: event => this.#submit(event)}, this.input, this.#stop), this.#hint));

  /** @param {SubmitEvent} event */
  async #submit(event) {
    event.preventDefault();
    const line = this.input.value, shown = line.replace(secret, '$1 ••••');
    if (!line.trim()) return;
    if (line === shown && line !== this.#history.at(-1)) this.#history = [...this.#history.slice(-keptLines), line];
    this.#recall(this.#history.length);
    this.#print(h('div', {class: 'typed'}, shown));
    this.#log.scrollTop = this.#log.scrollHeight;
    this.#listening ||= streaming.test(line);
    this.#stop.hidden = false;
    (await (this.#socket ??= this.#connect())).send(line);
  }

  #connect() {
    const url = new URL('api/prompt', location.href);
    url.protocol = url.protocol.replace('http', 'ws');
    const socket = new WebSocket(url);
    let accepted = false;
    /** @type {Promise<WebSocket>} */
    const opened = new Promise(resolve => socket.onopen = () => (accepted = true, resolve(socket)));
    socket.onmessage = ({data}) => this.#socket === opened && this.#receive(JSON.parse(data));
    socket.onclose = async ({code}) => {
      const remark = accepted ? 'The connection closed. The next command opens a new one.' : `Nothing was sent. ${await whyRefused()}`;
      if (code === signedOut) location.reload();
      else if (this.#socket === opened) this.#forget(remark);
    };
    return opened;
  }

  /** @param {Reply} reply */
  #receive(reply) {
    if (reply.kind === '-' && this.#log.lastElementChild?.matches('.typed') && streaming.test(this.#log.lastElementChild.textContent)) this.#listening = false;
    this.#stop.hidden = !this.#listening;
    this.#print(renderReply(reply));
  }

  #interrupt() {
    this.#socket?.then(socket => socket.close());
    this.#forget('Stopped. The next command opens a new connection, on database 0.');
    this.input.focus();
  }

  /** @param {string} remark */
  #forget(remark) {
    this.#socket = undefined;
    this.#listening = false;
    this.#stop.hidden = true;
    this.#print(renderReply({kind: 'i', text: remark}));
  }

  /** Follows the output, unless the reader has scrolled back.
   * @param {HTMLElement} block */
  #print(block) {
    const log = this.#log, following = log.scrollHeight - log.scrollTop - log.clientHeight < 40;
    log.append(block);
    while (log.childElementCount > keptBlocks) log.firstElementChild?.remove();
    if (following) log.scrollTop = log.scrollHeight;
  }

  /** @param {number} index */
  #recall(index) {
    this.#recalled = Math.min(Math.max(index, 0), this.#history.length);
    this.input.value = this.#history[this.#recalled] ?? '';
    this.#showHint();
  }

  async #showHint() {
    const line = this.input.value, hint = await this.#hints.describe(line);
    if (line === this.input.value) fill(this.#hint, ...hint);
  }

  /** @param {KeyboardEvent} event */
  #onKey(event) {
    const {value, selectionStart, selectionEnd} = this.input;
    const completed = this.#hints.complete(value);
    if (event.key === 'ArrowUp') this.#recall(this.#recalled - 1);
    else if (event.key === 'ArrowDown') this.#recall(this.#recalled + 1);
    else if (event.key === 'Tab' && !event.shiftKey && completed !== value) this.input.value = completed, this.#showHint();
    else if (event.ctrlKey && event.key === 'l') fill(this.#log);
    else if (event.ctrlKey && event.key === 'c' && selectionStart === selectionEnd && !this.#stop.hidden) this.#interrupt();
    else return;
    event.preventDefault();
  }
}

/** A browser hides why a WebSocket was refused, but a plain request gets the same answer. */
const whyRefused = () => request('GET', 'prompt').catch(({status, message}) => status === upgradeRequired ? 'No WebSocket could be opened.' : message);

const welcome = () => h('p', {class: 'welcome'},
  'Commands run as your user, quoted as in redis-cli. ', h('kbd', {}, 'Tab'), ' completes, ', h('kbd', {}, '↑'), ' recalls, and ',
  h('kbd', {}, 'Ctrl+C'), ' stops a blocked command or a subscription.');

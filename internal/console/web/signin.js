import {request} from './api.js';
import {h} from './dom.js';
import {messageOf} from './widgets.js';

/**
 * @param {string} reason Why the form is shown, if that is not plain.
 * @param {boolean} optional Whether the console can be used without it.
 */
export function signInForm(reason, optional) {
  const user = h('input', {name: 'user', placeholder: 'default', autocomplete: 'username', autocapitalize: 'off', spellcheck: 'false'});
  const password = h('input', {name: 'password', type: 'password', autocomplete: 'current-password'});
  const problem = h('p', {class: 'problem', role: 'alert'}, reason);

  /** @param {SubmitEvent} event */
  async function submit(event) {
    event.preventDefault();
    try {
      await request('POST', 'session', {user: user.value, password: password.value});
      location.reload();
    } catch (error) {
      const message = messageOf(error);
      problem.textContent = message.startsWith('WRONGPASS') ? 'Wrong password, or no such user.' : message;
      password.select();
    }
  }

  queueMicrotask(() => user.focus());
  return h('form', {class: 'card signin', submit},
    h('img', {src: 'icon.svg', alt: ''}),
    h('h1', {}, 'Sign in to Riffle'),
    h('p', {}, location.host),
    h('label', {}, 'User', user),
    h('label', {}, 'Password', password),
    problem,
    h('button', {class: 'primary'}, 'Sign in'),
    optional && h('button', {type: 'button', class: 'link', click: () => location.reload()}, 'Cancel'),
    !isSecureContext && h('p', {}, 'This connection is not encrypted.'));
}

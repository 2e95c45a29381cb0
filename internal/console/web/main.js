// The frame around the views.

import {Refusal, request} from './api.js';
import {clusterView} from './cluster.js';
import {fill, h, icon} from './dom.js';
import {keysView} from './keys.js';
import {overviewView} from './overview.js';
import {promptView} from './prompt.js';
import {current, link} from './route.js';
import {Sampler} from './sampler.js';
import {signInForm} from './signin.js';
import {slowlogView} from './slowlog.js';
import {facts, failure, iconButton, openDialog} from './widgets.js';

/** @import {Identity} from './api.js' */
/** @import {Icon} from './dom.js' */
/** @import {View} from './route.js' */

const themes = ['system', 'light', 'dark'];

/** @param {string} theme */
function setTheme(theme) {
  document.documentElement.dataset.theme = localStorage.theme = theme;
}

function themeButton() {
  const button = iconButton('theme', `Theme: ${localStorage.theme}`, () => {
    setTheme(themes[(themes.indexOf(localStorage.theme) + 1) % themes.length]);
    button.title = button.ariaLabel = `Theme: ${localStorage.theme}`;
  });
  return button;
}

function showShortcuts() {
  openDialog('Keyboard', facts([
    ['1 to 5', 'Go to a view'],
    ['/', 'Find keys by prefix'],
    ['↑ ↓ ← → Enter', 'Move in the tree, and open a key'],
    ['[ and ]', 'Turn the page of a value'],
    ['Tab', 'Complete a command'],
    ['Ctrl+C', 'Stop a blocked command or a subscription'],
    ['Ctrl+L', 'Clear the prompt'],
    ['Esc', 'Leave a field'],
  ]));
}

/** Presses whatever on screen has the key as its shortcut.
 * @param {KeyboardEvent} event */
function onKey(event) {
  const target = /** @type {HTMLElement} */ (event.target);
  if (target.matches('input, select, dialog, dialog *')) {
    if (event.key === 'Escape') target.blur();
    return;
  }
  if (event.metaKey || (event.ctrlKey || event.altKey) && !event.getModifierState('AltGraph')) return;
  const control = [...document.querySelectorAll(`[aria-keyshortcuts="${CSS.escape(event.key)}"]`)].find(e => !e.closest('[hidden]'));
  if (!(control instanceof HTMLElement)) return;
  event.preventDefault();
  if (!(control instanceof HTMLInputElement)) return control.click();
  control.focus();
  control.select();
}

/** @param {Identity} identity */
function account(identity) {
  const signOut = () => request('DELETE', 'session').finally(() => location.reload());
  const signIn = () => fill(document.body, signInForm('', true));
  return h('div', {class: 'account'}, h('span', {title: 'Your user'}, identity.user),
    identity.signedIn ? h('button', {class: 'link', click: signOut}, 'Sign out') : h('button', {class: 'link', click: signIn}, 'Sign in'));
}

/** @param {Identity} identity */
function openConsole(identity) {
  const sampler = new Sampler();
  /** @type {{name: Icon, title: string, make: () => View, view?: View}[]} */
  const pages = [
    {name: 'overview', title: 'Overview', make: () => overviewView(sampler)},
    {name: 'keys', title: 'Keys', make: () => keysView(identity, sampler)},
    {name: 'prompt', title: 'Prompt', make: promptView},
    {name: 'slowlog', title: 'Slow log', make: slowlogView},
    {name: 'cluster', title: 'Cluster', make: () => clusterView(identity, sampler)},
  ];
  const tabs = pages.map(({name, title}, i) => h('a', {href: link(name), 'aria-keyshortcuts': i + 1, title}, icon(name), h('span', {}, title)));
  const main = h('main');
  const state = h('div', {class: 'state', role: 'status'});
  const help = iconButton('keyboard', 'Keyboard shortcuts', showShortcuts);
  help.ariaKeyShortcuts = '?';
  fill(document.body,
    h('aside', {},
      h('div', {class: 'brand'}, h('img', {src: 'icon.svg', alt: ''}), h('strong', {}, 'Riffle'), h('small', {}, identity.version)),
      h('nav', {}, ...tabs),
      h('footer', {}, state, account(identity), h('div', {}, themeButton(), help))),
    main);
  sampler.watch(() => {
    if (state.dataset.state !== sampler.state) state.textContent = state.dataset.state = sampler.state;
  });

  // Views stay alive while hidden, so that each is found as it was left.
  function route() {
    const {view, params} = current();
    const page = pages.find(({name}) => name === view) ?? pages[0];
    const returning = page.view?.element.hidden === true;
    if (!page.view) main.append((page.view = page.make()).element);
    pages.forEach((other, i) => {
      if (other.view) other.view.element.hidden = other !== page;
      tabs[i].ariaCurrent = other === page ? 'page' : null;
      if (other === page) tabs[i].href = link(page.name, params);
    });
    document.title = `${page.title} · Riffle · ${location.host}`;
    page.view.show(params, returning);
  }
  addEventListener('hashchange', route);
  addEventListener('keydown', onKey);
  route();
}

setTheme(localStorage.theme ?? themes[0]);
request('GET', 'session').then(openConsole, error => {
  if (error instanceof Refusal && error.status === 401) fill(document.body, signInForm(error.message.startsWith('NOAUTH') ? '' : error.message, false));
  else fill(document.body, failure(error, () => location.reload()));
});

// Builds elements. A string always becomes text, never markup.

/** @typedef {Node | string | false | null | undefined} Child */
/** @typedef {Record<string, string | number | boolean | undefined | ((event: any) => void)>} Attributes */

/**
 * @template {Element} E
 * @param {E} element
 * @param {Attributes} attributes A function listens to the event of that name.
 * @param {Child[]} children
 */
function build(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === 'function') element.addEventListener(name, value);
    else if (value !== undefined && value !== false) element.setAttribute(name, value === true ? '' : String(value));
  }
  fill(element, ...children);
  return element;
}

/** @type {<K extends keyof HTMLElementTagNameMap>(tag: K, attributes?: Attributes, ...children: Child[]) => HTMLElementTagNameMap[K]} */
export const h = (tag, attributes = {}, ...children) => build(document.createElement(tag), attributes, children);

/** @type {(tag: string, attributes?: Attributes, ...children: Child[]) => SVGElement} */
export const svg = (tag, attributes = {}, ...children) =>
  build(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);

/** @type {(element: Element, ...children: Child[]) => void} */
export const fill = (element, ...children) =>
  element.replaceChildren(...children.filter(child => child !== false && child !== null && child !== undefined));

/**
 * Sets a property for the style sheet, which the content policy forbids an attribute to do.
 * @template {HTMLElement} E
 * @param {E} element
 * @param {Record<string, string | number>} properties
 */
export function styled(element, properties) {
  for (const [name, value] of Object.entries(properties)) element.style.setProperty(name, String(value));
  return element;
}

const icons = {
  overview: 'M3 12h4l3-8 4 16 3-8h4',
  keys: 'M4 4h7v5H4zM13 15h7v5h-7zM7.5 9v8.5H13',
  prompt: 'M5 7l5 5-5 5M13 18h7',
  slowlog: 'M12 21a8 8 0 1 0 0-16 8 8 0 0 0 0 16zM12 9v4l3 2M9 2h6',
  cluster: 'M9 3h6v6H9zM3 15h6v6H3zM15 15h6v6h-6zM12 9v3M6 15v-3h12v3',
  chevron: 'M9 6l6 6-6 6',
  first: 'M17 6l-6 6 6 6M7 6v12',
  previous: 'M15 6l-6 6 6 6',
  last: 'M7 6l6 6-6 6M17 6v12',
  refresh: 'M20 12a8 8 0 1 1-3-6.2M18 2v5h-5',
  copy: 'M9 9h11v11H9zM5 15H4V4h11v1',
  theme: 'M12 21a9 9 0 1 0 0-18 9 9 0 0 0 0 18zM12 3v18M12 9l6-3M12 15l8-5',
  keyboard: 'M3 6h18v12H3zM7 10h1M11.5 10h1M16 10h1M8 14h8',
  close: 'M6 6l12 12M18 6L6 18',
  warning: 'M12 4L2 20h20zM12 10v4M12 17v.5',
};

/** @typedef {keyof typeof icons} Icon */

/** @param {Icon} name */
export const icon = name => svg('svg', {class: 'icon', viewBox: '0 0 24 24', 'aria-hidden': 'true'}, svg('path', {d: icons[name]}));

// Views describe the page as plain objects, and patch() changes only what differs. Nodes that stay
// keep their scroll, selection and focus; and since no markup is ever parsed, text stays text.

const SVG = "http://www.w3.org/2000/svg";

/** The attributes that each element was last given. @type {WeakMap<Node, Attributes>} */
const given = new WeakMap();

/**
 * @param {string} selector A tag's name with any classes: "a.button.quiet".
 * @param {Attributes} attributes `key` identifies an element whose siblings come and go.
 * @param {Child[]} children
 * @returns {Tag}
 */
export function h(selector, attributes = {}, ...children) {
  const [name, ...classes] = selector.split(".");
  if (attributes.class) classes.push(String(attributes.class));
  return {
    name,
    attributes: { ...attributes, class: classes.join(" ") || null },
    children: flatten(children),
  };
}

/** @param {string} selector @param {ParentNode} within */
export const all = (selector, within = document) =>
  /** @type {HTMLElement[]} */ ([...within.querySelectorAll(selector)]);

/** @param {Child} child @param {(Tag | string)[]} into */
function flatten(child, into = []) {
  if (Array.isArray(child)) child.forEach((each) => flatten(each, into));
  else if (typeof child === "number") into.push(String(child));
  else if (child) into.push(child);
  return into;
}

/** @param {Element} element @param {string} name @param {Attributes[string]} value */
function setAttribute(element, name, value) {
  if (name.startsWith("on") || name === "value") Reflect.set(element, name, value ?? null);
  // The Content-Security-Policy forbids the attribute, but not the object.
  else if (name === "style") /** @type {HTMLElement} */ (element).style.cssText = `${value ?? ""}`;
  else if (value === null || value === undefined || value === false) element.removeAttribute(name);
  else element.setAttribute(name, String(value));
}

/** @param {Node} node @param {Tag | string} wanted */
function update(node, wanted) {
  if (typeof wanted === "string") {
    if (node.nodeValue !== wanted) node.nodeValue = wanted;
    return;
  }
  const element = /** @type {Element} */ (node);
  const old = given.get(element) ?? {};
  for (const name in { ...old, ...wanted.attributes }) {
    const value = wanted.attributes[name] ?? null;
    if (name !== "key" && (old[name] ?? null) !== value) setAttribute(element, name, value);
  }
  given.set(element, wanted.attributes);
  patch(element, wanted.children);
}

/** @param {Element} parent @param {Tag | string} wanted */
function create(parent, wanted) {
  if (typeof wanted === "string") return document.createTextNode(wanted);
  if (wanted.name === "svg" || parent.namespaceURI === SVG) {
    return document.createElementNS(SVG, wanted.name);
  }
  return document.createElement(wanted.name);
}

/** @param {Node} node */
const identityOfNode = (node) => `${node.nodeName.toLowerCase()} ${given.get(node)?.key}`;

/** @param {Tag | string} wanted */
const identityOf = (wanted) =>
  typeof wanted === "string" ? "#text undefined" : `${wanted.name} ${wanted.attributes.key}`;

/** Makes `parent` hold `content`. @param {Element} parent @param {Child} content */
export function patch(parent, content) {
  /** Last first, so that pop() takes them in order. @type {Map<string, ChildNode[]>} */
  const spare = new Map();
  for (let node = parent.lastChild; node; node = node.previousSibling) {
    const identity = identityOfNode(node);
    if (!spare.get(identity)?.push(node)) spare.set(identity, [node]);
  }

  const children = flatten(content);
  const nodes = children.map(
    (child) => spare.get(identityOf(child))?.pop() ?? create(parent, child),
  );
  spare.forEach((unused) => unused.forEach((node) => node.remove()));

  let next = parent.firstChild;
  nodes.forEach((node, position) => {
    update(node, children[position]);
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
  });
}

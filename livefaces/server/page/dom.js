// Making elements, and bringing shown ones up to date. Text only ever enters the page as text.

const HANDLERS = ["onclick", "onsubmit", "onchange"];

/** An element, as in `make("p.muted", {hidden: true}, "text")`. The properties may be left out. */
export function make(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  const properties = rest[0]?.constructor === Object ? rest.shift() : {};
  const element = Object.assign(document.createElement(tag), properties);
  element.classList.add(...classes);
  element.append(...nodes(rest));
  return element;
}

const nodes = (content) => [content].flat(Infinity).filter(Boolean).map((one) => (one instanceof Node ? one : new Text(one)));

/** Changes an element's children to these, and keeps what stays, with its focus, typed text and pictures.
 *
 * An element with a `key` stands for one object, and is never reused for another, so a tap cannot land on the wrong one.
 */
export function patch(parent, content) {
  const kind = (node) => `${node.nodeName} ${node.key ?? ""} ${node.nodeName === "BUTTON" && !node.key ? node.className : ""}`;
  const spare = Map.groupBy(parent.childNodes, kind);
  const wanted = nodes(content).map((fresh) => {
    const old = spare.get(kind(fresh))?.shift();
    return old ? updated(old, fresh) : fresh;
  });
  const staying = new Set(wanted);
  for (const old of [...parent.childNodes]) if (!staying.has(old)) old.remove();
  let next = parent.firstChild;
  for (const node of wanted) {
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
  }
}

function updated(old, fresh) {
  if (old instanceof Text) {
    if (old.data !== fresh.data) old.data = fresh.data;
    return old;
  }
  if (old.hasFailed) return fresh;
  for (const name of old.getAttributeNames()) if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of fresh.attributes) if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  for (const handler of HANDLERS) old[handler] = fresh[handler];
  patch(old, [...fresh.childNodes]);
  return old;
}

/** Lays an element over a picture, at x, y, width and height in shares of it. */
export function placed(element, shares) {
  const [left, top, width, height] = shares.map((share) => `${100 * share}%`);
  Object.assign(element.style, { left, top, width, height });
  return element;
}

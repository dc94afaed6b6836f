// Views describe elements with `h`, and `patch` changes only what differs, so that scroll positions, open panels,
// focus and typing survive an update. A string only ever becomes a text node.

const SVG = new Set(["svg", "path"]);
// As in the core's support/text.py.
const INVISIBLE = new RegExp(
  String.raw`[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\xad\u061c\u115f\u1160\u180e\u200b\u200e\u200f\u2028-\u202e\u2060-\u206f` +
    String.raw`\u3164\ufeff\uffa0\ufff9-\ufffb\u{e0000}-\u{e007f}]|\r(?!\n)|(?<![^\0-\x7f])[\u200c\u200d]`,
  "gu",
);
const drawn = new WeakMap();

/**
 * h("a.row", {href}, ...children). Children may be nested lists; null and false are left out.
 * The element gets the focus whenever its `takesFocus` has a new value that is not false.
 */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const props = children[0]?.constructor === Object ? children.shift() : {};
  return new Description(
    tag || "div",
    { ...props, class: [...classes, props.class].filter(Boolean).join(" ") },
    children,
  );
}

class Description {
  constructor(tag, props, children) {
    Object.assign(this, { tag, props, children });
  }
}

export function patch(parent, children) {
  const wanted = new Map(keyed(children, ""));
  const existing = new Map();
  for (const node of [...parent.childNodes]) {
    const { key } = drawn.get(node);
    if (wanted.has(key)) existing.set(key, node);
    else node.remove();
  }
  let cursor = parent.firstChild;
  for (const [key, child] of wanted) {
    const node = existing.get(key) ?? create(child);
    // When one row drops down a list, move that row and not all the others.
    if (node === cursor || node === cursor?.nextSibling) cursor = node.nextSibling;
    else parent.insertBefore(node, cursor);
    update(node, child, drawn.get(node)?.child);
    drawn.set(node, { key, child });
  }
}

function* keyed(children, prefix) {
  for (const [index, child] of children.entries()) {
    if (Array.isArray(child)) yield* keyed(child, `${prefix}${index}.`);
    else if (child instanceof Description) yield [`${child.tag} ${prefix}${child.props.key ?? index}`, child];
    else if (child || child === 0) yield [`${prefix}${index}`, String(child)];
  }
}

function create({ tag }) {
  if (!tag) return document.createTextNode("");
  return SVG.has(tag) ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
}

function update(node, child, before) {
  if (child === before) return;
  if (!child.tag) {
    node.data = child.replace(INVISIBLE, spelledOut);
    return;
  }
  patch(node, child.children);
  for (const name in { ...before?.props, ...child.props }) {
    if (name !== "key" && child.props[name] !== before?.props[name]) set(node, name, child.props[name]);
  }
}

function set(node, name, value) {
  if (name.startsWith("on") || name === "value") node[name] = value;
  else if (name === "takesFocus") value && queueMicrotask(() => takeFocus(node));
  else if (name.startsWith("--")) node.style.setProperty(name, value);
  else if (value === false || value == null || value === "") node.removeAttribute(name);
  else if (name === "title") node.title = String(value).replace(INVISIBLE, spelledOut);
  else node.setAttribute(name, value === true ? "" : value);
}

function takeFocus(node) {
  node.focus({ preventScroll: true });
  node.scrollIntoView({ block: "nearest" });
}

// Characters that hide or reorder text must not pass unseen in a file name or a diff.
function spelledOut(character) {
  return character === "\r" ? "‹CR›" : `‹U+${character.codePointAt(0).toString(16).toUpperCase().padStart(4, "0")}›`;
}

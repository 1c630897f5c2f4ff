// Brings the page in line with the server's HTML without touching the field that is being typed in.
// An element is known by its id or data-part. The script owns data-ui-* attributes and the content of data-own.

const nameOf = (node) => node.id || node.dataset?.part || "";
const isOurs = (name) => name.startsWith("data-ui") || ["open", "aria-invalid", "aria-expanded", "aria-disabled"].includes(name);

// Moving an element takes the focus from it, so the others move around it.
export function arrange(parent, wanted) {
  const staying = new Set(wanted);
  for (const child of [...parent.childNodes]) if (!staying.has(child)) child.remove();
  let next = parent.firstChild;
  for (const node of wanted) {
    if (node === next || (node.parentNode === parent && node.contains(document.activeElement))) next = node.nextSibling;
    else parent.insertBefore(node, next);
  }
}

export function morph(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return old;
  }
  for (const name of old.getAttributeNames()) if (!fresh.hasAttribute(name) && !isOurs(name)) old.removeAttribute(name);
  for (const { name, value } of fresh.attributes) if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  if (old.hasAttribute("data-own") || old.tagName === "TEXTAREA") return old;
  const kind = (node) => `${node.nodeName} ${nameOf(node)} ${node.dataset?.do ?? ""}`;
  const spare = new Map();
  for (const child of [...old.childNodes].reverse()) {
    if (!spare.has(kind(child))) spare.set(kind(child), []);
    spare.get(kind(child)).push(child);
  }
  const children = [...fresh.childNodes].map((child) => {
    const match = spare.get(kind(child))?.pop();
    return match ? morph(match, child) : child;
  });
  arrange(old, children);
  return old;
}

export function parse(html) {
  const template = document.createElement("template");
  template.innerHTML = html;
  return document.adoptNode(template.content.firstElementChild);
}

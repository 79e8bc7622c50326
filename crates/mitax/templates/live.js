// Keeps the page current in place, so that a selection, the focus and the scrolling all stay.

const PERIOD_MS = 5000;
const RETRY_MS = 2000;
const TIMEOUT_MS = 5000;
const REORDER_MS = 60000;
let reorderedAt = Date.now();

/** @param {Node} node */
function keyOf(node) {
  return node instanceof Element ? node.getAttribute("data-key") : null;
}

/**
 * Makes `old` like `fresh`, and touches only what differs.
 * @param {Node} old
 * @param {Node} fresh
 * @param {boolean} mayReorder
 */
function update(old, fresh, mayReorder) {
  if (!(old instanceof Element && fresh instanceof Element)) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  for (const name of old.getAttributeNames()) if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of fresh.attributes) if (old.getAttribute(name) !== value) old.setAttribute(name, value);

  /** @type {Map<string, ChildNode[]>} */
  const spare = new Map();
  /** @param {Node} node */
  const alike = (node) => {
    const kind = `${node.nodeName} ${keyOf(node)}`;
    const nodes = spare.get(kind) ?? [];
    spare.set(kind, nodes);
    return nodes;
  };
  for (const child of old.childNodes) alike(child).push(child);
  const children = [...fresh.childNodes].map((child) => {
    const match = alike(child).shift();
    if (match) update(match, child, mayReorder);
    return match ?? child;
  });
  for (const nodes of spare.values()) for (const node of nodes) node.remove();

  // A new row comes last, and the ranks hold, until the next reordering.
  if (!mayReorder && old.matches("tbody, .options")) {
    old.append(...children.filter((child) => child.parentNode !== old));
    return;
  }
  let next = old.firstChild;
  for (const child of children) {
    if (child === next) next = child.nextSibling;
    else old.insertBefore(child, next);
  }
}

function isBeingRead() {
  return Boolean(getSelection()?.toString() || document.querySelector("section:hover, section:focus-within"));
}

async function fetchPage() {
  const address = location.origin + location.pathname + location.search;
  const response = await fetch(address, { cache: "no-store", signal: AbortSignal.timeout(TIMEOUT_MS) });
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  if (!page.querySelector("#notice")) throw new RangeError(page.body.textContent?.trim().slice(0, 200));
  return page;
}

/** @param {string} text */
function warn(text) {
  const notice = document.querySelector("#notice");
  if (notice && notice.textContent !== text) notice.textContent = text;
  document.body.classList.toggle("old", text !== "");
}

async function follow() {
  // Nobody sees a hidden page, and each answer takes the host's time.
  if (document.hidden) return document.addEventListener("visibilitychange", follow, { once: true });
  try {
    const page = await fetchPage();
    const mayReorder = Date.now() - reorderedAt > REORDER_MS && !isBeingRead();
    if (mayReorder) reorderedAt = Date.now();
    for (const part of ["header", "main", "footer"]) {
      const [old, fresh] = [document.querySelector(part), page.querySelector(part)];
      if (old && fresh) update(old, fresh, mayReorder);
    }
    warn("");
    setTimeout(follow, PERIOD_MS);
  } catch (error) {
    const cause = error instanceof RangeError ? `The daemon says: ${error.message}.` : "The daemon does not answer.";
    warn(`These figures are old: they are from ${document.querySelector("time")?.textContent}. ${cause} The page keeps trying.`);
    setTimeout(follow, RETRY_MS);
  }
}

setTimeout(follow, PERIOD_MS);

// Keeps the page current in place, so that a selection, the focus and what is being read all stay.

const PERIOD_MS = 5000;
const RETRY_MS = 2000;
const TIMEOUT_MS = 5000;
// For this long after the pointer has moved over a table, its reader may be about to click on a row.
const AIMING_MS = 1500;
const BLOCKS = "h1, .details, .answer, section";
let movedAt = 0;

/**
 * Makes `old` like `fresh`, and touches only what differs.
 * @param {Node} old
 * @param {Node} fresh
 */
function update(old, fresh) {
  if (!(old instanceof Element && fresh instanceof Element)) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  if (old.matches("tbody:hover") && Date.now() - movedAt < AIMING_MS) return;
  for (const name of old.getAttributeNames()) if (name !== "open" && !fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of fresh.attributes) if (old.getAttribute(name) !== value) old.setAttribute(name, value);

  /** @type {Map<string, ChildNode[]>} */
  const spare = new Map();
  /** @param {Node} node */
  const alike = (node) => {
    const kind = `${node.nodeName} ${node instanceof Element && node.getAttribute("data-key")}`;
    const nodes = spare.get(kind) ?? [];
    spare.set(kind, nodes);
    return nodes;
  };
  for (const child of old.childNodes) alike(child).push(child);
  const children = [...fresh.childNodes].map((child) => {
    const match = alike(child).shift();
    if (match) update(match, child);
    return match ?? child;
  });
  for (const nodes of spare.values()) for (const node of nodes) node.remove();

  // A node that is moved loses its selection and its focus, so the others move around that one.
  const held = getSelection()?.toString() ? (getSelection()?.anchorNode ?? null) : document.activeElement;
  let next = old.firstChild;
  for (const child of children) {
    if (child === next || child.contains(held)) next = child.nextSibling;
    else old.insertBefore(child, next);
  }
}

/** @param {string} selector */
function all(selector) {
  return [...document.querySelectorAll(selector)].filter((it) => it instanceof HTMLElement);
}

/**
 * No block shrinks, and the block that is being read keeps its place on the screen.
 * @param {Document} page
 */
function show(page) {
  const heights = all(BLOCKS).map((block) => ({ block, ...block.getBoundingClientRect().toJSON() }));
  const visible = heights.filter(({ block, bottom }) => block.matches(".answer, section") && bottom > 0);
  const anchor = visible.find(({ block }) => block.matches(":hover")) ?? visible.find(({ top }) => top >= 0) ?? visible[0];
  for (const part of ["header", "main", "footer"]) {
    const [old, fresh] = [document.querySelector(part), page.querySelector(part)];
    if (old && fresh) update(old, fresh);
  }
  for (const { block, height } of heights) block.style.minHeight = `${height}px`;
  if (anchor?.block.isConnected) scrollBy(0, anchor.block.getBoundingClientRect().top - anchor.top);
}

function releaseHeights() {
  for (const block of all(BLOCKS)) block.style.minHeight = "";
}

async function fetchPage() {
  const address = location.origin + location.pathname + location.search;
  const response = await fetch(address, { cache: "no-store", signal: AbortSignal.timeout(TIMEOUT_MS) });
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  if (!page.querySelector("#notice")) throw new RangeError(`The daemon says: ${page.body.textContent?.trim().slice(0, 200)}.`);
  if (page.querySelector(".waiting") && !document.querySelector(".waiting")) throw new RangeError("The daemon has started afresh.");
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
    show(await fetchPage());
    warn("");
    setTimeout(follow, PERIOD_MS);
  } catch (error) {
    const cause = error instanceof RangeError ? error.message : "The daemon does not answer.";
    warn(`These figures are old: they are from ${document.querySelector("time")?.textContent}. ${cause} The page keeps trying.`);
    setTimeout(follow, RETRY_MS);
  }
}

addEventListener("pointermove", () => {
  movedAt = Date.now();
});
addEventListener("resize", releaseHeights);
addEventListener("toggle", (event) => event.target instanceof Element && event.target.closest("section")?.removeAttribute("style"), true);
setTimeout(follow, PERIOD_MS);

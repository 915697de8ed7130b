// Displays values in a network diagram. The scripts are concatenated into one module.

const getElement = (id) => document.getElementById(id);
const selectAll = (selector, root = document) => [...root.querySelectorAll(selector)];
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

function createElement(tag, className, textContent = "") {
  return Object.assign(document.createElement(tag), { className, textContent });
}

/** Scrolls `element` into view in `container` only; scrollIntoView also scrolls a parent page. */
function scrollToElement(container, element, margin = 0) {
  const containerBounds = container.getBoundingClientRect();
  const elementBounds = element.getBoundingClientRect();
  const getOffset = (start, end) => {
    const overflow = Math.max(0, elementBounds[end] + margin - containerBounds[end]);
    return Math.min(overflow, elementBounds[start] - 8 - containerBounds[start]);
  };
  container.scrollBy(getOffset("left", "right"), getOffset("top", "bottom"));
}

/** Displays `values` in `root`: [text, source line, edge strength] or null for each slot. */
function showDiagramValues(root, values) {
  for (const button of selectAll("[data-slot]", root)) {
    const [text, source] = values[button.dataset.slot] ?? [""];
    button.lastElementChild.textContent = text;
    button.disabled = source == null;
    button.dataset.source = source ?? "";
  }
  for (const edge of selectAll("[data-weight]", root)) {
    const strength = values[edge.dataset.weight]?.[2] ?? 0;
    edge.style.setProperty("--strength", Math.abs(strength));
    edge.classList.toggle("positive", strength > 0);
    edge.classList.toggle("negative", strength < 0);
  }
}

const MAX_ACTIVE_LABELS = 8;

function showActiveElements(root, { boxes = [], edges = [], reads = [], writes = [] }) {
  const toggleClass = (attribute, indices, className) => {
    for (const element of selectAll(`[data-${attribute}]`, root)) {
      element.classList.toggle(className, indices.includes(Number(element.dataset[attribute])));
    }
  };
  toggleClass("box", boxes, "active");
  toggleClass("edge", edges, "active");
  toggleClass("slot", reads, "read");
  toggleClass("slot", writes, "written");
  root.querySelector(".diagram").classList.toggle("crowded", edges.length > MAX_ACTIVE_LABELS);
  const box = root.querySelector(".box.active");
  if (box) scrollToElement(root.querySelector(".viewport"), box, 8);
}

// The panel that steps through the trace. Position 0 is the start, and position n is line n.

const WINDOW_SIZE = 100; // in lines; the DOM contains three windows at a time

class StepsPanel {
  position = 0;
  #windowKey = null;

  constructor(views, onChange) {
    Object.assign(this, { views, view: views[0], onChange });
    const notations = new Set(views.map((view) => view.notation));
    getElement("notation").append(...[...notations].sort().map((name) => new Option(name)));
    getElement("notation").onchange = getElement("gradients").onchange = () =>
      this.#switchView(getElement("notation").value, getElement("gradients").checked);
    getElement("position").oninput = (event) => this.seek(event.target.valueAsNumber);
    getElement("close-origin").onclick = () => this.closeOrigin();
    getElement("steps").onclick = (event) => this.#handleClick(event.target);
    getElement("derivation").onpointerover = getElement("derivation").onpointerout = (event) => {
      const source = event.target.closest("[data-source]");
      const selector = `[data-source="${source?.dataset.source}"]`;
      for (const each of source ? selectAll(selector, source.closest(".line")) : []) {
        each.classList.toggle("linked", event.type === "pointerover");
      }
    };
  }

  findView(notation, gradients) {
    const candidates = this.views.filter((view) => view.notation === notation);
    return candidates.find((view) => view.gradients === gradients) ?? candidates[0];
  }

  /** Moves to the next or previous end of a `unit`: an assignment, a step or an update. */
  move(unit, direction) {
    const { lines, end } = this.view;
    const keys = { step: ["update", "sample", "step"], update: ["update"] }[unit];
    const isBoundary = (index) => keys?.some((key) => lines[index][key] !== lines[index + 1][key]);
    let position = this.position + direction;
    while (keys && position > 0 && position < end && !isBoundary(position)) position += direction;
    this.seek(position);
  }

  seek(position, view = this.view) {
    if (view !== this.view || position !== this.position) getElement("origin").hidden = true;
    this.view = view;
    this.position = clamp(position, 0, view.end);
    const hadFocus = getElement("steps").contains(document.activeElement);
    this.#showControls();
    this.#showNetwork();
    this.#showLines();
    const element = document.activeElement;
    if (hadFocus && (element === document.body || element.disabled || !element.offsetParent)) {
      getElement("position").focus({ preventScroll: true });
    }
    this.onChange();
  }

  closeOrigin() {
    if (getElement("origin").hidden) return;
    getElement("origin").hidden = true;
    this.opener?.focus({ preventScroll: true });
  }

  /** Selects a view, and seeks to the same assignment if present, or else to the same step. */
  #switchView(notation, gradients) {
    const view = this.findView(notation, gradients);
    const currentLine = this.view.lines[this.position];
    const lines = view.lines.slice(0, view.end + 1);
    const keys = ["update", "sample", "step", "quantity"];
    let position = -1;
    for (; position < 0; keys.pop()) {
      position = lines.findIndex((line) => keys.every((key) => line[key] === currentLine[key]));
    }
    this.seek(position, view);
  }

  #handleClick(target) {
    const button = target.closest("button, a");
    const { move, source, position } = (button ?? target.closest(".line"))?.dataset ?? {};
    if (move) this.move(move.split(" ")[0], Number(move.split(" ")[1]));
    else if (source) this.#showOrigin(Number(source), button);
    else if (position && !getSelection().toString()) this.seek(Number(position));
  }

  #showControls() {
    const { view, position } = this;
    getElement("notation").value = view.notation;
    getElement("gradients").checked = view.gradients;
    getElement("gradients").parentElement.hidden =
      this.findView(view.notation, !view.gradients) === view;
    Object.assign(getElement("position"), { max: view.end, value: position });
    getElement("position-label").textContent = `${position} / ${view.end}`;
    for (const item of selectAll("#pseudocode li")) {
      item.ariaCurrent = item.dataset.step === (view.lines[position].step ?? "start");
    }
  }

  #showNetwork() {
    const { lines, symbols } = this.view;
    const values = {};
    let context = "Derivation";
    for (const line of lines.slice(0, this.position + 1)) {
      Object.assign(values, line.changes);
      if (line.headings?.[0][0] === 1) context = line.headings[0][1];
    }
    getElement("context").textContent = context;
    const network = getElement("network");
    for (const label of selectAll("[data-kind]", network)) {
      if (label.dataset.kind in symbols) label.textContent = symbols[label.dataset.kind];
    }
    showDiagramValues(network, values);
    showActiveElements(network, lines[this.position]);
  }

  #showLines() {
    const { view, position } = this;
    const windowIndex = Math.floor(position / WINDOW_SIZE);
    const key = `${this.views.indexOf(view)} ${windowIndex}`;
    if (key !== this.#windowKey) this.#renderWindow(windowIndex);
    this.#windowKey = key;
    for (const element of selectAll("#lines .line")) {
      const offset = element.dataset.position - position;
      element.classList.toggle("current", offset === 0);
      element.classList.toggle("future", offset > 0);
      for (const link of selectAll("a", element)) link.tabIndex = offset ? -1 : 0;
    }
    const currentElement = document.querySelector("#lines .current");
    const scroller = getElement("scroller");
    if (currentElement) scrollToElement(scroller, currentElement, scroller.clientHeight / 5);
    else scroller.scrollTop = 0;
    getElement("announcement").textContent = currentElement?.innerText ?? "";
  }

  #renderWindow(windowIndex) {
    const { lines, end, description } = this.view;
    const firstIndex = Math.max(1, (windowIndex - 1) * WINDOW_SIZE);
    const elements = firstIndex === 1 ? [createElement("p", "", description)] : [];
    for (let index = firstIndex; index <= Math.min(end, (windowIndex + 2) * WINDOW_SIZE); index++) {
      for (const [level, text] of lines[index].headings ?? []) {
        elements.push(createElement("h3", `level-${level}`, text));
      }
      elements.push(renderLine(lines[index]));
      elements.at(-1).dataset.position = index;
    }
    getElement("lines").replaceChildren(...elements);
  }

  /** Shows line `index` as a source; appended after the line of `button` if that is a source. */
  #showOrigin(index, button) {
    const [origin, sources] = [getElement("origin"), getElement("sources")];
    if (origin.contains(button)) {
      while (button.closest(".line").nextSibling) sources.lastChild.remove();
    } else {
      this.opener = button;
      sources.replaceChildren();
    }
    const line = this.view.lines[index];
    const element = renderLine(line);
    const label = `update ${line.update}${line.sample ? `, sample ${line.sample}` : ""}`;
    if (index <= this.view.end) {
      element.append(createElement("button", "note", `go to ${label}`));
      element.lastChild.dataset.position = index;
    } else {
      element.append(createElement("span", "note", line.note ?? label));
    }
    element.tabIndex = -1;
    sources.append(element);
    origin.hidden = false;
    element.focus({ preventScroll: true });
    scrollToElement(sources, element);
    if (getElement("lines").contains(button)) {
      scrollToElement(getElement("scroller"), button.closest(".line"));
    }
  }
}

/** Returns the element for `sides`, which are HTML strings with names already escaped. */
function renderLine({ sides }) {
  const element = createElement("div", "line");
  sides.forEach((side, index) => {
    element.append(createElement("span", index === sides.length - 1 ? "result" : ""));
    element.lastChild.innerHTML = index ? `=&nbsp;${side}` : side;
  });
  for (const link of selectAll("a", element)) Object.assign(link, { role: "link", tabIndex: 0 });
  return element;
}

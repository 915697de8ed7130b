// Loads the data, and binds the panels to key events and the URL fragment.

const FRAGMENT_DELAY_MILLISECONDS = 150; // browsers limit the rate of history updates
const KEY_MOVES = {
  ArrowLeft: ["assignment", -1],
  ArrowRight: ["assignment", 1],
  PageUp: ["update", -1],
  PageDown: ["update", 1],
};

async function loadData() {
  const bytes = Uint8Array.from(atob(getElement("data").textContent), (x) => x.charCodeAt(0));
  const stream = new Response(bytes).body.pipeThrough(new DecompressionStream("deflate"));
  return new Response(stream).json();
}

const { views, frames } = await loadData();
const stepsPanel = new StepsPanel(views, scheduleFragmentUpdate);
const trainingPanel = new TrainingPanel(frames, scheduleFragmentUpdate);
const darkQuery = matchMedia("(prefers-color-scheme: dark)");
let panel = stepsPanel;
let fragmentTimer = null;

function showPanel(name) {
  panel = name === "training" && frames.length ? trainingPanel : stepsPanel;
  trainingPanel.pause();
  getElement("steps").hidden = panel !== stepsPanel;
  getElement("training").hidden = panel !== trainingPanel;
  for (const button of selectAll("[data-panel]")) {
    button.ariaCurrent = !getElement(button.dataset.panel).hidden;
  }
  panel.seek(panel.position);
}

function readFragment() {
  const fields = new URLSearchParams(location.hash.slice(1));
  const readInteger = (key) => Number.parseInt(fields.get(key)) || 0;
  const view = stepsPanel.findView(fields.get("notation"), fields.has("gradients"));
  stepsPanel.seek(readInteger("line"), view ?? views[0]);
  trainingPanel.position = readInteger("frame");
  showPanel(fields.get("panel"));
}

function scheduleFragmentUpdate() {
  clearTimeout(fragmentTimer);
  if (location.protocol === "about:") return; // a notebook's srcdoc iframe has no URL
  const { hash } = location;
  fragmentTimer = setTimeout(() => {
    if (location.hash !== hash) return; // a link was followed, and its hashchange is pending
    const fields = [`notation=${stepsPanel.view.notation}`, `line=${stepsPanel.position}`];
    if (stepsPanel.view.gradients) fields.push("gradients");
    if (trainingPanel.position) fields.push(`frame=${trainingPanel.position}`);
    if (panel === trainingPanel) fields.push("panel=training");
    history.replaceState(null, "", `#${fields.join("&")}`);
  }, FRAGMENT_DELAY_MILLISECONDS);
}

function handleKey(event) {
  const { key, target } = event;
  if (event.ctrlKey || event.altKey || event.metaKey || target.matches("select")) return;
  const isActionButton = target.matches("button:not([aria-current=true])");
  if (Object.hasOwn(KEY_MOVES, key)) {
    const [unit, direction] = KEY_MOVES[key];
    panel.move(event.shiftKey && unit === "assignment" ? "step" : unit, direction);
  } else if (key === "Home" || key === "End") {
    panel.seek(key === "Home" ? 0 : Infinity);
  } else if (key === "Enter" && target.matches("a")) {
    target.click();
  } else if (key === " " && panel === trainingPanel && !isActionButton) {
    trainingPanel.togglePlayback();
  } else {
    if (key === "Escape") stepsPanel.closeOrigin();
    return;
  }
  event.preventDefault();
}

function repaintPanel() {
  if (panel === trainingPanel) trainingPanel.showFrame(trainingPanel.position);
}

getElement("theme").onclick = () => {
  const { style } = document.documentElement;
  const isDark = style.colorScheme ? style.colorScheme === "dark" : darkQuery.matches;
  style.colorScheme = isDark ? "light" : "dark";
  repaintPanel();
};
for (const button of selectAll("[data-panel]")) {
  button.onclick = () => showPanel(button.dataset.panel);
}
document.querySelector("nav").hidden = !frames.length;
darkQuery.onchange = repaintPanel;
addEventListener("keydown", handleKey);
addEventListener("hashchange", readFragment);
readFragment();

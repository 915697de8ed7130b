// Paints precomputed levels in [0, MAX_LEVEL]. Grids are square, with row 0 at the bottom.

const MAX_LEVEL = 100;
const MAX_OPACITY = 190; // on the alpha scale of 0 to 255

/** Returns the [red, green, blue] of `className` in page.css for the current color scheme. */
function readColor(className) {
  const probe = document.body.appendChild(createElement("i", className));
  probe.style.color = "var(--color)";
  const color = getComputedStyle(probe).color.match(/[\d.]+/g).slice(0, 3).map(Number);
  probe.remove();
  return color;
}

function readPalette() {
  const classes = Array.from({ length: 8 }, (_, index) => readColor(`class-${index}`));
  return { negative: readColor("negative"), positive: readColor("positive"), classes };
}

/** Paints `cells` on `canvas`, interpolated between pixel centers at the grid points. */
function paintGrid(canvas, cells, getColor, getOpacity) {
  const size = Math.sqrt(cells.length);
  const image = new ImageData(size, size);
  cells.forEach((cell, index) => {
    const offset = 4 * ((size - 1 - Math.floor(index / size)) * size + (index % size));
    image.data.set(getColor(cell), offset);
    image.data[offset + 3] = getOpacity(cell);
  });
  const source = new OffscreenCanvas(size, size);
  source.getContext("2d").putImageData(image, 0, 0);
  canvas.width = canvas.height = 6 * (size - 1);
  canvas.getContext("2d").drawImage(source, -3, -3, 6 * size, 6 * size);
}

function paintSurface(canvas, levels, { negative, positive }) {
  const middle = MAX_LEVEL / 2;
  const getOpacity = (level) => (MAX_OPACITY * Math.abs(level - middle)) / middle;
  paintGrid(canvas, levels, (level) => (level < middle ? negative : positive), getOpacity);
}

function paintClasses(canvas, indices, { classes }) {
  paintGrid(canvas, indices, (index) => classes[index % classes.length], () => MAX_OPACITY / 2);
}

function paintCurve(canvas, levels, { positive }) {
  const margin = 12;
  canvas.width = canvas.height = MAX_LEVEL + 2 * margin;
  const context = canvas.getContext("2d");
  levels.forEach((level, index) => {
    context.lineTo((index * canvas.width) / (levels.length - 1), margin + MAX_LEVEL - level);
  });
  Object.assign(context, { strokeStyle: `rgb(${positive})`, lineWidth: 5, lineJoin: "round" });
  context.stroke();
}

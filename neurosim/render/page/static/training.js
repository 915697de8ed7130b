// The training playback panel. `position` is a frame index.

const FRAME_MILLISECONDS = 80; // the minimum frame duration
const PLAYBACK_MILLISECONDS = 4000; // the target duration of a playback with few frames

class TrainingPanel {
  position = 0;
  #timer = null;

  constructor(frames, onChange) {
    Object.assign(this, { frames, onChange });
    getElement("frame").max = frames.length - 1;
    getElement("frame").oninput = (event) => this.seek(event.target.valueAsNumber);
    getElement("play").onclick = () => this.togglePlayback();
    getElement("play").hidden = getElement("frame").hidden = frames.length < 2;
  }

  move(unit, direction) {
    this.seek(this.position + direction * (unit === "assignment" ? 1 : 10));
  }

  seek(position) {
    this.pause();
    this.showFrame(position);
  }

  pause() {
    clearInterval(this.#timer);
    this.#timer = null;
    getElement("play").textContent = "Play";
  }

  togglePlayback() {
    if (this.#timer) return this.pause();
    const lastIndex = this.frames.length - 1;
    if (this.position === lastIndex) this.showFrame(0);
    getElement("play").textContent = "Pause";
    const interval = clamp(PLAYBACK_MILLISECONDS / lastIndex, FRAME_MILLISECONDS, 600);
    this.#timer = setInterval(() => {
      this.showFrame(this.position + 1);
      if (this.position === lastIndex) this.pause();
    }, interval);
  }

  showFrame(position) {
    this.position = clamp(position, 0, this.frames.length - 1);
    const frame = this.frames[this.position];
    const root = getElement("training");
    Object.assign(getElement("frame"), { value: this.position, ariaValueText: frame.label });
    getElement("frame-label").textContent = frame.label;
    for (const cursor of selectAll(".cursor")) cursor.style.setProperty("--cursor", frame.cursor);
    for (const element of selectAll("[data-error]")) {
      element.textContent = frame.errors[element.dataset.error];
    }
    showDiagramValues(root, frame.weights);
    this.#paintOutputs(frame);
    this.onChange();
  }

  #paintOutputs({ curve, surface, classes, thumbnails = [] }) {
    const palette = readPalette();
    for (const canvas of selectAll("canvas")) canvas.getContext("2d").reset();
    getElement("function")?.setAttribute("points", curve);
    if (surface) paintSurface(getElement("surface"), surface, palette);
    if (classes) paintClasses(getElement("surface"), classes, palette);
    const paintThumbnail = getElement("function") ? paintCurve : paintSurface;
    for (const canvas of thumbnails.length ? selectAll("[data-thumbnail]") : []) {
      paintThumbnail(canvas, thumbnails[canvas.dataset.thumbnail], palette);
    }
  }
}

// Zoom and search for a flame graph that is complete without them. The measures are those of flame_graph.cpp.

const margin = 12;
const padding = 4;
const letterWidth = 6.65;
const picture = document.documentElement;

class Box {
  /** @param {Element} group */
  constructor(group) {
    const [start, share, depth] = (group.getAttribute("data-span") ?? "").split(" ").map(Number);
    this.group = group;
    this.start = start;
    this.end = start + share;
    this.depth = depth;
    this.name = (group.children[0].textContent ?? "").split("\n")[0];
    this.rect = group.children[1];
    this.label = group.querySelector("text");
  }

  /** Whether the middle of the other lies above or below this one. @param {Box} other */
  covers(other) {
    const middle = (other.start + other.end) / 2;
    return this.start < middle && middle < this.end;
  }

  /** @param {Box} focus The box that has the whole width. @param {number} fullWidth */
  place(focus, fullWidth) {
    const isAbove = this.depth < focus.depth;
    const isShown = isAbove ? this.covers(focus) : focus.covers(this);
    this.group.setAttribute("display", isShown ? "inline" : "none");
    this.group.classList.toggle("above", isAbove);
    if (!isShown) return;
    const scale = fullWidth / (focus.end - focus.start);
    const x = margin + (isAbove ? 0 : (this.start - focus.start) * scale);
    const width = isAbove ? fullWidth : (this.end - this.start) * scale;
    this.rect.setAttribute("x", String(x));
    this.rect.setAttribute("width", String(width - Math.min(1, width / 4)));
    this.write(x + padding, Math.floor((width - 2 * padding) / letterWidth));
  }

  /** @param {number} x @param {number} room In letters. */
  write(x, room) {
    if (room < 3) {
      this.label?.replaceChildren();
      return;
    }
    this.label ??= this.group.appendChild(svgElement("text", { y: Number(this.rect.getAttribute("y")) + 12.5 }));
    this.label.setAttribute("x", String(x));
    this.label.textContent = fitted(this.name, room);
  }
}

/** @param {string} name @param {number} room */
function fitted(name, room) {
  const letters = [...name];
  let used = 0;
  // From U+1100 on, a letter may take the room of two.
  const ends = letters.map((letter) => (used += letter < "\u1100" ? 1 : 2));
  return used <= room ? name : `${letters.filter((_, index) => ends[index] < room).join("")}\u2026`;
}

/**
 * @template {keyof SVGElementTagNameMap} Tag
 * @param {Tag} tag @param {Record<string, string | number>} attributes
 */
function svgElement(tag, attributes) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  return element;
}

class Viewer {
  /** @param {Box[]} boxes Row by row. */
  constructor(boxes) {
    this.boxes = boxes;
    this.focus = boxes[0];
    this.status = svgElement("text", { id: "status", class: "note", y: 27, "text-anchor": "end" });
    this.field = /** @type {HTMLInputElement} */ (document.createElementNS("http://www.w3.org/1999/xhtml", "input"));
    this.field.placeholder = "Search (/)";
    this.field.style.cssText = "box-sizing: border-box; width: 100%; height: 100%; font: 12px sans-serif";
    this.fieldFrame = svgElement("foreignObject", { y: 11, width: 180, height: 24 });
    this.fieldFrame.append(this.field);
    picture.append(this.status, this.fieldFrame);
    picture.classList.add("live");
    picture.removeAttribute("viewBox");
    picture.setAttribute("width", "100%");

    for (const box of boxes) box.group.addEventListener("click", () => this.zoom(box));
    this.field.addEventListener("input", () => this.search());
    addEventListener("resize", () => this.zoom(this.focus));
    addEventListener("keydown", (event) => this.press(event));
  }

  /** @param {Box} focus */
  zoom(focus) {
    const right = picture.getBoundingClientRect().width - margin;
    this.focus = focus;
    this.fieldFrame.setAttribute("x", String(right - 180));
    this.status.setAttribute("x", String(right - 190));
    for (const box of this.boxes) box.place(focus, right - margin);
  }

  search() {
    const wanted = this.field.value.toLowerCase();
    /** @param {Box} box */
    const isRest = (box) => box.group.classList.contains("rest");
    const matches = this.boxes.filter((box) =>
      box.group.classList.toggle("match", wanted !== "" && !isRest(box) && box.name.toLowerCase().includes(wanted)),
    );
    let share = 0;
    let reached = 0;
    for (const box of matches.sort((one, other) => one.start - other.start)) {
      share += Math.max(0, box.end - Math.max(box.start, reached));
      reached = Math.max(reached, box.end);
    }
    picture.classList.toggle("searching", wanted !== "");
    const bound = this.boxes.some(isRest) ? "at least " : "";
    this.status.textContent = wanted === "" ? "" : `${bound}${(100 * share).toFixed(1)}% of all matches`;
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    if (event.key === "/" && event.target !== this.field) {
      event.preventDefault();
      this.field.focus();
    } else if (event.key === "Escape") {
      this.field.value = "";
      this.field.blur();
      this.search();
      this.zoom(this.boxes[0]);
    }
  }
}

const drawn = [...picture.querySelectorAll(".box")].map((group) => new Box(group));
if (drawn.length > 0) new Viewer(drawn).zoom(drawn[0]);

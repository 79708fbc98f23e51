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
    /** Stands for it in the address. It comes from the names above it, so it holds for a new recording too. */
    this.key = 0;
  }

  isShown() {
    return this.group.getAttribute("display") !== "none";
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

/** @param {string} tag @param {string} style */
function htmlElement(tag, style) {
  const element = document.createElementNS("http://www.w3.org/1999/xhtml", tag);
  element.style.cssText = style;
  return element;
}

/** @typedef {"name" | "program" | "image"} Kind What a search can find a node by. */

/** Every node, drawn or not, as flame_index.cpp writes them. The first ones are the boxes. */
class Index {
  /** @param {number} limit How many nodes to read. */
  constructor(limit) {
    const lines = (/** @type {string} */ kind, most = Infinity) =>
      [...picture.querySelectorAll(`metadata.${kind}`)]
        .map((part) => part.textContent)
        .join("\n")
        .split("\n", Math.min(most, 2 ** 31));
    this.subjects = lines("subjects").map((line) => line.split("\t"));
    const nodes = lines("nodes", limit);
    this.parents = new Int32Array(nodes.length);
    this.subjectOf = new Int32Array(nodes.length);
    this.percents = new Float64Array(nodes.length);
    nodes.forEach((line, node) => {
      const [back, subject, millionths] = line.split(" ");
      this.parents[node] = node - Number(back);
      this.subjectOf[node] = Number(subject);
      this.percents[node] = millionths ? Number(millionths) / 1e4 : this.percents[node - 1];
    });
  }

  /** Whether each subject matches. @param {Kind} kind @param {(text: string) => boolean} matches */
  find(kind, matches) {
    return this.subjects.map(([isProgram, name, file]) => {
      const texts = isProgram ? { program: [name, file] } : { name: [name], image: [file] };
      return (texts[kind] ?? []).some((text) => text !== "" && matches(text));
    });
  }

  /** Of the stacks that have any of these subjects. @param {boolean[]} found */
  percentOf(found) {
    const isBeneath = new Uint8Array(this.parents.length);
    let sum = 0;
    this.parents.forEach((parent, node) => {
      isBeneath[node] = Number(isBeneath[parent] || found[this.subjectOf[node]]);
      if (isBeneath[node] && !isBeneath[parent]) sum += this.percents[node];
    });
    return sum;
  }

  /**
   * The rules are those of Search in page/search.js.
   * @param {string} search @returns {{found: boolean[], message: string}} By subject.
   */
  search(search) {
    const [, prefix, text] = /^(?:(function|program|image):(?!:))?\s*(.*)$/s.exec(search.trim()) ?? [];
    if (!text) return { found: [], message: "" };
    let matches = (/** @type {string} */ name) => name.toLowerCase().includes(text.toLowerCase());
    try {
      const expression = /^\/.+\/$/.test(text) && new RegExp(text.slice(1, -1), "i");
      if (expression) matches = (name) => expression.test(name);
    } catch (error) {
      return { found: [], message: `Invalid expression: ${String(error).split(": ").at(-1)}` };
    }
    /** @type {Kind[]} */
    const kinds = ["name", "program", "image"];
    const results = kinds
      .filter((kind) => !prefix || kind === (prefix === "function" ? "name" : prefix))
      .map((kind) => ({ kind, found: this.find(kind, matches) }))
      .filter(({ found }) => found.includes(true));
    const marked = results.filter(({ kind }) => kind !== "image" || results[0].kind !== "name");
    const shares = results.map(({ kind, found }) => `${this.percentOf(found).toFixed(1)}% by ${kind}`);
    const threshold = picture.querySelector("#threshold")?.textContent;
    return {
      found: this.subjects.map((_, subject) => marked.some(({ found }) => found[subject])),
      message: (shares.join(", ") || "Nothing matches") + (threshold ? ` (without names below ${threshold}%)` : ""),
    };
  }
}

class Viewer {
  /** @param {Box[]} boxes Row by row. */
  constructor(boxes) {
    this.boxes = boxes;
    this.index = new Index(boxes.length);
    this.hasWholeIndex = false;
    this.focus = boxes[0];
    /** Those that match, or have a match beneath them that is too narrow to draw. @type {Box[]} */
    this.matches = [];
    /** @type {Box | undefined} */
    this.current = undefined;
    this.wasTyping = false;
    this.giveKeys();
    this.status = htmlElement("span", "padding: 0 8px; background: #fff; white-space: nowrap");
    this.status.id = "status";
    this.field = /** @type {HTMLInputElement} */ (htmlElement("input", "flex: none; width: 180px; font: inherit"));
    this.field.placeholder = "Search (/), next (Enter)";
    this.field.style.pointerEvents = "auto";
    const row = htmlElement("div", "display: flex; justify-content: end; font: 12px/20px sans-serif; color: #161a23");
    row.append(this.status, this.field);
    this.controls = svgElement("foreignObject", { x: margin, y: 8, height: 28, "pointer-events": "none" });
    this.controls.append(row);
    picture.append(this.controls);
    picture.classList.add("live");
    picture.removeAttribute("viewBox");
    picture.setAttribute("width", "100%");
    this.listen();
  }

  giveKeys() {
    const taken = new Set([0]);
    this.boxes.forEach((box, node) => {
      if (node === 0) return;
      let key = this.boxes[this.index.parents[node]].key;
      for (const letter of `/${box.name}`) key = Math.imul(key ^ letter.charCodeAt(0), 16777619) >>> 0;
      while (taken.has(key)) key++;
      taken.add((box.key = key));
    });
  }

  listen() {
    for (const box of this.boxes) {
      box.group.addEventListener("click", () => {
        this.zoom(box);
        this.writeAddress(false);
      });
    }
    this.field.addEventListener("input", () => {
      this.search();
      this.writeAddress(true);
    });
    addEventListener("resize", () => this.zoom(this.focus));
    addEventListener("scroll", () => this.placeControls());
    addEventListener("keydown", (event) => this.press(event));
    addEventListener("popstate", () => this.readAddress());
  }

  readAddress() {
    const fields = new URLSearchParams(location.hash.slice(1));
    this.wasTyping = false;
    this.field.value = fields.get("search") ?? "";
    this.zoom(this.boxes.find((box) => box.key.toString(36) === fields.get("zoom")) ?? this.boxes[0]);
    this.scrollTo(this.focus);
    this.search();
  }

  /** @param {boolean} isTyping A whole search is one step for Back. */
  writeAddress(isTyping) {
    const fields = new URLSearchParams();
    if (this.focus.key !== 0) fields.set("zoom", this.focus.key.toString(36));
    if (this.field.value !== "") fields.set("search", this.field.value);
    if (String(fields) === location.hash.slice(1)) return;
    try {
      history[isTyping && this.wasTyping ? "replaceState" : "pushState"](null, "", `#${fields}`);
    } catch {
      // A sandboxed frame has no address to keep it in.
    }
    this.wasTyping = isTyping;
  }

  /** @param {Box} focus */
  zoom(focus) {
    const width = picture.getBoundingClientRect().width - 2 * margin;
    this.focus = focus;
    this.controls.setAttribute("width", String(width));
    for (const box of this.boxes) box.place(focus, width);
  }

  search() {
    // It can take a second to read, so it waits for the first search.
    if (this.field.value !== "" && !this.hasWholeIndex) [this.index, this.hasWholeIndex] = [new Index(Infinity), true];
    const { found, message } = this.index.search(this.field.value);
    const { parents, subjectOf } = this.index;
    const holds = new Uint8Array(parents.length);
    for (let node = parents.length - 1; node >= this.boxes.length; node--) {
      if (holds[node] || found[subjectOf[node]]) holds[parents[node]] = 1;
    }
    this.matches = this.boxes.filter(({ group }, node) => {
      group.classList.toggle("holds", holds[node] === 1);
      return group.classList.toggle("match", found[subjectOf[node]] === true) || holds[node];
    });
    picture.classList.toggle("searching", found.length > 0);
    this.status.textContent = message;
    this.current?.group.classList.remove("current");
    this.current = undefined;
    const shown = this.matches.filter((box) => box.isShown());
    if (shown.length > 0 && !shown.some((box) => this.isInView(box))) this.scrollTo(shown[0]);
  }

  /** @param {Box} box */
  isInView(box) {
    const top = Number(box.rect.getAttribute("y")) - scrollY;
    return top >= 36 && top + 18 <= innerHeight;
  }

  /** @param {Box} box */
  scrollTo(box) {
    if (!this.isInView(box)) scrollTo(0, Number(box.rect.getAttribute("y")) - innerHeight / 2);
    // At once, or the browser would scroll back to the field that is being typed in.
    this.placeControls();
  }

  placeControls() {
    this.controls.setAttribute("y", String(scrollY + 8));
  }

  /** @param {number} step 1 or -1. */
  goToMatch(step) {
    if (this.matches.length === 0) return;
    const next = this.current ? this.matches.indexOf(this.current) + step : Math.min(step, 0);
    this.current?.group.classList.remove("current");
    this.current = this.matches[(next + this.matches.length) % this.matches.length];
    this.current.group.classList.add("current");
    if (!this.current.isShown()) this.zoom(this.boxes[0]);
    this.scrollTo(this.current);
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    if (event.key === "/" && event.target !== this.field) {
      event.preventDefault();
      this.field.focus({ preventScroll: true });
    } else if (event.key === "Enter") {
      this.goToMatch(event.shiftKey ? -1 : 1);
      this.writeAddress(false);
    } else if (event.key === "Escape") {
      this.field.value = "";
      this.field.blur();
      this.search();
      this.zoom(this.boxes[0]);
      this.writeAddress(false);
    }
  }
}

const drawn = [...picture.querySelectorAll(".box")].map((group) => new Box(group));
if (drawn.length > 0) new Viewer(drawn).readAddress();

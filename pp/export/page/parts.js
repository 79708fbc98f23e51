// What all panes are made of. Text from the profile enters the page only through textContent.

/**
 * @template {HTMLElement} [Kind=HTMLElement]
 * @param {string} id
 * @returns {Kind}
 */
function byId(id) {
  return /** @type {Kind} */ (document.getElementById(id));
}

/** @param {string} tag @param {string} className @param {(string | Node)[]} contents */
function make(tag, className, ...contents) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...contents);
  return element;
}

/** @param {string} className @param {(string | Node)[]} contents */
function span(className, ...contents) {
  return make("span", className, ...contents);
}

/** @param {number} value @param {number} least @param {number} most */
function clamp(value, least, most) {
  return Math.max(least, Math.min(most, value));
}

/** @param {number} one @param {number} other @returns {[number, number]} */
function ordered(one, other) {
  return [Math.min(one, other), Math.max(one, other)];
}

/** @param {string} path */
function baseName(path) {
  return path.slice(path.lastIndexOf("/") + 1);
}

const numberFormat = new Intl.NumberFormat("en-US");

/** @param {number} count @param {string} noun */
function counted(count, noun) {
  return `${numberFormat.format(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/** @param {Count} part @param {Count} whole */
function shareText(part, whole) {
  const percent = whole.weight > 0 ? (100 * part.weight) / whole.weight : 0;
  return percent > 0 && percent < 0.05 ? "<0.1%" : `${percent.toFixed(1)}%`;
}

/** @param {number} weight @param {string} unit */
function weightText(weight, unit) {
  const names = unit === "ns" ? ["ns", "µs", "ms", "s"] : ["", "k ", "M ", "G "].map((prefix) => prefix + unit);
  const scale = clamp(Math.floor(Math.log10(weight) / 3), 0, 3);
  const value = weight / 1000 ** scale;
  return `${numberFormat.format(value < 100 ? Number(value.toPrecision(3)) : Math.round(value))} ${names[scale]}`;
}

/** @param {Count} count @param {string} unit */
function costText(count, unit) {
  return `${counted(count.samples, "sample")}, ${weightText(count.weight, unit)}`;
}

/**
 * A cell with a bar behind it. It is empty for no samples.
 * @param {string} className @param {Count} part @param {Count} whole @param {(string | Node)[]} contents
 */
function barCell(className, part, whole, ...contents) {
  const cell = span(className, ...(part.samples > 0 ? contents : []));
  cell.style.setProperty("--fill", `${(100 * part.weight) / (whole.weight || 1)}%`);
  return cell;
}

/** Samples and their share. @param {Count} part @param {Sums} sums @param {Count} fullBar */
function costCell(part, sums, fullBar) {
  const samples = span("faint", numberFormat.format(part.samples));
  const cell = barCell("cost", part, fullBar, samples, " ", span("share", shareText(part, sums.whole())));
  cell.title = costText(part, sums.unit);
  return cell;
}

/** Makes the canvas blank and sharp at this size in CSS pixels. @param {HTMLCanvasElement} canvas @param {number} height */
function blankCanvas(canvas, height, width = canvas.clientWidth) {
  canvas.style.height = `${height}px`;
  canvas.width = Math.round(width * devicePixelRatio);
  canvas.height = Math.round(height * devicePixelRatio);
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  pen.scale(devicePixelRatio, devicePixelRatio);
  return pen;
}

/** Shows these lines beside the pointer, or hides the tip for none. @param {MouseEvent} event @param {(string | Node)[]} lines */
function showTip(event, lines) {
  const tip = byId("tip");
  tip.hidden = lines.length === 0;
  tip.replaceChildren(...lines);
  const below = event.clientY + 18 + tip.offsetHeight < innerHeight;
  tip.style.left = `${clamp(event.clientX + 12, 0, innerWidth - tip.offsetWidth - 4)}px`;
  tip.style.top = `${below ? event.clientY + 18 : event.clientY - 8 - tip.offsetHeight}px`;
}

/** Calls the action for a key, if there is one. @param {HTMLElement} element @param {Record<string, (event: KeyboardEvent) => void>} actions */
function onKeys(element, actions) {
  element.addEventListener("keydown", (event) => {
    const action = actions[event.key];
    if (action && event.target === element && !event.ctrlKey && !event.metaKey && !event.altKey) {
      event.preventDefault();
      action(event);
    }
  });
}

/** Calls `move` from a press on the element until its release. @param {HTMLElement} element @param {(event: PointerEvent) => void} move */
function onDrag(element, move) {
  element.addEventListener("pointerdown", (event) => {
    if (event.button !== 0) return;
    element.setPointerCapture(event.pointerId);
    move(event);
  });
  element.addEventListener("pointermove", (event) => {
    if (element.hasPointerCapture(event.pointerId)) move(event);
  });
}

/** The colours of the current theme. A function's hue tells where its code lies. */
class Palette {
  /** @type {Record<string, number>} */
  static hues = { program: 30, library: 205, kernel: 140, generated: 280 };

  /** @param {Profile} profile */
  constructor(profile) {
    const style = getComputedStyle(document.documentElement);
    const value = (/** @type {string} */ name) => style.getPropertyValue(name).trim();
    this.profile = profile;
    this.ink = value("--ink");
    this.faint = value("--faint");
    this.accent = value("--accent");
    this.wash = value("--wash");
    this.boxInk = value("--box-ink");
    this.rest = value("--box-rest");
    /** @type {Record<string, string>} */
    this.states = Object.fromEntries([...taskStates, "alive", "path"].map((state) => [state, value(`--${state}`)]));
    this.saturation = Number(value("--box-saturation"));
    this.lightness = Number(value("--box-lightness"));
    /** @type {string[]} */
    this.known = [];
  }

  /** @param {string} kind @param {number} variation From -1 to 1. */
  ofKind(kind, variation = 0) {
    const hue = Palette.hues[kind];
    return hue === undefined
      ? `hsl(220 9% ${this.lightness + 3 * variation}%)`
      : `hsl(${hue + 13 * variation} ${this.saturation}% ${this.lightness + 3 * Math.sin(40 * variation)}%)`;
  }

  /** @param {number} id */
  ofFunction(id) {
    if (this.known[id] === undefined) {
      let hash = 0;
      for (const letter of this.profile.data.functions.name[id]) {
        hash = (hash * 31 + letter.charCodeAt(0)) % 2003;
      }
      this.known[id] = this.ofKind(this.profile.isCode(id) ? this.profile.imageOf(id).kind : "", hash / 1001 - 1);
    }
    return this.known[id];
  }
}

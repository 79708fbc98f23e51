// Draws the flame graph, and moves about in it.

class FlamePane {
  static rowHeight = 20;

  /** @param {Page} page */
  constructor(page) {
    this.page = page;
    this.scroller = byId("flame-scroll");
    /** @type {HTMLCanvasElement} */
    this.canvas = byId("flame-boxes");
    this.bottomUp = false;
    /** The function that the graph starts from, or 0. */
    this.start = 0;
    this.zoomed = Box.root(page.sums, false, 0);
    this.cursor = this.zoomed;
    /** @type {Box | null} */
    this.hovered = null;
    /** @type {PlacedBox[][]} */
    this.rows = [];
    this.listenToControls();
    this.listenToPointer();
    this.listenToKeys();
    new ResizeObserver(() => this.layOut()).observe(this.scroller);
  }

  listenToControls() {
    byId("top-down").addEventListener("click", () => this.reroot(false, this.start));
    byId("bottom-up").addEventListener("click", () => this.reroot(true, this.start));
    byId("merge").addEventListener("click", () => this.toggleStart());
    byId("reset-zoom").addEventListener("click", () => this.zoom(this.root()));
    for (const event of ["scroll", "focus", "blur"]) this.scroller.addEventListener(event, () => this.paint());
  }

  listenToPointer() {
    this.canvas.addEventListener("mousemove", (event) => this.hover(event));
    this.canvas.addEventListener("mouseleave", () => this.hover(null));
    this.canvas.addEventListener("click", (event) => {
      const box = this.placedAt(event)?.box;
      if (box) this.choose(box);
      this.hover(null);
    });
  }

  listenToKeys() {
    const beside = (/** @type {number} */ step) => {
      const row = (this.rows[this.cursor.depth] ?? []).flatMap(({ box }) => box ?? []);
      // Siblings come first, since they are the only way to a box that is too narrow to draw.
      const siblings = this.cursor.depth > this.zoomed.depth ? (this.cursor.parent?.children() ?? []) : [];
      const within = (/** @type {Box[]} */ boxes) =>
        boxes.includes(this.cursor) ? boxes[boxes.indexOf(this.cursor) + step] : null;
      this.moveTo(within(siblings) ?? within(row));
    };
    onKeys(this.scroller, {
      ArrowUp: () => this.moveTo(this.cursor.parent),
      ArrowDown: () =>
        this.moveTo(
          this.cursor.depth < this.zoomed.depth ? this.rows[this.cursor.depth + 1][0].box : this.cursor.children()[0],
        ),
      ArrowLeft: () => beside(-1),
      ArrowRight: () => beside(1),
      Enter: () => this.choose(this.cursor),
      Backspace: () => this.zoom(this.zoomed.parent ?? this.zoomed),
      Escape: () => (this.zoomed.parent ? this.zoom(this.root()) : this.page.pickFunction(0)),
    });
  }

  root() {
    return this.zoomed.lineage()[0];
  }

  /** For new sums. It keeps as much of the zoom as they allow. */
  update() {
    this.zoomed = this.cursor = Box.root(this.page.sums, this.bottomUp, this.start).nearest(this.zoomed);
    this.layOut();
  }

  /** @param {boolean} bottomUp @param {number} start */
  reroot(bottomUp, start) {
    this.bottomUp = bottomUp;
    this.start = start;
    this.zoom(Box.root(this.page.sums, bottomUp, start));
  }

  toggleStart() {
    this.reroot(this.bottomUp, this.start === 0 ? this.page.picked : 0);
  }

  /** @param {Box} box */
  choose(box) {
    this.page.pickFunction(this.page.profile.isCode(box.id) ? box.id : 0);
    this.zoom(box);
  }

  /** @param {Box} box */
  zoom(box) {
    this.zoomed = this.cursor = box;
    this.hovered = null;
    this.layOut();
    const callersInView = 3;
    const top = (box.depth - callersInView) * FlamePane.rowHeight;
    if (top < this.scroller.scrollTop || top > this.scroller.scrollTop + this.scroller.clientHeight / 3) {
      this.scroller.scrollTop = top;
    }
  }

  /** @param {Box | null | undefined} box */
  moveTo(box) {
    if (!box) return;
    this.cursor = box;
    this.hovered = null;
    const top = box.depth * FlamePane.rowHeight;
    this.scroller.scrollTop = clamp(
      this.scroller.scrollTop,
      top + FlamePane.rowHeight - this.scroller.clientHeight,
      top,
    );
    this.paint();
  }

  /** @param {MouseEvent} event */
  placedAt(event) {
    const row = this.rows[Math.floor((event.offsetY + this.scroller.scrollTop) / FlamePane.rowHeight)];
    return row?.find(({ x, width }) => event.offsetX >= x && event.offsetX < x + width);
  }

  /** @param {MouseEvent | null} event */
  hover(event) {
    const placed = event && this.placedAt(event);
    const tip = byId("tip");
    tip.hidden = !placed;
    if (event && placed) {
      tip.replaceChildren(
        ...(placed.box ? this.describe(placed.box) : ["Frames too narrow to draw. Zoom in to see them."]),
      );
      const below = event.clientY + 18 + tip.offsetHeight < innerHeight;
      tip.style.left = `${clamp(event.clientX + 12, 0, innerWidth - tip.offsetWidth - 4)}px`;
      tip.style.top = `${below ? event.clientY + 18 : event.clientY - 8 - tip.offsetHeight}px`;
    }
    const box = placed?.box ?? null;
    this.canvas.style.cursor = box ? "pointer" : "";
    if (box !== this.hovered) {
      this.hovered = box;
      this.paint();
    }
  }

  /** @param {Box} box */
  label(box) {
    return box.id === 0 ? "all" : this.page.profile.data.functions.name[box.id];
  }

  /** @param {Box} box */
  describe(box) {
    const { sums, profile } = this.page;
    const parts = [
      span("name", this.label(box)),
      span("", `${shareText(box, sums.whole())}, ${costText(box, sums.unit)}`),
    ];
    if (!profile.isCode(box.id)) return parts;
    if (!this.bottomUp) {
      const self = box.remainder();
      parts.push(span("", `self ${shareText(self, sums.whole())}, ${counted(self.samples, "sample")}`));
    }
    const { file, line, role } = profile.data.functions;
    const where = [
      role[box.id] === Role.inlined ? "inlined" : "",
      baseName(profile.imageOf(box.id).path),
      file[box.id] !== 0 ? `${baseName(profile.data.files[file[box.id]].path)}:${line[box.id]}` : "",
    ];
    return [...parts, span("faint", where.filter(Boolean).join(" · "))];
  }

  layOut() {
    this.rows = placeBoxes(this.zoomed, this.canvas.clientWidth);
    byId("flame-height").style.height = `max(100%, ${this.rows.length * FlamePane.rowHeight}px)`;
    this.paint();
  }

  paint() {
    const { clientHeight, scrollTop } = this.scroller;
    const pen = blankCanvas(this.canvas, clientHeight);
    pen.textBaseline = "middle";
    const first = Math.floor(scrollTop / FlamePane.rowHeight);
    this.rows.slice(first, first + clientHeight / FlamePane.rowHeight + 2).forEach((row, offset) => {
      for (const placed of row) this.paintBox(pen, placed, (first + offset) * FlamePane.rowHeight - scrollTop);
    });

    byId("flame-status").replaceChildren(...this.describe(this.cursor));
    byId("top-down").ariaPressed = String(!this.bottomUp);
    byId("bottom-up").ariaPressed = String(this.bottomUp);
    byId("merge").ariaPressed = String(this.start !== 0);
    byId("merge").textContent = this.bottomUp ? "All its callers" : "All its callees";
    byId("merge").toggleAttribute("disabled", this.start === 0 && this.page.picked === 0);
    byId("reset-zoom").toggleAttribute("disabled", this.zoomed.parent === null);
  }

  /** @param {CanvasRenderingContext2D} pen @param {PlacedBox} placed @param {number} y */
  paintBox(pen, { box, x, width }, y) {
    const { palette, matching, picked, profile } = this.page;
    const height = FlamePane.rowHeight - 1;
    const drawn = width > 3 ? width - 1 : width - 0.3;
    const unmatched = box !== null && matching !== null && matching[box.id] === 0;
    pen.globalAlpha = box && box.depth < this.zoomed.depth ? 0.55 : 1;
    pen.fillStyle = box && box.id !== 0 && !unmatched ? palette.ofFunction(box.id) : palette.rest;
    pen.fillRect(x, y, drawn, height);
    if (!box) return;

    pen.globalAlpha = 1;
    const hasCursor = box === this.cursor && this.scroller.matches(":focus-visible") && box.depth > 0;
    if (hasCursor || box === this.hovered || (box.id === picked && picked !== 0)) {
      pen.lineWidth = hasCursor ? 2 : 1;
      pen.strokeStyle = hasCursor || box === this.hovered ? palette.accent : palette.ink;
      pen.strokeRect(
        x + pen.lineWidth / 2,
        y + pen.lineWidth / 2,
        Math.max(0, drawn - pen.lineWidth),
        height - pen.lineWidth,
      );
    }
    if (width > 26) {
      const font = `${profile.data.functions.role[box.id] === Role.inlined ? "italic " : ""}12px system-ui, sans-serif`;
      if (pen.font !== font) pen.font = font;
      pen.fillStyle = unmatched ? palette.faint : palette.boxInk;
      pen.fillText(fitted(pen, this.label(box), width - 9), x + 4, y + height / 2 + 1);
    }
  }
}

/** Cuts a name to a width: its template and call parameters first, then its end. @param {CanvasRenderingContext2D} pen @param {string} name @param {number} width */
function fitted(pen, name, width) {
  const fits = (/** @type {string} */ text) => pen.measureText(text).width <= width;
  if (name.length < width / 2 && fits(name)) return name;
  let text = name;
  for (let before = ""; before !== text && text.length < 2000;) {
    before = text;
    text = text.replace(/(?<=\w)<[^<>]+>/g, "‹…›");
  }
  text = text.replace(/(?<=[\w›])\([^()]+\)( const)?$/, "(…)");
  if (text.length < width / 2 && fits(text)) return text;
  let [least, most] = [0, Math.min(text.length, Math.ceil(width / 2))];
  while (least < most) {
    const middle = Math.ceil((least + most) / 2);
    [least, most] = fits(`${text.slice(0, middle)}…`) ? [middle, most] : [least, middle - 1];
  }
  return `${text.slice(0, least)}…`;
}

// Draws the flame graph, and moves about in it.

class FlamePane {
  static rowHeight = 20;

  /** @param {Page} page */
  constructor(page) {
    this.page = page;
    this.scroller = byId("flame-scroll");
    /** @type {HTMLCanvasElement} */
    this.canvas = byId("flame-boxes");
    /** The last one, since folding takes a while. @type {{start: number, tree: CallTree} | null} */
    this.folded = null;
    this.root = this.zoomed = Box.root(page.sums, CallTree.whole(page.profile), false, 0);
    /** @type {BoxMatches | null} */
    this.matches = null;
    this.cursor = this.zoomed;
    /** @type {Box | null} */
    this.hovered = null;
    /** @type {PlacedBox[][]} */
    this.rows = [];
    this.listenToPointer();
    this.listenToKeys();
    for (const event of ["scroll", "focus", "blur"]) this.scroller.addEventListener(event, () => this.paint());
    new ResizeObserver(() => this.layOut()).observe(this.scroller);
  }

  listenToPointer() {
    this.canvas.addEventListener("mousemove", (event) => this.hover(event, this.placedAt(event)));
    this.canvas.addEventListener("mouseleave", (event) => this.hover(event));
    this.canvas.addEventListener("click", (event) => {
      const box = this.placedAt(event)?.box;
      if (box) this.choose(box, event.shiftKey);
      this.hover(event);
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
      Enter: (event) => this.choose(this.cursor, event.shiftKey),
      Backspace: () => this.page.change({ zoom: this.zoomed.path().slice(0, -1) }),
      Escape: () => this.page.change(this.zoomed.parent ? { zoom: [] } : { picked: 0 }),
    });
  }

  /** For new sums, or another kind of graph. */
  rebuild() {
    const { profile, sums, view } = this.page;
    const start = view.merged ? view.picked : 0;
    const top = view.bottomUp ? 0 : start;
    if (view.folded && this.folded?.start !== top) this.folded = { start: top, tree: CallTree.folded(profile, top) };
    const tree = view.folded && this.folded ? this.folded.tree : CallTree.whole(profile);
    this.root = Box.root(sums, tree, view.bottomUp, start);
    const whyEmpty =
      start !== 0 && sums.all.samples > 0 ? "This function has no samples in the picked tasks and time." : "";
    byId("flame-empty").textContent = this.root.samples > 0 ? "" : whyEmpty || this.page.whyEmpty();
  }

  /** It keeps as much of the view's zoom as the graph has. */
  zoom() {
    this.zoomed = this.cursor = this.root.nearest(this.page.view.zoom);
    this.hovered = null;
    this.layOut();
    const callersInView = 3;
    const overflow = (broadDepth(this.rows) + 1) * FlamePane.rowHeight - this.scroller.clientHeight;
    this.scroller.scrollTop = Math.min(overflow, (this.zoomed.depth - callersInView) * FlamePane.rowHeight);
  }

  /** For the graph of all tasks and time, so that a pick does not move the panes. */
  neededHeight() {
    const { profile, filter } = this.page;
    const sums =
      filter.tasks || filter.slots ? new Sums(profile, { ...filter, tasks: null, slots: null }) : this.page.sums;
    const root = Box.root(sums, CallTree.whole(profile), false, 0);
    return (broadDepth(placeBoxes(root, 300)) + 2) * FlamePane.rowHeight;
  }

  /** @param {Box} box @param {boolean} keepingPick */
  choose(box, keepingPick) {
    const { profile, view } = this.page;
    const isCode = profile.isCode(box.id);
    const picked = keepingPick || (view.merged && !isCode) ? view.picked : isCode ? box.id : 0;
    this.page.change(view.merged && picked !== view.picked ? { picked } : { picked, zoom: box.path() });
  }

  /** For a new search, or a new graph. */
  findMatches() {
    const { search, profile } = this.page;
    this.matches = search.marked && new BoxMatches(this.root, search.marked, profile);
  }

  /** Whether it is marked, or stands for narrow boxes that hold a mark. @param {PlacedBox} placed */
  isMarked({ box, narrow }) {
    return box ? this.matches?.marked[box.id] === 1 : (narrow ?? []).some((box) => this.matches?.holds(box));
  }

  /** Unless one is in view. */
  scrollToMatch() {
    const { clientHeight, scrollTop } = this.scroller;
    const tops = this.rows.flatMap((row, depth) =>
      row.some((placed) => this.isMarked(placed)) ? [depth * FlamePane.rowHeight] : [],
    );
    const isInView = (/** @type {number} */ top) =>
      top >= scrollTop && top + FlamePane.rowHeight <= scrollTop + clientHeight;
    if (tops.length > 0 && !tops.some(isInView)) this.scroller.scrollTop = tops[0] - clientHeight / 2;
  }

  /** Zooms as little as will show it with some of its name. @param {number} by 1 or -1. */
  goToMatch(by) {
    if (!this.matches) return;
    this.page.change({ lanes: false });
    const box = this.matches.step(by);
    if (!box) {
      byId("flame-status").replaceChildren("This graph has no match.");
      return;
    }
    const lineage = box.lineage();
    const shows = (/** @type {Box} */ zoomed) => box.weight * this.canvas.clientWidth >= 40 * zoomed.weight;
    if (!lineage.includes(this.zoomed) || !shows(this.zoomed)) {
      this.page.change({ zoom: (lineage.find(shows) ?? box).path() }, "match");
    }
    this.scroller.focus();
    this.moveTo(box);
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

  /** @param {MouseEvent} event @param {PlacedBox} [placed] */
  hover(event, placed) {
    const narrow = placed ? ["Frames too narrow to draw. Zoom in to see them."] : [];
    showTip(event, placed?.box ? this.describe(placed.box) : narrow);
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
    const { file, line, role, program } = profile.data.functions;
    if (program[box.id] && program[box.id] !== this.label(box)) parts.push(span("faint", `runs ${program[box.id]}`));
    if (!profile.isCode(box.id)) return parts;
    if (!box.direction.bottomUp) {
      const self = box.remainder();
      parts.push(span("", `self ${shareText(self, sums.whole())}, ${counted(self.samples, "sample")}`));
    }
    const where = [
      role[box.id] === Role.inlined ? "inlined" : "",
      baseName(profile.imageOf(box.id).path),
      file[box.id] !== 0 ? `${baseName(profile.data.files[file[box.id]].path)}:${line[box.id]}` : "",
    ];
    return [...parts, span("faint", where.filter(Boolean).join(" · "))];
  }

  layOut() {
    this.rows = this.root.samples > 0 ? placeBoxes(this.zoomed, this.canvas.clientWidth) : [];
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
  }

  /** @param {CanvasRenderingContext2D} pen @param {PlacedBox} placed @param {number} y */
  paintBox(pen, placed, y) {
    const { box, x, width } = placed;
    const { palette, profile } = this.page;
    const { picked } = this.page.view;
    const height = FlamePane.rowHeight - 1;
    const drawn = width > 3 ? width - 1 : width - 0.3;
    const unmatched = this.matches !== null && !this.isMarked(placed);
    pen.globalAlpha = box && box.depth < this.zoomed.depth ? 0.55 : 1;
    pen.fillStyle = box && box.id !== 0 && !unmatched ? palette.ofFunction(box.id) : palette.rest;
    const holdsMatch = !box && this.matches !== null && !unmatched;
    if (holdsMatch) pen.fillStyle = palette.accent;
    pen.fillRect(x, y, holdsMatch ? Math.max(1, drawn) : drawn, height);
    if (!box) return;

    pen.globalAlpha = 1;
    const hasCursor =
      box === this.cursor && (this.scroller.matches(":focus-visible") || box !== this.zoomed) && box.depth > 0;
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

/** How many rows are a quarter full. Those beneath them are mostly empty. @param {PlacedBox[][]} rows */
function broadDepth(rows) {
  return rows.filter((row) => row.reduce((sum, { width }) => sum + width, 0) >= rows[0][0].width / 4).length;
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

// The strip of activity over time. Dragging across it picks a span.

class ActivityPane {
  /** @param {Page} page */
  constructor(page) {
    this.page = page;
    this.slots = page.profile.data.slots;
    /** @type {HTMLCanvasElement} */
    this.canvas = byId("activity-bars");
    /** The slots that the pointer or the keys have marked, in either order. */
    this.anchor = 0;
    this.cursor = 0;
    this.isPointedAt = false;
    /** Where each slot begins, and where the last ends, from 0 to 1. Recordings lie end to end. */
    this.edges = [0];
    const whole = this.slots.length.reduce((sum, length) => sum + length, 0);
    this.slots.length.forEach((length, slot) => this.edges.push(this.edges[slot] + length / whole));

    // OProfile's recordings have no times, and so slots of no length.
    const timed = this.slots.length.flatMap((length, slot) => (length > 0 ? [slot] : []));
    this.firstSlot = timed[0] ?? 0;
    this.lastSlot = timed.at(-1) ?? 0;
    byId("activity").hidden = timed.length === 0;
    if (timed.length === 0) return;
    this.anchor = this.cursor = this.firstSlot;
    byId("activity-start").textContent = ActivityPane.timeText(this.slots.start[this.firstSlot], true);
    byId("activity-end").textContent = ActivityPane.timeText(
      this.endOf(this.lastSlot),
      this.endOf(this.lastSlot) - this.slots.start[this.firstSlot] > 3600e3,
    );
    this.listenToPointer();
    onKeys(this.canvas, {
      ArrowLeft: (event) => this.mark(this.cursor - 1, event.shiftKey),
      ArrowRight: (event) => this.mark(this.cursor + 1, event.shiftKey),
      Enter: () => this.pickMarked(),
      Escape: () => page.pickSlots(null, ""),
    });
    for (const event of ["focus", "blur"]) this.canvas.addEventListener(event, () => this.paint());
    new ResizeObserver(() => this.paint()).observe(byId("activity"));
  }

  /** In the reader's time zone. @param {number} time @param {boolean} withDate */
  static timeText(time, withDate = false) {
    const date = new Date(time);
    const local = new Date(time - date.getTimezoneOffset() * 60e3).toISOString();
    return withDate ? `${local.slice(0, 10)} ${local.slice(11, 19)}` : local.slice(11, 19);
  }

  listenToPointer() {
    const slotAt = (/** @type {PointerEvent} */ event) => {
      const next = this.edges.findIndex((edge) => edge > event.offsetX / this.canvas.clientWidth);
      return next < 0 ? Infinity : next - 1;
    };
    this.canvas.addEventListener("pointermove", (event) => {
      this.isPointedAt = true;
      if (event.buttons === 0) this.mark(slotAt(event), false);
    });
    this.canvas.addEventListener("pointerleave", () => {
      this.isPointedAt = false;
      this.paint();
    });
    onDrag(this.canvas, (event) => this.mark(slotAt(event), event.type !== "pointerdown"));
    this.canvas.addEventListener("lostpointercapture", () => this.pickMarked());
  }

  /** @param {number} slot */
  endOf(slot) {
    return this.slots.start[slot] + this.slots.length[slot];
  }

  /** @param {number} slot @param {boolean} extending */
  mark(slot, extending) {
    this.cursor = clamp(slot, this.firstSlot, this.lastSlot);
    if (!extending) this.anchor = this.cursor;
    this.paint();
  }

  /** @returns {[number, number]} */
  marked() {
    return [Math.min(this.anchor, this.cursor), Math.max(this.anchor, this.cursor)];
  }

  markedText() {
    const [first, last] = this.marked();
    const withDate = this.endOf(this.lastSlot) - this.slots.start[this.firstSlot] > 86400e3;
    return `${ActivityPane.timeText(this.slots.start[first], withDate)} to ${ActivityPane.timeText(this.endOf(last), withDate)}`;
  }

  pickMarked() {
    const again = String(this.page.filter.slots) === String(this.marked());
    this.page.pickSlots(again ? null : this.marked(), again ? "" : this.markedText());
  }

  paint() {
    const { sums, palette, filter } = this.page;
    const height = 38;
    const pen = blankCanvas(this.canvas, height);
    const width = this.canvas.clientWidth;
    const rates = (/** @type {Counts} */ counts) =>
      this.slots.length.map((length, slot) => (length > 0 ? counts.weight[slot] / length : 0));
    const [ofAll, ofPicked] = [rates(sums.slotsOfAllTasks), rates(sums.slots)];
    const peak = Math.max(...ofAll) || 1;
    const fill = (/** @type {number} */ slot, /** @type {number} */ rate, /** @type {string} */ colour) => {
      const [x, end] = [this.edges[slot] * width, this.edges[slot + 1] * width];
      const bar = rate > 0 ? Math.max(1, (height * rate) / peak) : 0;
      pen.fillStyle = colour;
      pen.fillRect(x, height - bar, end - x > 3 ? end - x - 1 : end - x, bar);
    };
    const isMarking = this.isPointedAt || this.canvas.matches(":focus-visible");
    const [first, last] = this.marked();
    const [firstPicked, lastPicked] = filter.slots ?? [0, Infinity];
    const sum = new Counts(1);
    ofAll.forEach((rate, slot) => {
      fill(slot, rate, palette.rest);
      pen.globalAlpha = slot >= firstPicked && slot <= lastPicked ? 0.6 : 0.15;
      fill(slot, ofPicked[slot], palette.accent);
      pen.globalAlpha = 1;
      if (isMarking && slot >= first && slot <= last) {
        fill(slot, peak, palette.wash);
        sum.add(0, sums.slots, slot);
      }
    });
    const busy = sums.isWait ? "tasks" : "CPUs";
    const top =
      sums.unit === "ns" ? `${(peak / 1e6).toFixed(2)} ${busy}` : `${weightText(peak * 1e3, sums.unit)} a second`;
    byId("activity-status").textContent = isMarking
      ? `${this.markedText()}: ${costText(sum.at(0), sums.unit)}`
      : `Peak ${top}. Drag to pick a span.`;
  }
}

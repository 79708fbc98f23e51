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
    const { slotEdges, duration } = page.profile;
    /** Where each slot begins, and where the last ends, from 0 to 1. */
    this.edges = slotEdges.map((edge) => edge / duration);
    /** How many bars each slot has. A short recording has too few slots to show its shape. */
    this.barCounts = this.slots.length.map((length) => Math.max(1, Math.floor(length / Math.max(duration / 200, 5))));
    this.isEstimated = this.barCounts.some((count) => count > 1);
    /** By slot and bar: the weight in a millisecond. @type {Float64Array[]} */
    this.ofAll = [];
    this.ofPicked = this.ofAll;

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
      Escape: () => page.change({ slots: null }),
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
    return ordered(this.anchor, this.cursor);
  }

  /** @param {[number, number]} slots */
  spanText([first, last]) {
    const withDate = this.endOf(this.lastSlot) - this.slots.start[this.firstSlot] > 86400e3;
    return `${ActivityPane.timeText(this.slots.start[first], withDate)} to ${ActivityPane.timeText(this.endOf(last), withDate)}`;
  }

  pickMarked() {
    const again = String(this.page.view.slots) === String(this.marked());
    this.page.change({ slots: again ? null : this.marked() });
  }

  /** @param {Counts} bySlot @param {Uint8Array | null} tasks */
  ratesOf(bySlot, tasks) {
    const { profile, times, view } = this.page;
    const bars = this.barCounts.map((count, slot) => new Float64Array(count).fill(count > 1 ? 0 : bySlot.weight[slot]));
    (this.isEstimated ? times.bursts(view.event) : []).forEach((bursts, task) => {
      for (const burst of tasks?.[task] === 0 ? [] : bursts) {
        const [from, to] = profile.slotEdges.slice(burst.slot, burst.slot + 2);
        if (bars[burst.slot].length > 1) addToBins(bars[burst.slot], from, to, burst, burst.weight);
      }
    });
    return bars.map((weights, slot) => {
      const length = this.slots.length[slot] / weights.length;
      return weights.map((weight) => (length > 0 ? weight / length : 0));
    });
  }

  update() {
    const { sums, filter } = this.page;
    this.ofAll = this.ratesOf(sums.slotsOfAllTasks, null);
    this.ofPicked = filter.tasks ? this.ratesOf(sums.slots, filter.tasks) : this.ofAll;
    this.paint();
  }

  paint() {
    const { sums, palette, filter } = this.page;
    const height = 38;
    const pen = blankCanvas(this.canvas, height);
    const width = this.canvas.clientWidth;
    const peak = Math.max(0, ...this.ofAll.map((rates) => Math.max(...rates))) || 1;
    const fill = (/** @type {number} */ slot, /** @type {Float64Array} */ rates, /** @type {string} */ colour) => {
      const [x, end] = [this.edges[slot] * width, this.edges[slot + 1] * width];
      const step = (end - x > 3 ? end - x - 1 : end - x) / rates.length;
      pen.fillStyle = colour;
      pen.beginPath();
      rates.forEach((rate, index) => {
        const bar = rate > 0 ? Math.max(1, (height * rate) / peak) : 0;
        pen.rect(x + index * step, height - bar, step, bar);
      });
      pen.fill();
    };
    const isMarking = this.isPointedAt || this.canvas.matches(":focus-visible");
    const [first, last] = this.marked();
    const [firstPicked, lastPicked] = filter.slots ?? [0, Infinity];
    const sum = new Counts(1);
    this.ofAll.forEach((rates, slot) => {
      fill(slot, rates, palette.rest);
      pen.globalAlpha = slot >= firstPicked && slot <= lastPicked ? 0.6 : 0.15;
      fill(slot, this.ofPicked[slot], palette.accent);
      pen.globalAlpha = 1;
      if (isMarking && slot >= first && slot <= last) {
        fill(slot, Float64Array.of(peak), palette.wash);
        sum.add(0, sums.slots, slot);
      }
    });
    const busy = sums.isWait ? "tasks" : "CPUs";
    const top =
      sums.unit === "ns" ? `${(peak / 1e6).toFixed(2)} ${busy}` : `${weightText(peak * 1e3, sums.unit)} a second`;
    byId("activity-status").textContent = isMarking
      ? `${this.spanText(this.marked())}: ${costText(sum.at(0), sums.unit)}`
      : `Peak ${top}${this.isEstimated ? ", estimated from when each task ran" : ""}. Drag to pick a span.`;
  }
}

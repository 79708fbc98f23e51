// A lane for each task over time, beneath one for the critical path. Dragging across them zooms.

class LanesPane {
  /** @param {Page} page */
  constructor(page) {
    this.page = page;
    /** @type {HTMLCanvasElement} */
    this.axis = byId("lane-axis");
    /** Task 0 is the critical path. @type {{task: number, depth: number}[]} */
    this.rows = [];
    /** @type {Map<number, number>} */
    this.rowOf = new Map();
    this.painter = new LanePainter(page, [0, 1], 1);
    /** The time that the keys or the pointer have reached, and where a drag began. */
    this.cursor = 0;
    /** @type {number | null} */
    this.anchor = null;
    this.list = new RowList(
      byId("lane-list"),
      (index) => this.makeRow(index),
      (index, target) => {
        const { task } = this.rows[index];
        if (!target?.matches("canvas")) page.change({ task: task === page.view.task ? 0 : task });
      },
      () => this.showStatus(),
    );
    this.listenToPointer();
    onKeys(this.list.element, {
      ArrowLeft: () => this.step(-1),
      ArrowRight: () => this.step(1),
      "+": () => this.zoomBy(1 / 2),
      "=": () => this.zoomBy(1 / 2),
      "-": () => this.zoomBy(2),
      Backspace: () => this.zoomBy(2),
      Escape: () => page.change(page.view.range ? { range: null } : { task: 0 }),
    });
    new ResizeObserver(() => this.paint()).observe(byId("lane-track"));
  }

  listenToPointer() {
    const element = this.list.element;
    const timeAt = (/** @type {MouseEvent} */ event) =>
      this.painter.timeAt(event.clientX - this.axis.getBoundingClientRect().left);
    element.addEventListener("pointerdown", (event) => {
      if (event.button !== 0 || !(event.target instanceof HTMLCanvasElement)) return;
      this.anchor = this.cursor = timeAt(event);
      if (event.target !== this.axis) this.list.moveTo(this.list.indexAt(event));
      element.setPointerCapture(event.pointerId);
    });
    element.addEventListener("pointermove", (event) => {
      if (this.anchor !== null) this.painter.paintAxis(this.axis, ordered(this.anchor, (this.cursor = timeAt(event))));
      const isOnLane = event.target instanceof HTMLCanvasElement && event.target !== this.axis;
      showTip(event, isOnLane ? this.describe(this.list.indexAt(event), timeAt(event)) : []);
    });
    element.addEventListener("pointerleave", (event) => showTip(event, []));
    element.addEventListener("lostpointercapture", () => {
      const [from, to] = ordered(this.anchor ?? this.cursor, this.cursor);
      this.anchor = null;
      if (this.painter.xOf(to) - this.painter.xOf(from) > 4) this.zoomTo(from, to - from);
      else this.showStatus();
    });
  }

  /** The picked time, or all of it. @returns {[number, number]} */
  wholeRange() {
    const { slotEdges, duration } = this.page.profile;
    const [first, last] = this.page.view.slots ?? [0, slotEdges.length - 2];
    return slotEdges[first] < slotEdges[last + 1] ? [slotEdges[first], slotEdges[last + 1]] : [0, duration];
  }

  /** @param {number} from @param {number} length */
  zoomTo(from, length) {
    const [first, last] = this.wholeRange();
    const shown = Math.max(length, 0.05);
    const start = clamp(from, first, last - shown);
    const [left, right] = [start, start + shown].map((time) => Number(time.toFixed(3)));
    this.page.change({ range: shown < last - first - 0.01 ? [left, right] : null });
  }

  /** The cursor stays where it is. @param {number} factor */
  zoomBy(factor) {
    const { from, to } = this.painter;
    this.zoomTo(this.cursor - (this.cursor - from) * factor, (to - from) * factor);
  }

  /** @param {number} index */
  stretchesAt(index) {
    const task = this.rows[index]?.task;
    return task === 0 ? this.page.times.path : (this.page.times.stretches[task] ?? []);
  }

  /** To the lane's next or previous stretch. @param {number} by */
  step(by) {
    const stretches = this.stretchesAt(this.list.cursor);
    const index = TaskTimes.indexAt(stretches, this.cursor);
    const next = stretches[by > 0 && stretches[index]?.start > this.cursor ? index : index + by];
    const [first, last] = this.wholeRange();
    if (!next || next.end <= first || next.start >= last) return;
    const { from, to } = this.painter;
    const start = Math.max(next.start, first);
    this.cursor = start;
    if (start < from || start >= to) this.zoomTo(start - (to - from) / 2, to - from);
    this.showStatus();
  }

  /** Each task comes beneath its creator, in order of birth. */
  listRows() {
    const { family, times, view } = this.page;
    const [from, to] = this.wholeRange();
    const waiting = [{ task: 0, depth: -1 }];
    this.rows = times.path.length > 0 ? [{ task: 0, depth: 0 }] : [];
    for (let next = waiting.pop(); next; next = waiting.pop()) {
      const lived = TaskTimes.within(times.stretches[next.task], from, to);
      const isListed = lived.length > 0 && (view.idle || lived[0].states || family.subtrees.samples[next.task] > 0);
      if (isListed && next.task !== 0) this.rows.push(next);
      for (const task of family.children.of(next.task).reverse()) waiting.push({ task, depth: next.depth + 1 });
    }
    this.rowOf = new Map(this.rows.flatMap(({ task }, index) => (task === 0 ? [] : [[task, index]])));
  }

  update() {
    this.listRows();
    byId("lanes").style.setProperty("--lane-names", `${this.page.family.widestName(this.rows)}px`);
    this.paint();
  }

  showPicked() {
    const index = this.rowOf.get(this.page.view.task);
    if (index !== undefined) this.list.moveTo(index);
  }

  paint() {
    if (byId("lanes").hidden) return;
    const range = this.page.view.range ?? this.wholeRange();
    // The rows come first, since a scroll bar takes some of the width.
    this.list.show(this.rows.length, "No task lived in the picked time.");
    this.painter = new LanePainter(this.page, range, byId("lane-track").clientWidth);
    this.cursor = clamp(this.cursor, ...range);
    this.list.show(this.rows.length, "No task lived in the picked time.");
    this.showStatus();
  }

  showStatus() {
    const stretches = this.stretchesAt(this.list.cursor);
    const stretch = stretches[TaskTimes.indexAt(stretches, this.cursor)];
    const parts = this.describe(this.list.cursor, this.cursor);
    this.painter.paintAxis(this.axis, parts.length > 0 ? [stretch.start, stretch.end] : null);
    byId("lane-status").replaceChildren(
      ...(parts.length > 0 ? parts : [span("faint", "Drag across the lanes to zoom.")]),
    );
  }

  /** Empty if the lane has nothing then. @param {number} index @param {number} time */
  describe(index, time) {
    const stretches = this.stretchesAt(index);
    const stretch = stretches[TaskTimes.indexAt(stretches, time)];
    if (!stretch || stretch.start > time) return [];
    const { task, start, end, states, note } = stretch;
    const spent = Object.entries(states ?? { alive: end - start }).filter(([, length]) => length > 0);
    const isOnPath = this.page.times.path[TaskTimes.indexAt(this.page.times.path, time)]?.task === task;
    return [
      span("name", task === 0 ? "Other tasks" : this.page.family.label(task)),
      span("", `${spent.map(([state, length]) => `${state} for ${durationText(length)}`).join(", ")} ${note}`.trim()),
      span("faint", `from ${this.painter.timeText(start, 2)}${isOnPath ? ", on the critical path" : ""}`),
    ];
  }

  /** @param {number} index */
  makeRow(index) {
    const { family, view, filter } = this.page;
    const { task, depth } = this.rows[index];
    const label = task === 0 ? span("name path", "Critical path") : family.nameCell(task, depth);
    const lane = this.painter.lane(task, (other) => Math.sign((this.rowOf.get(other) ?? NaN) - index));
    const row = make("div", "row", label, span("track", lane));
    row.ariaSelected = String(task !== 0 && task === view.task);
    row.classList.toggle("left-out", task !== 0 && filter.tasks?.[task] === 0);
    return row;
  }
}

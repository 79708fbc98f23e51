// Draws the lanes' axis and their rows, for one range of time.

class LanePainter {
  /** @param {Page} page @param {[number, number]} range @param {number} width */
  constructor(page, [from, to], width) {
    this.page = page;
    this.from = from;
    this.to = to;
    this.width = Math.max(1, width);
    this.path = TaskTimes.within(page.times.path, from, to);
    /** The path's steps, joined while it stays in one task. @type {{task: number, start: number, end: number}[]} */
    this.visits = [];
    for (const { task, start, end } of this.path) {
      const last = this.visits.at(-1);
      if (last?.task === task) last.end = end;
      else this.visits.push({ task, start, end });
    }
    /** The weight in a millisecond that fills a lane. */
    this.fullRate = 1e6;
    if (page.sums.unit !== "ns") {
      const rates = page.times.bursts(page.view.event).flat();
      this.fullRate = rates.reduce((most, { start, end, weight }) => Math.max(most, weight / (end - start) || 0), 0);
    }
  }

  /** @param {number} time */
  xOf(time) {
    return ((time - this.from) / (this.to - this.from)) * this.width;
  }

  /** @param {number} x */
  timeAt(x) {
    return this.from + clamp(x / this.width, 0, 1) * (this.to - this.from);
  }

  /** Round times, 80 pixels apart at least. */
  ticks() {
    const least = ((this.to - this.from) * 80) / this.width;
    const power = 10 ** Math.floor(Math.log10(least));
    const step = power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
    const first = Math.ceil(this.from / step);
    return Array.from({ length: Math.ceil(this.to / step) - first }, (_, index) => (first + index) * step);
  }

  /** With as many digits as the range needs. @param {number} time */
  timeText(time, moreDigits = 0) {
    const digits = clamp(Math.ceil(4 - Math.log10(this.to - this.from)) + moreDigits, 0, 6);
    return `${(time / 1e3).toFixed(digits)} s`;
  }

  /** @param {HTMLCanvasElement} canvas @param {[number, number] | null} marked */
  paintAxis(canvas, marked) {
    const { palette } = this.page;
    const pen = blankCanvas(canvas, RowList.rowHeight, this.width);
    pen.font = "11px system-ui, sans-serif";
    pen.fillStyle = palette.faint;
    for (const time of this.ticks()) {
      pen.fillRect(this.xOf(time), 6, 1, RowList.rowHeight);
      pen.fillText(this.timeText(time), this.xOf(time) + 4, 15);
    }
    pen.fillStyle = palette.accent;
    if (marked) this.fill(pen, { start: marked[0], end: marked[1] }, RowList.rowHeight - 4, 4);
  }

  /**
   * @param {number} task 0 for the critical path.
   * @param {(task: number) => number} side Whether another task's lane is above this one, -1, or below it, 1.
   */
  lane(task, side) {
    const { palette, times } = this.page;
    const canvas = /** @type {HTMLCanvasElement} */ (make("canvas", "lane"));
    const pen = blankCanvas(canvas, RowList.rowHeight, this.width);
    canvas.style.width = `${this.width}px`;
    pen.fillStyle = palette.rest;
    for (const time of this.ticks()) pen.fillRect(this.xOf(time), 0, 1, RowList.rowHeight);
    const stretches = task === 0 ? this.path : TaskTimes.within(times.stretches[task], this.from, this.to);
    this.paintStates(pen, stretches);
    const stateless = stretches.filter(({ states }) => !states);
    if (stateless.length > 0) this.paintSamples(pen, task, stateless);
    if (task === 0) this.nameSteps(pen);
    else this.paintPath(pen, task, side);
    return canvas;
  }

  /** @param {CanvasRenderingContext2D} pen @param {{start: number, end: number}} time @param {number} y @param {number} height */
  fill(pen, { start, end }, y, height) {
    const [left, right] = [start, end].map((time) => clamp(this.xOf(time), 0, this.width));
    pen.fillRect(left, y, Math.max(1, right - left), height);
  }

  /** Each column of pixels is shared out among the states. @param {CanvasRenderingContext2D} pen @param {Stretch[]} stretches */
  paintStates(pen, stretches) {
    const columnTime = (this.to - this.from) / this.width;
    const reached = new Float64Array(this.width);
    for (const state of taskStates) {
      const columns = new Float64Array(this.width);
      for (const stretch of stretches) {
        if (stretch.states?.[state]) addToBins(columns, this.from, this.to, stretch, stretch.states[state]);
      }
      pen.fillStyle = this.page.palette.states[state];
      columns.forEach((time, x) => {
        const height = (14 * time) / columnTime;
        if (height > 0) pen.fillRect(x, 18 - (reached[x] += height), 1, height);
      });
    }
  }

  /** @param {CanvasRenderingContext2D} pen @param {number} task @param {Stretch[]} lives */
  paintSamples(pen, task, lives) {
    const { palette, times, view } = this.page;
    pen.fillStyle = palette.states.alive;
    for (const life of lives) this.fill(pen, life, 4, 14);
    pen.fillStyle = palette.states.running;
    for (const life of lives) {
      for (const burst of TaskTimes.within(times.bursts(view.event)[task], life.start, life.end)) {
        const height = clamp((14 * burst.weight) / (burst.end - burst.start) / this.fullRate, 1, 14);
        if (burst.end > this.from && burst.start < this.to) this.fill(pen, burst, 18 - height, height);
      }
    }
  }

  /** @param {CanvasRenderingContext2D} pen */
  nameSteps(pen) {
    pen.font = "11px system-ui, sans-serif";
    pen.fillStyle = this.page.palette.boxInk;
    for (const { task, start, end } of this.visits) {
      const [left, right] = [Math.max(0, this.xOf(start)), Math.min(this.width, this.xOf(end))];
      if (task !== 0 && right - left > 30) {
        pen.fillText(fitted(pen, this.page.profile.data.tasks.name[task], right - left - 6), left + 3, 15);
      }
    }
  }

  /** @param {CanvasRenderingContext2D} pen @param {number} task @param {(task: number) => number} side */
  paintPath(pen, task, side) {
    const hasRoomForLinks = this.visits.length < this.width / 5;
    const y = 18;
    pen.fillStyle = this.page.palette.states.path;
    this.visits.forEach((step, index) => {
      if (step.task === task) this.fill(pen, step, y, 3);
      if (index === 0 || !hasRoomForLinks) return;
      const sides = [side(this.visits[index - 1].task), side(step.task)];
      const [top, bottom] = [Math.min(...sides) < 0 ? 0 : y, Math.max(...sides) > 0 ? RowList.rowHeight : y];
      if (sides[0] !== sides[1] && !sides.includes(NaN)) pen.fillRect(this.xOf(step.start), top, 1, bottom - top);
    });
  }
}

// When each task lived and ran. Times are in milliseconds, with the slots end to end.

/**
 * @typedef {object} Stretch Part of a task's life, or of the critical path.
 * @property {number} task
 * @property {number} start
 * @property {number} end
 * @property {Record<string, number> | null} states The time in each. Null if waits were not recorded.
 * @property {string} note
 */

/** @typedef {{slot: number, start: number, end: number, weight: number}} Burst */

const taskStates = ["running", "runnable", "blocked"];

class TaskTimes {
  /** @param {Profile} profile */
  constructor(profile) {
    const { lives, waits, path, tasks } = profile.data;
    this.profile = profile;
    this.hasStates = lives.hasStates.includes(true);
    this.path = path.task.map((_, index) => this.stretchIn(path, index));
    /** By task, in order of time. @type {Stretch[][]} */
    this.stretches = tasks.name.map(() => []);
    /** @type {Map<number, Burst[][]>} */
    this.knownBursts = new Map();

    /** @type {Stretch[][]} */
    const waitsLeft = tasks.name.map(() => []);
    for (let index = waits.task.length - 1; index >= 0; index--) {
      waitsLeft[waits.task[index]].push(this.stretchIn(waits, index));
    }
    lives.task.forEach((task, index) => {
      const [start, end] = [lives.start[index] / 1e3, (lives.start[index] + lives.length[index]) / 1e3];
      if (lives.hasStates[index]) this.addStates(task, start, end, waitsLeft[task]);
      else this.stretches[task].push({ task, start, end, states: null, note: "" });
    });
  }

  /** @param {StretchTable} table @param {number} index @returns {Stretch} */
  stretchIn({ task, start, length, runnable, blocked, note }, index) {
    // The columns are rounded to microseconds, each by itself.
    const running = length[index] - runnable[index] - blocked[index];
    return {
      task: task[index],
      start: start[index] / 1e3,
      end: (start[index] + length[index]) / 1e3,
      states: {
        running: running > 1 ? running / 1e3 : 0,
        runnable: runnable[index] / 1e3,
        blocked: blocked[index] / 1e3,
      },
      note: this.profile.data.notes[note[index]],
    };
  }

  /** @param {number} task @param {number} start @param {number} end @param {Stretch[]} waits The latest first. */
  addStates(task, start, end, waits) {
    const stretches = this.stretches[task];
    const runUntil = (/** @type {number} */ time) => {
      const from = Math.max(start, stretches.at(-1)?.end ?? 0);
      const states = { running: time - from, runnable: 0, blocked: 0 };
      if (from < time) stretches.push({ task, start: from, end: time, states, note: "" });
    };
    for (let wait = waits.at(-1); wait && wait.start < end; wait = waits.at(-1)) {
      runUntil(wait.start);
      if (wait.start < wait.end) stretches.push(wait);
      waits.pop();
    }
    runUntil(end);
  }

  /** The index of the first that ends after `time`. @param {{end: number}[]} stretches @param {number} time */
  static indexAt(stretches, time) {
    let [least, most] = [0, stretches.length];
    while (least < most) {
      const middle = (least + most) >> 1;
      [least, most] = stretches[middle].end > time ? [least, middle] : [middle + 1, most];
    }
    return least;
  }

  /** @template {{start: number, end: number}} Item @param {Item[]} items @param {number} from @param {number} to */
  static within(items, from, to) {
    return items
      .slice(TaskTimes.indexAt(items, from), TaskTimes.indexAt(items, to) + 1)
      .filter(({ start }) => start < to);
  }

  /**
   * By task: when its samples were probably taken. A sample has only its slot, but in that it was taken while
   * the task lived, and was in the event's state if states are known.
   * @param {number} event
   */
  bursts(event) {
    const known = this.knownBursts.get(event);
    if (known) return known;
    const { stacks, events } = this.profile.data;
    /** @type {Map<number, number>[]} */
    const weights = [];
    stacks.task.forEach((task, stack) => {
      if (stacks.event[stack] !== event) return;
      const bySlot = (weights[task] ??= new Map());
      bySlot.set(stacks.slot[stack], (bySlot.get(stacks.slot[stack]) ?? 0) + stacks.weight[stack]);
    });
    const state = events[event]?.isWait ? events[event].name : "running";
    const bursts = this.stretches.map((stretches, task) =>
      [...(weights[task] ?? [])]
        .sort(([left], [right]) => left - right)
        .flatMap(([slot, weight]) => this.spread(stretches, state, slot, weight)),
    );
    this.knownBursts.set(event, bursts);
    return bursts;
  }

  /** @param {Stretch[]} stretches @param {string} state @param {number} slot @param {number} weight @returns {Burst[]} */
  spread(stretches, state, slot, weight) {
    const [from, to] = this.profile.slotEdges.slice(slot, slot + 2);
    const parts = TaskTimes.within(stretches, from, to).map((stretch) => {
      const [start, end] = [Math.max(from, stretch.start), Math.min(to, stretch.end)];
      const length = stretch.end - stretch.start;
      return { slot, start, end, weight: ((end - start) * (stretch.states?.[state] ?? length)) / length };
    });
    const likely = parts.filter((part) => part.weight > 0);
    const sum = likely.reduce((sum, part) => sum + part.weight, 0);
    if (sum > 0) return likely.map((part) => ({ ...part, weight: (weight * part.weight) / sum }));
    return from < to ? [{ slot, start: parts[0]?.start ?? from, end: parts.at(-1)?.end ?? to, weight }] : [];
  }
}

/**
 * Shares an amount out among equal bins, by how much of each the time covers.
 * @param {Float64Array} bins @param {number} from Where they begin. @param {number} to
 * @param {{start: number, end: number}} time @param {number} amount
 */
function addToBins(bins, from, to, time, amount) {
  const [start, end] = [time.start, time.end].map((edge) => ((edge - from) / (to - from)) * bins.length);
  if (!(start < end)) return;
  for (let bin = Math.max(0, Math.floor(start)); bin < Math.min(end, bins.length); bin++) {
    bins[bin] += (amount * (Math.min(end, bin + 1) - Math.max(start, bin))) / (end - start);
  }
}

/** @param {number} time In milliseconds. */
function durationText(time) {
  return weightText(time * 1e6, "ns");
}

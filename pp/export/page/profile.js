// The profile as html_page.cpp writes it, and its sums over the picked tasks and time.
//
// Tables are stored by column. In each, 0 stands for none, and a parent comes before its children.

/**
 * @typedef {object} ProfileData
 * @property {string} title
 * @property {string[]} recordings
 * @property {string[]} warnings
 * @property {string} selection How many samples the report's filters left. Empty if they left all.
 * @property {string} span The time that the report was made for. Empty for the whole session.
 * @property {string} accounts
 * @property {string} elapsed
 * @property {string} advice
 * @property {{name: string, unit: string, isWait: boolean, grandWeight: number}[]} events
 *   The weight is 0 without --global-percent.
 * @property {{path: string, kind: string}[]} images
 * @property {{path: string, problem: string, numbers: number[], lines: string[]}[]} files
 * @property {{name: string[], image: number[], file: number[], line: number[], role: number[],
 *             program: string[]}} functions
 * @property {{function: number[], file: number[], line: number[]}} frames
 * @property {{caller: number[], frame: number[]}} calls The prefix tree of all stacks.
 * @property {{creator: number[], process: number[], kind: string[], tid: number[], name: string[],
 *             folded: number[], startedAs: string[], remark: string[]}} tasks
 * @property {{start: number[], length: number[]}} slots Spans of the wall clock in milliseconds, from 0 on.
 * @property {{call: number[], task: number[], slot: number[], event: number[], samples: number[],
 *             weight: number[]}} stacks
 * @property {{task: number[], start: number[], length: number[], hasStates: boolean[]}} lives
 *   This and the next two are PageLanes of page_lanes.h, in microseconds.
 * @property {StretchTable} waits
 * @property {StretchTable} path
 * @property {string[]} notes
 */

/** @typedef {Record<"task" | "start" | "length" | "runnable" | "blocked" | "note", number[]>} StretchTable */

/** @typedef {{samples: number, weight: number}} Count */

/**
 * @typedef {object} Filter
 * @property {number} event
 * @property {Uint8Array | null} tasks Whether each is picked.
 * @property {[number, number] | null} slots The first and the last.
 */

/** What an entry in the table of functions stands for. */
const Role = { code: 0, inlined: 1, mark: 2, heading: 3, program: 4 };

/** A count for each entry of a table. */
class Counts {
  /** @param {number} size */
  constructor(size) {
    this.samples = new Float64Array(size);
    this.weight = new Float64Array(size);
  }

  /**
   * @param {number} to
   * @param {{samples: ArrayLike<number>, weight: ArrayLike<number>}} other
   * @param {number} from
   */
  add(to, other, from) {
    this.samples[to] += other.samples[from];
    this.weight[to] += other.weight[from];
  }

  /** @param {number} index @returns {Count} */
  at(index) {
    return { samples: this.samples[index], weight: this.weight[index] };
  }

  /** Each entry's count together with those of all below it. @param {ArrayLike<number>} parents */
  subtrees(parents) {
    const sums = new Counts(parents.length);
    sums.samples.set(this.samples);
    sums.weight.set(this.weight);
    for (let entry = parents.length - 1; entry > 0; entry--) {
      sums.add(parents[entry], sums, entry);
    }
    return sums;
  }
}

/** The children of each entry, as linked lists in which 0 is the end. */
class Children {
  /** @param {ArrayLike<number>} parents */
  constructor(parents) {
    this.first = new Int32Array(parents.length);
    this.next = new Int32Array(parents.length);
    for (let entry = parents.length - 1; entry > 0; entry--) {
      this.next[entry] = this.first[parents[entry]];
      this.first[parents[entry]] = entry;
    }
  }

  /** @param {number} parent */
  of(parent) {
    const children = [];
    for (let child = this.first[parent]; child !== 0; child = this.next[child]) {
      children.push(child);
    }
    return children;
  }
}

class Profile {
  /** @param {ProfileData} data */
  constructor(data) {
    this.data = data;
    this.callees = new Children(data.calls.caller);
    this.functionOf = Int32Array.from(data.calls.frame).map((frame) => data.frames.function[frame]);
    // Totals add up only these calls, so that recursion counts once.
    this.outermostOfFunction = this.outermost(this.functionOf, data.functions.name.length);
    this.outermostOfFrame = this.outermost(data.calls.frame, data.frames.line.length);
    /** Where each slot begins, and where the last ends, in milliseconds. Recordings lie end to end. */
    this.slotEdges = [0];
    data.slots.length.forEach((length, slot) => this.slotEdges.push(this.slotEdges[slot] + length));
    this.duration = this.slotEdges[data.slots.length.length];
  }

  /**
   * Whether each call has no caller, direct or not, with the same key.
   * @param {ArrayLike<number>} keys
   * @param {number} limit
   */
  outermost(keys, limit) {
    const { first, next } = this.callees;
    const result = new Uint8Array(keys.length);
    const open = new Int32Array(limit);
    let call = first[0];
    while (call !== 0) {
      result[call] = Number(open[keys[call]]++ === 0);
      let following = first[call];
      while (following === 0 && call !== 0) {
        open[keys[call]]--;
        following = next[call];
        call = this.data.calls.caller[call];
      }
      call = following;
    }
    return result;
  }

  /** @param {number} id */
  isCode(id) {
    return this.data.functions.role[id] <= Role.inlined;
  }

  /** @param {number} id */
  imageOf(id) {
    return this.data.images[this.data.functions.image[id]];
  }
}

/** All that the panes show for one filter. */
class Sums {
  /** @param {Profile} profile @param {Filter} filter */
  constructor(profile, filter) {
    const { calls, functions, slots, stacks, tasks } = profile.data;
    this.profile = profile;
    this.unit = profile.data.events[filter.event]?.unit ?? "events";
    this.isWait = profile.data.events[filter.event]?.isWait ?? false;
    this.grandWeight = profile.data.events[filter.event]?.grandWeight ?? 0;
    this.callSelf = new Counts(calls.caller.length);
    // The pane that sets a filter is not narrowed by it.
    this.tasks = new Counts(tasks.name.length);
    this.slots = new Counts(slots.start.length);
    this.slotsOfAllTasks = new Counts(slots.start.length);

    const [firstSlot, lastSlot] = filter.slots ?? [0, Infinity];
    for (let stack = 0; stack < stacks.call.length; stack++) {
      if (stacks.event[stack] !== filter.event) continue;
      const slot = stacks.slot[stack];
      const inTime = slot >= firstSlot && slot <= lastSlot;
      this.slotsOfAllTasks.add(slot, stacks, stack);
      if (inTime) this.tasks.add(stacks.task[stack], stacks, stack);
      if (filter.tasks?.[stacks.task[stack]] === 0) continue;
      this.slots.add(slot, stacks, stack);
      if (inTime) this.callSelf.add(stacks.call[stack], stacks, stack);
    }

    this.callTotal = this.callSelf.subtrees(calls.caller);
    this.all = this.callTotal.at(0);
    this.functionSelf = new Counts(functions.name.length);
    this.functionTotal = new Counts(functions.name.length);
    for (let call = 1; call < calls.caller.length; call++) {
      const id = profile.functionOf[call];
      this.functionSelf.add(id, this.callSelf, call);
      if (profile.outermostOfFunction[call]) this.functionTotal.add(id, this.callTotal, call);
    }
  }

  /** What shares are of. @param {Count} picked */
  whole(picked = this.all) {
    return { samples: picked.samples, weight: this.grandWeight || picked.weight };
  }

  /** By call: the samples in whose stack it is this function's innermost call. @param {number} id */
  innermostCalls(id) {
    const callers = this.profile.data.calls.caller;
    const nearest = new Int32Array(callers.length);
    const counts = new Counts(callers.length);
    for (let call = 1; call < callers.length; call++) {
      nearest[call] = this.profile.functionOf[call] === id ? call : nearest[callers[call]];
      if (nearest[call] !== 0) counts.add(nearest[call], this.callSelf, call);
    }
    return counts;
  }

  /** The samples that have any of these functions in their stack. @param {Uint8Array} marked */
  through(marked) {
    const callers = this.profile.data.calls.caller;
    const beneath = new Uint8Array(callers.length);
    const sum = new Counts(1);
    for (let call = 1; call < callers.length; call++) {
      beneath[call] = beneath[callers[call]] | marked[this.profile.functionOf[call]];
      if (beneath[call]) sum.add(0, this.callSelf, call);
    }
    return sum.at(0);
  }
}

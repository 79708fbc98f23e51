// The boxes of a flame graph. A box finds its children when first asked, so only what is drawn is computed.

/**
 * @typedef {object} Direction
 * @property {Sums} sums
 * @property {boolean} bottomUp
 * @property {Counts} counts What a box's `origins` refer to.
 */

class Box {
  /** @param {Direction} direction @param {Box | null} parent @param {number} id A function, or 0 for all. */
  constructor(direction, parent, id) {
    this.direction = direction;
    this.parent = parent;
    this.id = id;
    /** @type {number} */
    this.depth = parent ? parent.depth + 1 : 0;
    this.samples = 0;
    this.weight = 0;
    /** The calls that are merged in this box. @type {number[]} */
    this.calls = [];
    /** For each of those, the call whose count it carries. @type {number[]} */
    this.origins = [];
    /** @type {Box[] | null} */
    this.knownChildren = null;
  }

  /**
   * @param {Sums} sums @param {boolean} bottomUp
   * @param {number} id The function to start from, wherever it was called; or 0.
   */
  static root(sums, bottomUp, id) {
    const { functionOf, outermostOfFunction } = sums.profile;
    const fromLeaves = bottomUp && id === 0;
    const root = new Box({ sums, bottomUp, counts: fromLeaves ? sums.callSelf : sums.callTotal }, null, id);
    for (let call = 0; call < functionOf.length; call++) {
      const starts = id === 0 ? fromLeaves || call === 0 : functionOf[call] === id && outermostOfFunction[call];
      if (starts && root.direction.counts.samples[call] > 0) root.add(call, call);
    }
    return root;
  }

  /** @param {number} call @param {number} origin */
  add(call, origin) {
    this.calls.push(call);
    this.origins.push(origin);
    this.samples += this.direction.counts.samples[origin];
    this.weight += this.direction.counts.weight[origin];
  }

  /** Heaviest first. @returns {Box[]} */
  children() {
    if (this.knownChildren) return this.knownChildren;
    const { sums, bottomUp, counts } = this.direction;
    const { callees, functionOf, data } = sums.profile;
    /** @type {Map<number, Box>} */
    const children = new Map();
    /** @type {Box | undefined} */
    let child;
    const add = (/** @type {number} */ call, /** @type {number} */ origin) => {
      if (call === 0 || counts.samples[origin] === 0) return;
      if (child?.id !== functionOf[call]) child = children.get(functionOf[call]);
      if (!child) {
        child = new Box(this.direction, this, functionOf[call]);
        children.set(child.id, child);
      }
      child.add(call, origin);
    };
    this.calls.forEach((call, index) => {
      if (bottomUp) {
        add(this.id === 0 ? call : data.calls.caller[call], this.origins[index]);
      } else {
        for (let callee = callees.first[call]; callee !== 0; callee = callees.next[callee]) add(callee, callee);
      }
    });
    this.knownChildren = [...children.values()].sort((left, right) => right.weight - left.weight || left.id - right.id);
    return this.knownChildren;
  }

  /** From the root to this box. */
  lineage() {
    const boxes = [];
    for (let box = /** @type {Box | null} */ (this); box; box = box.parent) boxes.push(box);
    return boxes.reverse();
  }

  /** Of a root: the box that goes furthest along the way to a box of another tree. @param {Box} other */
  nearest(other) {
    let box = /** @type {Box} */ (this);
    for (const step of other.lineage().slice(1)) {
      const child = box.children().find(({ id }) => id === step.id);
      if (!child) break;
      box = child;
    }
    return box;
  }

  /** What is not in its children. @returns {Count} */
  remainder() {
    const rest = { samples: this.samples, weight: this.weight };
    for (const child of this.children()) {
      rest.samples -= child.samples;
      rest.weight -= child.weight;
    }
    return rest;
  }
}

/** @typedef {{box: Box | null, x: number, width: number}} PlacedBox Null for siblings too narrow to draw. */

/** The boxes by depth and from left to right, when `zoomed` fills the width. @param {Box} zoomed @param {number} width */
function placeBoxes(zoomed, width) {
  const narrowest = 1.5;
  const scale = width / (zoomed.weight || 1);
  /** @type {PlacedBox[][]} */
  const rows = zoomed.lineage().map((box) => [{ box, x: 0, width }]);
  for (;;) {
    /** @type {PlacedBox[]} */
    const row = [];
    for (const parent of rows[rows.length - 1]) {
      let x = parent.x;
      let rest = 0;
      for (const box of parent.box?.children() ?? []) {
        if (box.weight * scale < narrowest) {
          rest += box.weight * scale;
        } else {
          row.push({ box, x, width: box.weight * scale });
          x += box.weight * scale;
        }
      }
      if (rest > 0) row.push({ box: null, x, width: rest });
    }
    if (row.length === 0) return rows;
    rows.push(row);
  }
}
